/* The report as JSON; docs/report.md describes it. */
#include "base/clock.h"
#include "out/json.h"
#include "view/report.h"
#include "view/wording.h"

static void put_cost(struct json *json, const char *key, const struct report_table *table, struct cost cost)
{
	json_object(json, key);
	json_number(json, "share", percent_of(cost.weight, table->whole) / 100);
	json_uint(json, "weight", cost.weight);
	json_uint(json, "count", cost.count);
	if (table->tree.section.measure == MEASURE_WALL)
		json_uint(json, "off_cpu", cost.off_cpu);
	json_object_end(json);
}

static void put_module(struct json *json, const struct module *module)
{
	json_string(json, "module", *module->path ? module->path : NULL);
}

static void put_graph(struct json *json, const struct report_table *table, const struct row *row,
		      enum direction direction)
{
	SCOPED(branches_free)
	branch_list outline = report_graph(table, row, report_graph_start(table, direction), direction);
	json_array(json, direction == TO_CALLERS ? "callers" : "callees");
	VEC_EACH(branch, &outline) {
		json_object(json, NULL);
		json_uint(json, "depth", branch->depth);
		json_string(json, "function", branch->function->name);
		json_string(json, "kind", node_kind_name(branch->kind));
		put_module(json, branch->function->module);
		put_cost(json, "total", table, branch->cost);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_keys(struct json *json, unsigned keys, const struct row *row)
{
	if (keys & (SORT_SYMBOL | SORT_LINE))
		json_string(json, "function", row->key.function ? row->key.function->name : NULL);
	if (keys & SORT_SYMBOL)
		json_string(json, "kind", node_kind_name(row->kind));
	if (keys & SORT_MODULE)
		put_module(json, row->key.module);
	if (keys & (SORT_SYMBOL | SORT_LINE)) {
		json_string(json, "file", row->hottest ? row->hottest->file : row->key.file);
		json_uint(json, "line", row->hottest ? row->hottest->line : row->key.line);
	}
	if (keys & (SORT_COMM | SORT_PID | SORT_TID))
		json_string(json, "comm", row->comm);
	if (keys & (SORT_PID | SORT_TID))
		json_uint(json, "pid", row->key.pid);
	if (keys & SORT_TID)
		json_uint(json, "tid", row->key.tid);
	if (keys & SORT_FIELDS)
		json_string(json, "trace", row->key.fields);
	if (keys & SORT_CPU)
		json_uint(json, "cpu", row->key.cpu);
}

static void put_section(struct json *json, const struct report *report, struct section section)
{
	SCOPED(report_table_free) struct report_table table = report_table_of(report, section, false);
	json_object(json, NULL);
	json_string(json, "measure", measure_name(section.measure));
	json_string(json, "event", section.counter);
	json_string(json, "unit", section_unit(section, "nanoseconds", "events"));
	json_uint(json, "weight", table.tree.total.weight);
	json_uint(json, "count", table.tree.total.count);
	json_uint(json, "threads", table.tree.threads);
	json_array(json, "rows");
	for (size_t i = 0; i < table.shown; i++) {
		const struct row *row = table.rows.items[i];
		json_object(json, NULL);
		put_keys(json, report->shape.keys, row);
		put_cost(json, "self", &table, row->self);
		put_cost(json, "total", &table, row->total);
		if (report->graph.callers)
			put_graph(json, &table, row, TO_CALLERS);
		if (report->graph.callees)
			put_graph(json, &table, row, TO_CALLEES);
		json_object_end(json);
	}
	json_array_end(json);
	json_object_end(json);
}

static void put_health(struct json *json, const struct report *report)
{
	const struct recording_health *health = recording_health(report->profile->rec);
	SCOPED(gaps_free) struct gaps gaps = gaps_find(report->profile, &report->sections);
	json_bool(json, "complete", health->finished && !health->damaged_bytes);
	json_uint(json, "stacks", health->stacks);
	json_uint(json, "cut_stacks", health->cut_stacks);
	json_object(json, "lost");
	VEC_EACH(loss, &health->losses)
		json_uint(json, loss->what, loss->count);
	json_object_end(json);
	json_strings(json, "warnings", gaps.sentences.items, gaps.sentences.count);
}

void report_write_json(FILE *out, const struct report *report)
{
	const struct run_info *run = recording_run(report->profile->rec);
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_strings(&json, "command", run->command, run->command_count);
	json_number(&json, "wall_seconds", seconds_of(profile_length(report->profile)));
	if (report->profile->live)
		json_number(&json, "start_seconds", seconds_of(report->profile->span.from - run->start));
	put_health(&json, report);
	json_array(&json, "sections");
	VEC_EACH(section, &report->sections)
		put_section(&json, report, *section);
	json_array_end(&json);
	json_object_end(&json);
}
