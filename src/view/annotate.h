/* The printed forms of `sonde annotate`. */
#pragma once

#include "out/json.h"
#include "out/output.h"
#include "view/listing.h"

/* How annotations are made and shown. */
struct annotating {
	struct annotator annotator;
	struct listing_style style;
	bool no_source, no_code;
};

void annotation_write_text(const struct output *out, const struct annotation *annotation,
			   const struct annotating *how);
/* In the layout of perf annotate --stdio. `line_summary` is its -l. */
void annotation_write_perf(FILE *out, const struct annotation *annotation, const struct annotating *how,
			   bool line_summary);
/* As one element of an array. */
void annotation_write_json(struct json *json, const struct annotation *annotation,
			   const struct annotating *how);

/* The fullest form that the annotation has and the user wants. */
enum listing_form annotating_form(const struct annotating *how, const struct annotation *annotation);

enum {
	ANNOTATION_HOT_PERCENT = 5
};
