/* Whether a compilation unit was built without optimisation, going by its DW_AT_producer, which may be
 * NULL. */
#pragma once

#include <stdbool.h>

/* What the entries of a unit show. */
struct build_signs {
	bool optimised;       /* Call sites are described, or a variable moves about. */
	bool stack_variables; /* A variable stays in the stack frame throughout. */
};

/* Clang records no options by default, so the signs have to decide. */
bool producer_needs_signs(const char *producer, unsigned dwarf_version);
/* False where there is no evidence. `signs` is all false unless they are needed. */
bool producer_unoptimised(const char *producer, struct build_signs signs);
