#include <errno.h>
#include <inttypes.h>
#include <stdio_ext.h>

#include "out/text.h"
#include "view/bpf.h"

enum {
	BAR_COLUMNS = 52
};

static void write_out(struct script_view *view)
{
	if (view->text.size)
		fwrite_unlocked(view->text.data, 1, view->text.size, view->out);
	view->text.size = 0;
}

static void show_attached(struct presenter *presenter, size_t probes)
{
	if (!view_of(presenter)->quiet)
		fprintf(view_of(presenter)->out, "Attaching %zu probe%s...\n", probes, plural(probes));
}

static void show_text(struct presenter *presenter, enum action_kind kind, struct bytes text)
{
	fwrite_unlocked(text.data, 1, text.size, view_of(presenter)->out);
	if (kind == ACTION_JOIN)
		fputc('\n', view_of(presenter)->out);
}

static void show_value(struct presenter *presenter, struct datum value)
{
	struct script_view *view = view_of(presenter);
	datum_spell(value, &view->text);
	put_text(&view->text, "\n");
	write_out(view);
}

/* 2048 is 2K. */
static struct figure bound_text(uint64_t value, bool is_signed)
{
	static const char *const units[] = { "", "K", "M", "G", "T", "P", "E" };
	bool negative = is_signed && (int64_t)value < 0;
	size_t unit = 0;
	for (value = negative ? -value : value; value && value % 1024 == 0; value /= 1024)
		unit++;
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%s%" PRIu64 "%s", negative ? "-" : "", value, units[unit]);
	return figure;
}

static void put_label(const struct script_map *map, uint32_t bucket, struct buffer *into)
{
	struct bucket_range range = bucket_range(map, MAX(bucket, 1));
	bool linear = map->aggregate == AGGREGATE_LHIST;
	struct figure low = bound_text(range.low, true);
	char label[80];
	if (!bucket)
		snprintf(label, sizeof label, "(..., %s)", low.text);
	else if (!range.width)
		snprintf(label, sizeof label, "[%s, ...)", low.text);
	else if (!linear && range.low <= 1 << map->buckets.bits)
		snprintf(label, sizeof label, "[%s]", low.text);
	else
		snprintf(label, sizeof label, "[%s, %s)", low.text,
			 bound_text(range.low + range.width, linear).text);
	buffer_printf(into, "%-16s", label);
}

static void put_histogram(const struct script_map *map, const struct map_row *row, struct buffer *into)
{
	uint32_t first, end;
	uint64_t most = 1;
	row_used_buckets(map, row, &first, &end);
	for (uint32_t i = first; i < end; i++)
		most = MAX(most, row->buckets[i]);
	put_text(into, "\n");
	for (uint32_t i = first; i < end; i++) {
		size_t filled = (size_t)((unsigned __int128)row->buckets[i] * BAR_COLUMNS / most);
		put_label(map, i, into);
		buffer_printf(into, "%8" PRIu64 " |", row->buckets[i]);
		memset(buffer_extend(into, filled), '@', filled);
		buffer_printf(into, "%*s|\n", (int)(BAR_COLUMNS - filled), "");
	}
}

static void put_row(const struct script_map *map, const struct map_row *row, struct buffer *into)
{
	put_text(into, map->name);
	if (map->key->kind != TYPE_VOID) {
		put_text(into, "[");
		datum_spell_key(row->key, ", ", into);
		put_text(into, "]");
	}
	put_text(into, ": ");
	if (map->buckets.count) {
		put_histogram(map, row, into);
	} else if (map->aggregate == AGGREGATE_STATS) {
		buffer_printf(into, "count %" PRIu64 ", average ", row->tally.count);
		datum_spell(row->value, into);
		put_text(into, ", total ");
		put_decimal(into, row->tally.value, map->value->is_signed);
	} else {
		datum_spell(row->value, into);
	}
	put_text(into, "\n");
}

static void show_map(struct presenter *presenter, const struct map_snapshot *snapshot)
{
	struct script_view *view = view_of(presenter);
	const struct script_map *map = snapshot->map;
	VEC_EACH(row, &snapshot->rows) {
		put_row(map, row, &view->text);
		write_out(view);
	}
	bool averages = map->aggregate == AGGREGATE_AVERAGE || map->aggregate == AGGREGATE_STATS;
	if (!snapshot->rows.count)
		fputc('\n', view->out);
	if (averages)
		fputc('\n', view->out);
}

/* These part the maps from the ^C on a terminal. */
static void show_end(struct presenter *presenter)
{
	if (!view_of(presenter)->to_file)
		fputs("\n\n", view_of(presenter)->out);
}

static void show_lost(struct presenter *presenter, uint64_t events)
{
	fprintf(view_of(presenter)->out, "Lost %" PRIu64 " events\n", events);
}

/* A stream forgets why a write failed, so one more is tried at once. A reader that left is no error. */
static bool flush(struct presenter *presenter)
{
	struct script_view *view = view_of(presenter);
	if (!view->buffered)
		fflush(view->out);
	if (ferror(view->out) && !view->failure) {
		fputc('\n', view->out);
		view->failure = fflush(view->out) != 0 ? errno : EIO;
	}
	if (view->failure == EPIPE) {
		__fpurge(view->out);
		clearerr(view->out);
	}
	return !view->failure;
}

void script_view_text(struct script_view *view, const struct output *out)
{
	view->out = out->file;
	view->to_file = out->owned;
	view->presenter = (struct presenter){ isatty(fileno(out->file)),
					      show_attached,
					      show_text,
					      show_value,
					      show_map,
					      show_end,
					      show_lost,
					      flush };
}

void script_view_free(struct script_view *view)
{
	buffer_free(&view->text);
}
