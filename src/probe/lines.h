/* Source lines as places for probes. */
#pragma once

#include "probe/places.h"

/* A part of a source file. */
struct source_range {
	const char *path; /* As the debug data has it. */
	unsigned first, last;
};

typedef VEC(unsigned) line_list;

/* Where a function is declared, or NULL. */
const char *scope_file(struct scope *scope);
/* `entries` are those of the spec's function, if it has one. */
struct error *lines_find_places(struct subject *subject, const struct probe_spec *spec,
				const place_list *entries, place_list *into);
/* The spec's function from its declaration to its last line with code, or else its whole file. Appends the
 * lines in it that can be probed, in order. */
struct error *lines_survey(struct subject *subject, const struct probe_spec *spec, const place_list *entries,
			   struct source_range *range, line_list *usable);
