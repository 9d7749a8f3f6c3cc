#include "model/follow.h"

#include "syscall/table.h"

static uint64_t lifetime(const struct timeline *timeline, const struct thread *thread)
{
	return MAX(MIN(thread->ended, timeline->end) - thread->born, 1);
}

/* A thread sets another's pace if the other spends a fair part of its life waiting for it. A lock's holder
 * does not, nor does a ticker that is merely waited for until its next tick. */
static bool sets_pace(const struct timeline *timeline, const struct turn *turn, const struct thread *waker)
{
	uint64_t debt = timeline_debt(timeline, turn->thread, waker);
	if (turn->wait.flags & WAIT_MUTEX || debt < lifetime(timeline, turn->thread) / 10)
		return false;
	return waker->timeouts < 2 || debt > waker->timeout_time / waker->timeouts * 3 / 2;
}

/* Storage and remote peers answer in interrupts, and whichever thread finishes the job is there by chance. */
static bool answered_from_outside(const struct wait *wait)
{
	return wait->flags & WAIT_IO || syscall_traits(wait->call) & CALL_SYNCS ||
	       wait->reason == LEAVE_STOPPED ||
	       (wait->object.kind == OBJECT_SOCKET && wait->object.flags & OBJECT_REMOTE);
}

/* What a server does when it has nothing to do. */
static bool is_idling(const struct wait *wait)
{
	if (wait->reason != LEAVE_SLEEP)
		return false;
	if (wait->ending == WAIT_TIMED_OUT ||
	    (wait->object.kind == OBJECT_SOCKET && wait->object.flags & OBJECT_LISTENS))
		return true;
	uint32_t traits = syscall_traits(wait->call);
	return traits & (CALL_SLEEPS | CALL_AWAITS_SIGNAL) ||
	       (traits & CALL_MULTIPLEXES && wait->ending != WAIT_ANSWERED);
}

static bool is_busy(const struct timeline *timeline, const struct thread *thread)
{
	return thread->busy_time >= lifetime(timeline, thread) / 4;
}

/* How much a thread looks like the one that others wait for. */
enum promise {
	PROMISE_NONE,
	PROMISE_IDLE,     /* It waits for anything at all, as in a pool. */
	PROMISE_SLEEPING, /* Or waits in some other vague way. */
	PROMISE_AWAKE,
	PROMISE_ENGAGED, /* It waits for something particular, or has been busy. */
	PROMISE_WORKING,
};

static enum promise promise_of(struct timeline *timeline, struct thread *thread, uint64_t time,
			       const thread_list *avoid)
{
	struct turn turn;
	if (thread_list_has(avoid, thread) || !timeline_seek(timeline, thread, time, &turn))
		return PROMISE_NONE;
	const struct wait *wait = &turn.wait;
	if (turn.woken < time || wait->reason != LEAVE_SLEEP)
		return is_busy(timeline, thread) ? PROMISE_WORKING : PROMISE_AWAKE;
	if (wait->idiom == IDIOM_HOUSEKEEPING || (wait->owner && thread_list_has(avoid, wait->owner)))
		return PROMISE_NONE;
	if (wait->owner || wait->flags & WAIT_MUTEX || wait->idiom == IDIOM_SLEEP ||
	    wait->idiom == IDIOM_LOOKUP || is_busy(timeline, thread) ||
	    syscall_traits(wait->call) & (CALL_MOVES_DATA | CALL_AWAITS_CHILD | CALL_LOCKS_FILE))
		return PROMISE_ENGAGED;
	return wait->object.kind == OBJECT_FUTEX && !(wait->flags & WAIT_TIMED) ? PROMISE_IDLE
										: PROMISE_SLEEPING;
}

/* Among equals, the one that has worked most; or where none is at work, a process's main thread. */
static uint64_t score_of(const struct thread *thread, enum promise promise)
{
	bool leads = thread == thread->process->first_thread && promise < PROMISE_ENGAGED;
	return promise ? (uint64_t)promise << 60 | (uint64_t)leads << 59 | thread->busy_time : 0;
}

static struct thread *most_promising(struct timeline *timeline, const thread_list *candidates, uint64_t time,
				     const thread_list *avoid)
{
	struct thread *best = NULL;
	uint64_t best_score = 0;
	VEC_EACH(candidate, candidates) {
		uint64_t its = score_of(*candidate, promise_of(timeline, *candidate, time, avoid));
		if (its > best_score) {
			best = *candidate;
			best_score = its;
		}
	}
	return best;
}

/* A run with no end has no critical path of its own. Where the first thread only idles, the work is the
 * answer. */
