/* The stacks behind the ids that a script holds. A user stack is placed in its files when it arrives, through
 * the same tracker as a recording's, so it keeps its names after its process has ended. */
#pragma once

#include <poll.h>

#include "lang/run/routines.h"
#include "rec/site.h"

struct script_frame {
	uint64_t address; /* In a user stack, a caller's is its return address minus one. */
	struct site site; /* Only in a user stack. */
};

struct script_stack {
	size_t count;
	bool cut;
	struct script_frame frames[];
};

enum {
	STACKS_FDS = 2
};

struct stacks;

/* With `in_user_space`, follows the mappings of every process from now on. */
struct error *stacks_open(struct routines_bpf *object, const struct checked *checked, bool in_user_space,
			  struct stacks **out);
/* Fills STACKS_FDS entries, which are readable when stacks_drain has work. */
void stacks_fds(const struct stacks *stacks, struct pollfd *into);
struct error *stacks_drain(struct stacks *stacks);
/* NULL if it was lost. */
const struct script_stack *stacks_find(struct stacks *stacks, uint64_t id);
/* Appends what the user should know about lost and cut stacks. */
void stacks_warnings(struct stacks *stacks, struct arena *arena, text_list *into);
void stacks_drop(struct stacks **owner);
