/* Decides whom a blocked thread was really waiting for. */
#pragma once

#include "base/clock.h"
#include "model/path.h"

/* The signal that ends a hang takes a moment to reach every thread, so a hang is looked at this much earlier.
 */
#define DEADLOCK_MARGIN (20 * MILLISECOND)

typedef VEC(struct thread *) thread_list;

/* Whether the wait never got what it waited for: it was still going on, or a signal broke it off. */
bool wait_unanswered(const struct turn *turn);
/* Of an unanswered wait, the holder that best says what it was for; or NULL. */
const struct holder *wait_telling_holder(const struct wait *wait);
/* What the wait was on, in the light of that. */
struct object wait_telling_object(const struct wait *wait);
/* Whether it polls only descriptors whose other ends are its own, which is how signal handlers wake a loop.
 */
bool wait_is_on_own_plumbing(const struct wait *wait);
/* Whether any other thread of its process could end it, and nothing more is known. */
bool wait_is_for_any_sibling(const struct wait *wait);
/* The totals of the futex that it is on, or NULL. */
const struct futex_total *wait_futex(const struct timeline *timeline, const struct turn *turn);
/* Who got the awaited lock before `time`, and after its owner was last seen; or NULL. */
struct thread *wait_later_owner(const struct timeline *timeline, const struct turn *turn, uint64_t time);
/* Appends the threads of the tree that could end an unanswered wait at `time`. Returns true if it is
 * certain that nothing else could. */
bool wait_releasers(const struct turn *turn, uint64_t time, thread_list *into);

struct lead {
	struct thread *thread; /* NULL if the wait is itself the answer. */
	uint64_t since;        /* When the wait began, or the loop of time-outs that it ends. */
	uint64_t until; /* When that thread was done. From then on, the waiter was just slow to notice. */
	/* Only the wait is that thread's doing: before `since`, the path is the waiter's again. Otherwise
	 * that thread sets the waiter's pace, and the path stays with it. */
	bool bounded;
	bool guessed; /* No wake-up, lock or descriptor ties the waiter to that thread. */
};

/* `avoid` holds the threads that are known to be waiting for this one. With `may_idle`, a wait for nothing in
 * particular leads to whoever works meanwhile. */
struct lead follow_wait(struct timeline *timeline, const struct turn *turn, uint64_t time,
			const thread_list *avoid, bool may_idle);
/* If the turn's thread could never have gone on from `time`, fills `members` and returns since when. */
uint64_t deadlock_find(struct timeline *timeline, const struct turn *turn, uint64_t time,
		       stuck_list *members);

static inline bool thread_list_has(const thread_list *list, const struct thread *thread)
{
	VEC_EACH(member, list)
		if (*member == thread)
			return true;
	return false;
}
