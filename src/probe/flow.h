/* What a function's instructions tell about where a probe can go. */
#pragma once

#include "probe/places.h"

/* Whether an instruction begins at `address`, given that one does at `start`. */
bool flow_reaches(const struct subject *subject, uint64_t start, uint64_t address);
/* Whether a uprobe may make the kernel run the instruction at the start of `code` wrongly. */
bool flow_is_mistaken(struct bytes code);
/* Appends the places that see each return of the function that begins at `entry`. */
struct error *flow_add_returns(struct subject *subject, const struct place *entry, place_list *into);
/* A Go function starts again once its stack has grown, so this moves an entry past the check for that. */
void flow_skip_stack_check(const struct subject *subject, struct place *place);
/* Unoptimised code has its parameters where DWARF says only after its prologue, so this moves an entry there.
 */
void flow_skip_prologue(const struct subject *subject, struct place *place);
