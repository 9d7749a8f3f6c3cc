/* A thread is deadlocked if all who could release it are waiting too, and so are all who could release
 * those, and nothing outside the tree, not even a time-out, could end any of these waits. */
#include "base/clock.h"
#include "model/follow.h"

static const uint64_t shortest = 50 * MILLISECOND;

/* The thread's turn at `moment`, a little before the `time` that the walk has reached. */
static bool peek(struct timeline *timeline, struct thread *thread, uint64_t time, uint64_t moment,
		 struct turn *turn)
{
	if (!timeline_seek(timeline, thread, time, turn))
		return false;
	while (turn->start >= moment && turn->previous)
		*turn = timeline_turn(timeline, turn->previous);
	return turn->thread && turn->start < moment;
}

/* A signal that kills answers nothing, and no signal releases a mutex or ends a join. Once a process is
 * ending, its threads also wake each other to die. */
static bool stays_blocked(const struct turn *turn, uint64_t moment)
{
	const struct wait *wait = &turn->wait;
	if (turn->woken <= moment)
		return false;
	if (wait->ending == WAIT_OPEN)
		return true;
	bool dies = turn->thread->process->killed && turn->thread->ended - turn->woken < DEADLOCK_MARGIN;
	return dies || (wait->ending == WAIT_INTERRUPTED && (turn->thread->process->killed || wait->owner));
}

struct search {
	struct timeline *timeline;
	uint64_t time, moment;
	thread_list queue, releasers;
	struct map queued; /* Thread ids */
	struct map listed; /* Processes all of whose threads are in the queue */
};

static void search_free(struct search *search)
{
	VEC_FREE(&search->queue);
	VEC_FREE(&search->releasers);
	map_free(&search->queued);
	map_free(&search->listed);
}

static void enqueue(struct search *search, struct thread *thread)
{
	bool fresh;
	map_put(&search->queued, &thread->id, &fresh);
	if (fresh)
		VEC_PUSH(&search->queue, thread);
}

/* Queues those who could release the thread. False if it is not stuck. */
static bool examine(struct search *search, struct thread *thread, struct stuck *stuck)
{
	struct turn turn;
	if (!peek(search->timeline, thread, search->time, search->moment, &turn) ||
	    !stays_blocked(&turn, search->moment))
		return false;
	*stuck = (struct stuck){ .thread = thread, .wait = turn.wait, .since = turn.wait.series_start };

	/* A pool of n idle threads would otherwise list n times n of them. */
	bool fresh = true;
	if (wait_is_for_any_sibling(&turn.wait))
		map_put(&search->listed, &thread->process, &fresh);
	if (!fresh)
		return !(turn.wait.flags & WAIT_TIMED);

	search->releasers.count = 0;
	if (!wait_releasers(&turn, search->moment, &search->releasers))
		return false;
	stuck->awaited_count = search->releasers.count;
	stuck->awaited = search->releasers.count ? search->releasers.items[0] : NULL;
	VEC_EACH(releaser, &search->releasers)
		enqueue(search, *releaser);
	return true;
}

uint64_t deadlock_find(struct timeline *timeline, const struct turn *turn, uint64_t time, stuck_list *members)
{
	if (time - turn->wait.series_start < shortest + DEADLOCK_MARGIN)
		return NEVER;
	SCOPED(search_free)
	struct search search = {
		.timeline = timeline,
		.time = time,
		.moment = time - DEADLOCK_MARGIN,
		.queued = MAP_OF(uint32_t, bool),
		.listed = MAP_OF(struct process *, bool),
	};
	uint64_t since = 0;
	members->count = 0;
	enqueue(&search, turn->thread);
	for (size_t at = 0; at < search.queue.count; at++) {
		struct stuck stuck;
		if (!examine(&search, search.queue.items[at], &stuck))
			return NEVER;
		VEC_PUSH(members, stuck);
		since = MAX(since, stuck.since);
	}
	return search.moment - since >= shortest ? since : NEVER;
}
