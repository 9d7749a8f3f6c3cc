/* A tally as `sonde stat` shows it. */
#include <math.h>

#include "base/clock.h"
#include "view/stat.h"

enum {
	VALUE_COLUMNS = 17,
	UNIT_COLUMNS_MIN = 4,
};

struct widths {
	size_t place, unit, event, metric;
};

static const char *unit_of(const struct stat_row *row)
{
	return row->counter->unit && !count_absence(row->count) ? row->counter->unit : "";
}

static void name_place(struct buffer *into, enum split split, const struct stat_row *row)
{
	into->size = 0;
	if (split != SPLIT_THREAD)
		buffer_printf(into, "%s", row->place->name);
	else if (row->count->state != COUNT_NOT_SUPPORTED)
		buffer_printf(into, "%s %d", row->place->name, row->place->id);
}

static struct widths measure(const struct tally *tally, const stat_rows *rows)
{
	SCOPED(buffer_free) struct buffer place = { 0 };
	struct widths widths = { .unit = UNIT_COLUMNS_MIN };
	VEC_EACH(row, rows) {
		name_place(&place, tally->split, row);
		widths.place = MAX(widths.place, text_width(buffer_text(&place)));
		widths.unit = MAX(widths.unit, text_width(unit_of(row)));
		widths.event = MAX(widths.event, text_width(row->counter->label));
		if (row->metric.unit)
			widths.metric = MAX(widths.metric, strlen(figure_metric(row->metric).text) + 1 +
								   strlen(row->metric.unit));
	}
	return widths;
}

static void put_padded(FILE *out, const char *name, size_t columns)
{
	text_put(out, name);
	fprintf(out, "%*s", (int)(columns - MIN(columns, text_width(name))), "");
}

static void put_value(FILE *out, const struct stat_row *row)
{
	char text[64];
	double value = row->count->value;
	const char *bound = row->count->lower_bound ? ">= " : "";
	if (count_absence(row->count)) {
		snprintf(text, sizeof text, "%s", count_absence(row->count));
	} else if (counter_decimals(row->counter)) {
		uint64_t hundredths = llround(100 * value);
		snprintf(text, sizeof text, "%s%s.%02d", bound, figure_count(hundredths / 100).text,
			 (int)(hundredths % 100));
	} else {
		snprintf(text, sizeof text, "%s%s", bound, figure_count((uint64_t)round(value)).text);
	}
	fprintf(out, "%*s ", VALUE_COLUMNS, text);
}

/* What follows the event's name. */
static void describe(struct buffer *into, const struct stat_row *row, size_t metric_columns)
{
	const struct count *count = row->count;
	if (row->metric.unit)
		buffer_printf(into, "%s %s", figure_metric(row->metric).text, row->metric.unit);
	buffer_printf(into, "%*s", (int)(metric_columns - into->size), "");
	if (count->series.runs > 1)
		buffer_printf(into, "  +-%5.1f%%", series_error_percent(&count->series));
	if (count->state == COUNT_COUNTED && count_running_percent(count) < 99.95)
		buffer_printf(into, "  (counted %.1f%% of the time)", count_running_percent(count));
	while (into->size && into->data[into->size - 1] == ' ')
		into->size--;
}

static void put_row(const struct output *out, const struct tally *tally, const struct stat_row *row,
		    struct widths widths)
{
	SCOPED(buffer_free) struct buffer place = { 0 };
	SCOPED(buffer_free) struct buffer details = { 0 };
	name_place(&place, tally->split, row);
	describe(&details, row, widths.metric);
	if (count_absence(row->count))
		output_style(out, STYLE_DIM);
	if (tally->time)
		fprintf(out->file, "%9.3f s  ", seconds_of(tally->time));
	put_padded(out->file, buffer_text(&place), widths.place);
	put_value(out->file, row);
	put_padded(out->file, unit_of(row), widths.unit + 1);
	put_padded(out->file, row->counter->label, details.size ? widths.event + 2 : 0);
	fputs(buffer_text(&details), out->file);
	if (count_absence(row->count))
		output_style(out, STYLE_PLAIN);
	fputc('\n', out->file);
}

static void put_title(const struct stat_view *view, const struct tally *tally)
{
	static const char *const subjects[] = { "", "process ", "thread ", "the whole machine", "CPU " };
	FILE *out = view->out.file;
	output_style(&view->out, STYLE_BOLD);
	fputs(subjects[view->subject], out);
	text_put_within(out, view->names, view->out.columns);
	output_style(&view->out, STYLE_PLAIN);
	fprintf(out, "%s %s", view->subject == SUBJECT_COMMAND && !view->delayed ? " ran" : ", for",
		figure_duration(tally->wall).text);
	if (view->simulated)
		fputs(" under the translator; these counts are simulated", out);
	if (tally->has_usage)
		fprintf(out, ": %s user, %s kernel", figure_duration(tally->user).text,
			figure_duration(tally->system).text);
	if (tally->walls.runs > 1)
		fprintf(out, "\nThe mean of %u runs, which took from %s to %s (+- %.1f%%)", tally->walls.runs,
			figure_duration((uint64_t)tally->walls.least).text,
			figure_duration((uint64_t)tally->walls.most).text,
			series_error_percent(&tally->walls));
	fputs("\n\n", out);
}

void stat_write_text(const struct stat_view *view, const struct tally *tally, const stat_rows *rows)
{
	struct widths widths = measure(tally, rows);
	if (!tally->time)
		put_title(view, tally);
	VEC_EACH(row, rows)
		put_row(&view->out, tally, row, widths);
	if (rows->count > 1 || !tally->time)
		fputc('\n', view->out.file);
}
