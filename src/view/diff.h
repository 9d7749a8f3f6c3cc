/* Writes a comparison. docs/diff.md describes the text and the JSON. */
#pragma once

#include "analysis/cause_changes.h"
#include "out/output.h"
#include "out/text.h"

/* In the order of the words of --compute. */
enum perf_computation {
	COMPUTE_DELTA_ABS,
	COMPUTE_DELTA,
	COMPUTE_RATIO
};

struct diff {
	const char *names[SIDES];
	struct comparison *comparison;
	const struct cause_changes *causes; /* Or NULL. */
	bool by_share;
	bool all; /* Changes within the noise are listed too. */
	text_list warnings;
};

void diff_write_text(const struct output *out, const struct diff *diff);
void diff_write_json(FILE *out, const struct diff *diff);
void diff_write_perf(FILE *out, const struct diff *diff, enum perf_computation computation,
		     bool baseline_only);

/* "+120 ms", "-3,000" */
struct figure figure_change(struct section section, double change);
