/* What sonde probe shows, in perf probe's layout or as JSON. */
#pragma once

#include "out/json.h"
#include "probe/lines.h"
#include "probe/plan.h"
#include "sym/source_text.h"

struct probe_view {
	FILE *out;
	bool as_json, verbose;
	struct json json;
};

/* In JSON, what is put in between are the items of the member `key`. */
void probe_view_begin(struct probe_view *view, const char *key);
void probe_view_end(struct probe_view *view);

/* `plan` may be NULL. */
void probe_put_definition(struct probe_view *view, const struct probe_definition *definition,
			  const struct probe_plan *plan);
void probe_put_function(struct probe_view *view, const char *name);
void probe_put_variables(struct probe_view *view, const struct place *place,
			 const struct variables *variables);

struct line_listing {
	const char *function; /* Or NULL. */
	struct source_range range;
	unsigned origin; /* The line that is numbered 0. */
	line_list usable;
	struct source_text text;
};

void probe_put_lines(struct probe_view *view, const struct line_listing *listing);
