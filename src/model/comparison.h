/* What changed from one profile to another, and whether sampling alone could account for it. Functions are
 * matched by name, so the program may have been rebuilt or renamed. */
#pragma once

#include "base/strpool.h"
#include "model/profile_tree.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

struct change {
	double weight[SIDES];
	double variance; /* Of their difference, from sampling. */
};

struct function_change {
	const char *name;
	const struct function *function; /* One of those with that name. */
	struct change self, total;
};

struct comparison {
	struct tree trees[SIDES];
	double scales[SIDES];  /* What each side's weights were multiplied by. */
	double periods[SIDES]; /* The mean weight of a sample, scaled; 0 where counts are exact. */
	struct change total;
	VEC(struct function_change) functions; /* The largest change of self cost first. */

	struct strpool names;
	struct map builds; /* The hash of a build id to the sides that have it, as bits. */
	struct map paths;  /* The earlier side's chains of calls. */
};

/* With `by_share`, the earlier side is scaled to the total of the later. */
void comparison_build(struct comparison *comparison, const struct profile *const profiles[SIDES],
		      const struct section sections[SIDES], bool hide_inlined, bool by_share);
void comparison_free(struct comparison *comparison);

/* Follows a chain of calls from its root, which is path 0. Gives the change from the earlier side to `after`,
 * and moves `*path` on. */
struct change comparison_follow(struct comparison *comparison, uint32_t *path, const struct function *callee,
				struct cost after);

static inline double change_size(struct change change)
{
	return change.weight[AFTER] - change.weight[BEFORE];
}

/* The largest change that sampling is taken to explain, when this is one of `tests` that are looked at. */
double change_margin(struct change change, size_t tests);
bool change_is_real(struct change change, size_t tests);