static struct thread *busiest_worker(const struct timeline *timeline, const struct turn *turn, uint64_t time,
				     const thread_list *avoid)
{
	struct thread *best = NULL;
	VEC_EACH(thread, &timeline->workers) {
		bool present = (*thread)->born < time && (*thread)->ended > turn->start;
		if (present && *thread != turn->thread && !thread_list_has(avoid, *thread) &&
		    (!best || (*thread)->busy_time > best->busy_time))
			best = *thread;
	}
	const struct thread *idler = turn->thread;
	if (!best || best->busy_time <= idler->busy_time)
		return NULL;
	/* Where CPUs are short, an idler too spends long in the queue. */
	return best->busy_time > 2 * idler->busy_time || best->cpu_time > 2 * idler->cpu_time ? best : NULL;
}

static bool leads_elsewhere(const struct holder *holder)
{
	return holder && holder->thread && !holder->own;
}

/* Whether nothing says whom an unanswered wait is for. */
static bool is_vague(const struct turn *turn)
{
	return !turn->wait.owner && !leads_elsewhere(wait_telling_holder(&turn->wait)) &&
	       !(syscall_traits(turn->wait.call) & (CALL_AWAITS_CHILD | CALL_FORKS | CALL_AWAITS_SIGNAL));
}

/* A join is surely for some thread. With a time-out of its own, another wait is as likely to be a sleep. */
static enum promise least_promise(const struct wait *wait)
{
	if (wait->flags & WAIT_JOIN)
		return PROMISE_IDLE;
	return wait->flags & WAIT_TIMED || lock_is_nameless(wait->object.name) ? PROMISE_ENGAGED
									       : PROMISE_SLEEPING;
}

static struct thread *likely_releaser(struct timeline *timeline, const struct turn *turn, uint64_t time,
				      const thread_list *avoid)
{
	const struct wait *wait = &turn->wait;
	const struct holder *holder = wait_telling_holder(wait);
	/* Its own process's descriptors say nothing about whom a loop waits for, and nor does a time-out. */
	if (answered_from_outside(wait) || wait->idiom == IDIOM_SLEEP || (holder && !holder->thread) ||
	    (syscall_traits(wait->call) & CALL_MULTIPLEXES && !leads_elsewhere(holder) &&
	     !turn->thread->process->first_child))
		return NULL;
	struct thread *owner = wait_later_owner(timeline, turn, time);
	if (owner && !thread_list_has(avoid, owner))
		return owner;
	SCOPED(vec_drop) thread_list candidates = { 0 };
	wait_releasers(turn, time, &candidates);
	struct thread *best = most_promising(timeline, &candidates, time, avoid);
	return best && is_vague(turn) && promise_of(timeline, best, time, avoid) < least_promise(wait) ? NULL
												       : best;
}

struct lead follow_wait(struct timeline *timeline, const struct turn *turn, uint64_t time,
			const thread_list *avoid, bool may_idle)
{
	const struct wait *wait = &turn->wait;
	struct lead lead = { .since = wait->series_start, .bounded = true };

	if (wait_unanswered(turn)) {
		lead.thread = likely_releaser(timeline, turn, time, avoid);
		lead.guessed = is_vague(turn) && !(wait->flags & WAIT_JOIN);
	} else if (wait->ending == WAIT_TIMED_OUT && wait->owner && wait->owner->ended > turn->start) {
		lead.thread = wait->owner;
		lead.since = turn->start;
	} else if (wait->polled) {
		lead.thread = wait->polled;
	} else if (wait->ending == WAIT_TIMED_OUT && wait->idiom == IDIOM_JOIN) {
		lead.thread = likely_releaser(timeline, turn, time, avoid);
	} else if (wait->waking_thread && !answered_from_outside(wait)) {
		lead.thread = wait->waking_thread;
		lead.bounded = !sets_pace(timeline, turn, lead.thread);
	}
	if (lead.thread && (lead.thread == turn->thread || thread_list_has(avoid, lead.thread)) &&
	    time < turn->woken)
		lead.thread = NULL;
	if (lead.thread) {
		lead.until = lead.thread == wait->polled ? wait->polled_until : lead.thread->ended;
		return lead;
	}

	lead.since = turn->start;
	enum object_kind kind = wait_telling_object(wait).kind;
	bool particular = kind == OBJECT_PIPE ||
			  (kind == OBJECT_SOCKET && !(wait_telling_object(wait).flags & OBJECT_LISTENS));
	/* A server has idle connections, but a command that was just started is more likely to be a client.
	 */
	if (may_idle && is_idling(wait) && (!particular || timeline->run->flags & RUN_ATTACHED))
		lead.thread = busiest_worker(timeline, turn, time, avoid);
	lead.until = lead.thread ? lead.thread->ended : NEVER;
	lead.guessed = true;
	/* A poll that timed out again and again until its one descriptor answered was waiting for that. */
	if (!lead.thread && particular && wait->ending != WAIT_TIMED_OUT &&
	    (wait_unanswered(turn) || !(syscall_traits(wait->call) & CALL_EPOLL)))
		lead.since = wait->series_start;
	return lead;
}
