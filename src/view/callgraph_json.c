#include "out/json.h"
#include "view/callgraph.h"

static void put_costs(struct json *json, const char *key, const struct callgraph_view *view,
		      const uint64_t *costs)
{
	json_object(json, key);
	for (const struct measure_desc *measure = measures; measure->name; measure++)
		if (measure_is_known(measure, view->simulation))
			json_uint(json, measure->name, counts_sum(costs, measure->counts));
	json_object_end(json);
}

static void put_place(struct json *json, const struct routine *routine, struct source_line source)
{
	json_string(json, "function", routine->name);
	json_string(json, "module", routine->module->path);
	json_string(json, "file", source.file);
	json_uint(json, "line", source.line);
}

static void put_routines(struct json *json, const struct callgraph_view *view)
{
	SCOPED(vec_drop) routine_total_list totals = routine_totals(view->listings);
	json_array(json, "functions");
	VEC_EACH(total, &totals) {
		json_object(json, NULL);
		put_place(json, total->routine, routine_source(total->routine));
		json_uint(json, "calls", total->calls);
		put_costs(json, "self", view, total->self);
		put_costs(json, "inclusive", view, total->inclusive);
		json_object_end(json);
	}
	json_array_end(json);
}

static void put_lines(struct json *json, const struct callgraph_view *view, bool of_calls)
{
	SCOPED(line_totals_free) struct line_totals lines = line_totals_of(view->listings, of_calls);
	json_array(json, of_calls ? "call_sites" : "lines");
	VEC_EACH(each, &lines.sorted) {
		const struct line_total *line = *each;
		json_object(json, NULL);
		put_place(json, line->routine, line->source);
		if (of_calls) {
			json_string(json, "callee", line->callee->name);
			json_string(json, "callee_module", line->callee->module->path);
			json_uint(json, "calls", line->calls);
			json_bool(json, "recursive", line->recursive);
		}
		put_costs(json, of_calls ? "inclusive" : "self", view, line->costs);
		json_object_end(json);
	}
	json_array_end(json);
}

void callgraph_put_json(FILE *out, const struct callgraph_view *view)
{
	static const char *const endings[] = { [DBT_EXITED] = "exited",
					       [DBT_KILLED] = "killed",
					       [DBT_EXEC] = "exec",
					       [DBT_STOPPED] = "stopped" };
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_array(&json, "command");
	for (char *const *word = dbt_origin()->argv; *word; word++)
		json_string(&json, NULL, *word);
	json_array_end(&json);
	json_uint(&json, "pid", getpid());
	json_uint(&json, "part", view->part);
	json_string(&json, "trigger", view->trigger);
	json_string(&json, "ending", view->end ? endings[view->end->reason] : "dump");
	if (view->end && view->end->reason != DBT_EXEC)
		json_uint(&json, "status", view->end->status);
	json_bool(&json, "simulated", simulation_is_on(view->simulation));
	put_costs(&json, "totals", view, view->totals);
	put_routines(&json, view);
	put_lines(&json, view, false);
	put_lines(&json, view, true);
	json_strings(&json, "files", view->files.items, view->files.count);
	json_object_end(&json);
}
