/* The variables that a place's source can name: from DWARF, or the parameters of a kernel function from BTF.
 */
#pragma once

#include "probe/steps.h"

struct variable {
	const char *name;
	struct type type;
	Dwarf_Die die; /* Unset for BTF. */
	bool is_parameter;
	unsigned position; /* Among the parameters. */
};

struct variables {
	VEC(struct variable) each; /* The parameters in order, then the locals from the outermost block in. */
	struct type result;
	bool known; /* There is debug data for the function. */
};

struct variables variables_at(struct subject *subject, const struct place *place);
/* Appends those of the place's own file, or with a `name` the one of that name in any file. */
void variables_add_globals(struct subject *subject, const struct place *place, const char *name,
			   struct variables *into);
void variables_free(struct variables *variables);

/* The innermost of that name, or NULL. */
struct variable *variables_find(const struct variables *variables, const char *name);
/* As steps_variable. `variable` is one of `all`. */
enum yield variable_locate(struct fetching *f, const struct variables *all, struct variable *variable,
			   uint64_t offset, uint64_t size);
/* Whether it, or at least its first byte, can be had at the place. */
bool variable_is_available(struct subject *subject, const struct place *place, const struct variables *all,
			   struct variable *variable);
