/* A flame graph as one SVG file that needs nothing else. */
#pragma once

#include "model/comparison.h"

struct flame {
	const char *title; /* Or NULL. */
	bool inverted;     /* The innermost functions come first, and their callers hang below them. */
	bool hide_inlined;
	struct comparison *comparison; /* If set, frames are coloured by their change. Not with `inverted`. */
};

/* Returns false if the picture holds only the reason why it is empty. */
bool flame_write(FILE *out, const struct flame *flame, const struct profile *profile, struct section section);
