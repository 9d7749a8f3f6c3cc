/* The commands that a run was made of, each with the one that started it. */
#pragma once

#include "base/cursor.h"
#include "base/strpool.h"

/* Equal steps are the same pointer. */
struct step {
	const char *label;         /* The command line, or the telling part of a long one: "cc1 parser.c". */
	const struct step *parent; /* NULL for what was started or named by the user. */
};

/* All zeros is the empty set. */
struct step_set {
	struct strpool labels;
	struct map known;
};

/* The words of `command` each end in NUL, but for a last one that was cut. Without any, the step is `parent`.
 */
const struct step *step_set_add(struct step_set *steps, struct bytes command, const struct step *parent);
void step_set_free(struct step_set *steps);
