/* A tally as one JSON object; docs/stat.md describes it. */
#include <math.h>

#include "base/clock.h"
#include "out/json.h"
#include "view/stat.h"

static void put_series(struct json *json, const char *key, const struct series *series, double unit)
{
	if (series->runs < 2)
		return;
	json_object(json, key);
	json_uint(json, "runs", series->runs);
	json_number(json, "min", series->least / unit);
	json_number(json, "max", series->most / unit);
	json_number(json, "stddev", series_deviation(series) / unit);
	json_number(json, "error_percent", series_error_percent(series));
	json_object_end(json);
}

static void put_place(struct json *json, enum split split, const struct tally_place *place)
{
	if (split == SPLIT_THREAD) {
		json_int(json, "tid", place->id);
		json_string(json, "comm", place->name);
	} else if (split == SPLIT_CPU) {
		json_int(json, "cpu", place->id);
	} else if (split != SPLIT_NONE) {
		json_string(json, split_name(split), place->name);
		json_uint(json, "cpus", place->cpus);
	}
}

static void put_row(struct json *json, enum split split, const struct stat_row *row)
{
	const struct count *count = row->count;
	json_object(json, NULL);
	json_string(json, "event", row->counter->label);
	put_place(json, split, row->place);
	json_string(json, "status", count_absence(count) ?: "counted");
	if (count_absence(count))
		json_string(json, "value", NULL);
	else if (counter_decimals(row->counter) || count->series.runs > 1)
		json_number(json, "value", count->value);
	else
		json_uint(json, "value", (uint64_t)round(count->value));
	json_string(json, "unit", row->counter->unit);
	json_number(json, "running_share", count_absence(count) ? NAN : count_running_percent(count) / 100);
	if (count->lower_bound)
		json_bool(json, "lower_bound", true);
	put_series(json, "spread", &count->series, 1);
	if (row->metric.unit) {
		json_object(json, "metric");
		json_number(json, "value", row->metric.value);
		SCOPED(memory_drop)
		char *unit =
			xasprintf("%s%s", row->metric.form >= METRIC_PERCENT ? "% " : "", row->metric.unit);
		json_string(json, "unit", unit);
		json_object_end(json);
	}
	json_object_end(json);
}

void stat_write_json(struct stat_view *view, const struct tally *tally, const stat_rows *rows)
{
	static const char *const subjects[] = { "command", "processes", "threads", "machine", "cpus" };
	struct json json = { .out = view->out.file };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_string(&json, "type", tally->time ? "interval" : "total");
	json_string(&json, "subject", subjects[view->subject]);
	json_string(&json, "target", view->names);
	if (view->simulated)
		json_bool(&json, "simulated", true);
	if (tally->time)
		json_number(&json, "time_seconds", seconds_of(tally->time));
	json_number(&json, "wall_seconds", seconds_of(tally->wall));
	put_series(&json, "wall_spread", &tally->walls, SECOND);
	if (tally->has_usage) {
		json_number(&json, "user_seconds", seconds_of(tally->user));
		json_number(&json, "system_seconds", seconds_of(tally->system));
	}
	json_array(&json, "counts");
	VEC_EACH(row, rows)
		put_row(&json, tally->split, row);
	json_array_end(&json);
	json_array(&json, "notes");
	SCOPED(memory_drop) char *notes = xstrdup(buffer_text(&view->notes));
	char *rest = notes;
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		json_string(&json, NULL, line);
	json_array_end(&json);
	json_object_end(&json);
}
