#include "model/gil.h"

struct thread *gil_likely_holder(struct timeline *timeline, const struct turn *turn, uint64_t time,
				 const thread_list *avoid)
{
	struct thread *best = NULL;
	for (struct thread *thread = turn->thread->process->first_thread; thread; thread = thread->next) {
		struct turn its;
		if (thread_alive_at(thread, time) && (!best || thread->busy_time > best->busy_time) &&
		    !thread_list_has(avoid, thread) && timeline_seek(timeline, thread, time, &its) &&
		    its.woken < time)
			best = thread;
	}
	return best;
}

struct lead gil_follow_wait(struct timeline *timeline, const struct turn *turn, uint64_t time,
			    const thread_list *avoid)
{
	const struct wait *wait = &turn->wait;
	struct thread *holder = wait->waking_thread ? wait->waking_thread : wait->polled;
	if (!holder || holder->process != turn->thread->process || thread_list_has(avoid, holder))
		holder = gil_likely_holder(timeline, turn, time, avoid);
	return (struct lead){
		.thread = holder,
		.since = holder ? wait->series_start : turn->start,
		.until = holder ? holder->ended : NEVER,
		.bounded = true,
	};
}
