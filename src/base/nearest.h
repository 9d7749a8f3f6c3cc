/* Picks, among known names, those closest to one that was mistyped. */
#pragma once

#include "base/buffer.h"

enum {
	NEAREST_KEPT = 3,
	NEAREST_LENGTH_MAX = 128, /* Longer names are not considered. */
};

/* Set `typed`, and leave the rest zero. */
struct nearest {
	const char *typed;
	size_t count;
	struct near_name {
		size_t distance;
		char name[NEAREST_LENGTH_MAX];
	} best[NEAREST_KEPT];
};

/* The insertions, deletions and replacements that turn one into the other. Case does not count. */
size_t edit_distance(const char *typed, const char *name);
/* Keeps `name` if it is a few edits from what was typed, or contains it. */
void nearest_offer(struct nearest *nearest, const char *name);
/* Appends "did you mean 'a', 'b' or 'c'?", or nothing if no name was near. */
void nearest_text(const struct nearest *nearest, struct buffer *into);
