/* What changed from one diagnosis to another, cause by cause. */
#pragma once

#include "analysis/why.h"
#include "model/comparison.h"

struct cause_change {
	const char *cause;
	const char *summary; /* Of the side on which it is larger; NULL for what no finding holds. */
	struct change time;
};

struct cause_changes {
	struct change wall;
	VEC(struct cause_change) causes; /* The largest change first. */
};

struct cause_changes cause_changes_of(struct diagnosis *const diagnoses[SIDES]);
