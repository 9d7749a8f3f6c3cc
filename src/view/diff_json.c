#include <math.h>

#include "out/json.h"
#include "view/diff.h"
#include "view/wording.h"

static void put_change(struct json *json, const char *key, struct change change, size_t tests)
{
	json_object(json, key);
	json_int(json, "before", llround(change.weight[BEFORE]));
	json_int(json, "after", llround(change.weight[AFTER]));
	json_int(json, "change", llround(change_size(change)));
	json_int(json, "noise", llround(change_margin(change, tests)));
	json_bool(json, "real", change_is_real(change, tests));
	json_object_end(json);
}

static void put_causes(struct json *json, const struct cause_changes *changes)
{
	put_change(json, "wall", changes->wall, 1);
	json_array(json, "causes");
	VEC_EACH(change, &changes->causes) {
		json_object(json, NULL);
		json_string(json, "cause", change->cause);
		json_string(json, "summary", change->summary);
		put_change(json, "time", change->time, changes->causes.count);
		json_object_end(json);
	}
	json_array_end(json);
}

void diff_write_json(FILE *out, const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	struct section section = comparison->trees[AFTER].section;
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_string(&json, "before", diff->names[BEFORE]);
	json_string(&json, "after", diff->names[AFTER]);
	json_string(&json, "measure", measure_name(section.measure));
	json_string(&json, "event", section.counter);
	json_string(&json, "unit", section_unit(section, "ns", "events"));
	json_bool(&json, "shares", diff->by_share);
	put_change(&json, "total", comparison->total, 1);
	if (diff->causes)
		put_causes(&json, diff->causes);
	json_array(&json, "functions");
	VEC_EACH(change, &comparison->functions) {
		json_object(&json, NULL);
		json_string(&json, "function", change->name);
		json_string(&json, "module", change->function->module->path);
		put_change(&json, "self", change->self, comparison->functions.count);
		put_change(&json, "total", change->total, comparison->functions.count);
		json_object_end(&json);
	}
	json_array_end(&json);
	json_strings(&json, "warnings", diff->warnings.items, diff->warnings.count);
	json_object_end(&json);
}
