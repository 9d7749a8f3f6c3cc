/* Rows by a table of columns, and the tools that print one for each event. */
#include <inttypes.h>

#include "base/clock.h"
#include "view/snoop.h"

#define COLUMN_EACH(column, view) \
	for (const struct column *column = (view)->columns; (column)->heading; (column)++)

static void put_cell(FILE *out, const struct column *column, const char *text)
{
	int spare = column->width ? MAX(abs(column->width) - (int)text_width(text), 0) : 0;
	for (int i = 0; column->width > 0 && i < spare; i++)
		fputc_unlocked(' ', out);
	text_put(out, text);
	for (int i = 0; column->width < 0 && i < spare; i++)
		fputc_unlocked(' ', out);
	fputc_unlocked(column[1].heading ? ' ' : '\n', out);
}

static const char *cell_text(struct snoop_view *view, enum column_kind kind, struct datum datum)
{
	if (kind == COLUMN_PLAIN || kind == COLUMN_NAME)
		return snoop_spell(view, datum);
	if (kind == COLUMN_COMMAND)
		return buffer_text(&view->command);
	uint64_t word = datum_word(datum);
	view->cell.size = 0;
	if (kind == COLUMN_OCTAL)
		buffer_printf(&view->cell, "%08" PRIo64, word);
	else if (kind == COLUMN_CLOCK)
		put_text(&view->cell, snoop_clock(view, word).text);
	else if (kind == COLUMN_IN_UNITS)
		put_decimal(&view->cell, word / view->unit.nanoseconds, false);
	else
		buffer_printf(&view->cell, "%.*f", kind == COLUMN_MILLISECONDS ? 3 : 9,
			      (double)word / SECOND);
	return buffer_text(&view->cell);
}

void snoop_put_headings(const struct snoop_view *view)
{
	COLUMN_EACH(column, view)
		if (view->style.shows[column->extra])
			put_cell(view->out, column, column->heading);
}

void snoop_put_row(struct snoop_view *view, const struct datum *parts)
{
	COLUMN_EACH(column, view)
		if (view->style.shows[column->extra])
			put_cell(view->out, column, cell_text(view, column->kind, parts[column->part]));
}

void snoop_put_members(const struct snoop_view *view, struct json *json, const struct datum *parts)
{
	COLUMN_EACH(column, view)
		if (column->key)
			datum_json(json, column->key, parts[column->part]);
}

bool snoop_row_wanted(struct snoop_view *view, const struct datum *parts)
{
	COLUMN_EACH(column, view) {
		if (column->kind != COLUMN_NAME)
			continue;
		const char *name = snoop_spell(view, parts[column->part]);
		return view->name_part ? strstr(name, view->name_part) != NULL
				       : pattern_matches(&view->name, name);
	}
	return true;
}

static void show_event(struct presenter *presenter, struct datum event)
{
	struct snoop_view *view = snoop_view_of(presenter);
	struct datum parts[ROW_PARTS_MAX];
	snoop_parts(event, parts);
	if (!snoop_row_wanted(view, parts))
		return;
	if (!view->style.json)
		return snoop_put_row(view, parts);
	struct json json = json_record(view->out, view->label);
	snoop_put_members(view, &json, parts);
	json_object_end(&json);
}

void snoop_view_events(struct snoop_view *view, const char *type, const struct column *columns)
{
	view->label = type;
	view->columns = columns;
	view->presenter.value = show_event;
}
