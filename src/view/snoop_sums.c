/* The tools that report a map at intervals: as a table, or as histograms. */
#include <inttypes.h>

#include "base/clock.h"
#include "view/snoop.h"

enum {
	SLOTS = 64,
	NARROW_SLOTS = 32, /* Their bounds fit into ten digits. */
	BAR_COLUMNS = 40,
};

/* Slot 0 is for 0 and 1, and any other for the values from 2^slot on. */
struct histogram {
	uint64_t counts[SLOTS], most;
	unsigned end;
};

static uint64_t slot_low(unsigned slot)
{
	return slot ? 1ULL << slot : 0;
}

static uint64_t slot_high(unsigned slot)
{
	return (2ULL << slot) - 1;
}

static struct histogram histogram_of(const struct script_map *map, const struct map_row *row)
{
	struct histogram histogram = { 0 };
	uint32_t first, end;
	row_used_buckets(map, row, &first, &end);
	for (uint32_t bucket = first; bucket < end; bucket++) {
		unsigned slot = bucket ? 63 - __builtin_clzll(bucket_range(map, bucket).low | 1) : 0;
		histogram.counts[slot] += row->buckets[bucket];
		histogram.most = MAX(histogram.most, histogram.counts[slot]);
		histogram.end = slot + 1;
	}
	return histogram;
}

static void begin_text(const struct snoop_view *view)
{
	fputc('\n', view->out);
	if (view->style.shows[EXTRA_CLOCK])
		fprintf(view->out, "%s\n", snoop_clock(view, clock_now() - view->start).text);
}

static struct json begin_json(const struct snoop_view *view, const char *type)
{
	struct json json = json_record(view->out, type);
	json_uint(&json, "time_ns", clock_now() - view->start);
	return json;
}

static void show_table(struct presenter *presenter, const struct map_snapshot *snapshot)
{
	struct snoop_view *view = snoop_view_of(presenter);
	struct json json = { 0 };
	if (view->style.json) {
		json = begin_json(view, "table");
		json_array(&json, "rows");
	} else {
		begin_text(view);
		snoop_put_headings(view);
	}
	for (size_t i = 0, count = snapshot->rows.count; i < count; i++) {
		const struct map_row *row =
			&snapshot->rows.items[view->style.largest_first ? count - 1 - i : i];
		struct datum parts[ROW_PARTS_MAX];
		parts[snoop_parts(row->key, parts)] = row->value;
		if (!view->style.json) {
			snoop_put_row(view, parts);
			continue;
		}
		json_object(&json, NULL);
		snoop_put_members(view, &json, parts);
		json_object_end(&json);
	}
	if (view->style.json) {
		json_array_end(&json);
		json_object_end(&json);
	}
}

/* A key of several parts is one name in pieces. */
static const char *key_text(struct snoop_view *view, struct datum key)
{
	view->cell.size = 0;
	datum_spell_key(key, "", &view->cell);
	return buffer_text(&view->cell);
}

static void put_histogram(struct snoop_view *view, struct datum key, const struct histogram *histogram)
{
	if (key.type->kind != TYPE_VOID) {
		fprintf(view->out, "\n%s = ", view->label);
		text_put(view->out, key_text(view, key));
		fputc('\n', view->out);
	}
	bool wide = histogram->end > NARROW_SLOTS;
	int digits = wide ? 20 : 10, columns = wide ? BAR_COLUMNS / 2 : BAR_COLUMNS;
	fprintf(view->out, "%*s%-*s : count     distribution\n", digits - 5, "", digits + 9, view->unit.name);
	for (unsigned slot = 0; slot < histogram->end; slot++) {
		char bar[BAR_COLUMNS + 1] = { 0 };
		memset(bar, '*', histogram->counts[slot] * columns / MAX(histogram->most, 1));
		fprintf(view->out, "%*" PRIu64 " -> %-*" PRIu64 " : %-8" PRIu64 " |%-*s|\n", digits,
			slot_low(slot), digits, slot_high(slot), histogram->counts[slot], columns, bar);
	}
}

static void put_histogram_json(struct snoop_view *view, struct json *json, struct datum key,
			       const struct histogram *histogram)
{
	json_object(json, NULL);
	if (key.type->kind == TYPE_TUPLE)
		json_string(json, view->label, key_text(view, key));
	else if (key.type->kind != TYPE_VOID)
		datum_json(json, view->label, key);
	json_array(json, "buckets");
	for (unsigned slot = 0; slot < histogram->end; slot++) {
		json_object(json, NULL);
		json_uint(json, "min", slot_low(slot));
		json_uint(json, "max", slot_high(slot));
		json_uint(json, "count", histogram->counts[slot]);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}

static void show_exact(const struct snoop_view *view, struct map_tally tally)
{
	const struct snoop_unit *unit = &view->unit;
	if (view->style.json) {
		struct json json = begin_json(view, "total");
		json_uint(&json, "total_ns", tally.value);
		json_uint(&json, "count", tally.count);
		json_object_end(&json);
	} else if (tally.count) {
		fprintf(view->out, "\navg = %" PRIu64 " %s, total: %" PRIu64 " %s, count: %" PRIu64 "\n\n",
			tally.value / tally.count / unit->nanoseconds, unit->name,
			tally.value / unit->nanoseconds, unit->name, tally.count);
	}
}

static void show_histograms(struct presenter *presenter, const struct map_snapshot *snapshot)
{
	struct snoop_view *view = snoop_view_of(presenter);
	struct json json = { 0 };
	if (snapshot->map->aggregate == AGGREGATE_STATS)
		return show_exact(view, snapshot->rows.count ? snapshot->rows.items->tally
							     : (struct map_tally){ 0 });
	if (view->style.json) {
		json = begin_json(view, "histograms");
		json_string(&json, "unit", view->unit.name);
		json_array(&json, "histograms");
	} else {
		begin_text(view);
	}
	VEC_EACH(row, &snapshot->rows) {
		struct histogram histogram = histogram_of(snapshot->map, row);
		if (view->style.json)
			put_histogram_json(view, &json, row->key, &histogram);
		else
			put_histogram(view, row->key, &histogram);
	}
	if (view->style.json) {
		json_array_end(&json);
		json_object_end(&json);
	}
}

void snoop_view_table(struct snoop_view *view, const struct column *columns)
{
	view->columns = columns;
	view->presenter.map = show_table;
}

void snoop_view_histograms(struct snoop_view *view, const char *label)
{
	view->label = label;
	view->presenter.map = show_histograms;
}
