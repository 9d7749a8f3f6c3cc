/* Waits for Python's global interpreter lock. Nothing in memory that a wait shows says who holds it, and a
 * waiter wakes every 5 ms to ask for it, so these waits have rules of their own. */
#pragma once

#include "model/follow.h"

static inline bool is_gil(const char *object_name)
{
	return object_name && strcmp(object_name, OBJECT_NAME_GIL) == 0;
}

/* Of the other threads of the turn's process that were awake at `time`, the busiest; or NULL. */
struct thread *gil_likely_holder(struct timeline *timeline, const struct turn *turn, uint64_t time,
				 const thread_list *avoid);
/* As follow_wait, for a wait for the GIL. */
struct lead gil_follow_wait(struct timeline *timeline, const struct turn *turn, uint64_t time,
			    const thread_list *avoid);
