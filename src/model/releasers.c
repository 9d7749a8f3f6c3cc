/* Who could end a wait that was never answered. */
#include <linux/futex.h>

#include "model/follow.h"
#include "syscall/table.h"

/* A child's end reaches its parent as a signal, so for these calls a signal can be the answer. */
enum {
	CALLS_ANSWERED_BY_SIGNALS = CALL_AWAITS_SIGNAL | CALL_MULTIPLEXES | CALL_SLEEPS | CALL_AWAITS_CHILD
};

bool wait_unanswered(const struct turn *turn)
{
	const struct wait *wait = &turn->wait;
	const struct thread *waker = wait->waking_thread;
	if (wait->ending != WAIT_INTERRUPTED)
		return wait->ending == WAIT_OPEN;
	if (!waker)
		return true;
	if (waker->process == turn->thread->process)
		return false;
	return waker->process->parent != turn->thread->process ||
	       !(syscall_traits(wait->call) & CALLS_ANSWERED_BY_SIGNALS || wait->object.kind == OBJECT_PIPE);
}

/* An event loop always has descriptors of its own to wake it by; the telling one leads somewhere else. */
static enum {
	PLUMBING_EVENT,
	PLUMBING_PIPE,
	PLUMBING_TIMER,
	LISTENER,
	INSIDE,
	OUTSIDE
} interest(const struct holder *holder)
{
	const struct object *object = &holder->object;
	if (object->kind == OBJECT_ANON)
		return strstr(object->name, "timerfd") ? PLUMBING_TIMER : PLUMBING_EVENT;
	if (holder->own || (object->kind == OBJECT_NONE && !holder->thread))
		return PLUMBING_PIPE;
	if (object->kind == OBJECT_SOCKET && object->flags & OBJECT_LISTENS)
		return LISTENER;
	return holder->thread ? INSIDE : OUTSIDE;
}

const struct holder *wait_telling_holder(const struct wait *wait)
{
	const struct holder *best = NULL;
	if (wait->ending == WAIT_OPEN || wait->ending == WAIT_INTERRUPTED)
		for (const struct holder *holder = wait->holders; holder; holder = holder->next)
			if (!best || interest(holder) >= interest(best))
				best = holder;
	/* A loop that has a time-out and nothing but its own plumbing to wait on is waiting for the time-out.
	 */
	bool for_timeout = best && interest(best) < LISTENER && wait->flags & WAIT_TIMED &&
			   syscall_traits(wait->call) & CALL_MULTIPLEXES;
	return for_timeout ? NULL : best;
}

struct object wait_telling_object(const struct wait *wait)
{
	const struct holder *holder = wait_telling_holder(wait);
	if (holder && holder->object.kind != OBJECT_NONE)
		return holder->object;
	bool unanswered = wait->ending == WAIT_OPEN || wait->ending == WAIT_INTERRUPTED;
	return unanswered && wait->holders && !holder ? (struct object){ .fd = -1 } : wait->object;
}

static void add_threads(const struct process *process, const struct thread *except, uint64_t time,
			thread_list *into)
{
	for (struct thread *thread = process->first_thread; thread; thread = thread->next)
		if (thread != except && thread_alive_at(thread, time))
			VEC_PUSH(into, thread);
}

static void add_children(const struct thread *parent, uint64_t time, thread_list *into)
{
	for (const struct process *child = parent->process->first_child; child; child = child->next_sibling)
		add_threads(child, parent, time, into);
}

static bool add_holders(const struct turn *turn, uint64_t time, thread_list *into)
{
	bool certain = true;
	for (const struct holder *holder = turn->wait.holders; holder; holder = holder->next) {
		if (holder->thread)
			add_threads(holder->thread->process, turn->thread, time, into);
		else
			certain = false;
	}
	return certain;
}

bool wait_is_on_own_plumbing(const struct wait *wait)
{
	const struct holder *holder = wait_telling_holder(wait);
	return holder && holder->own && syscall_traits(wait->call) & CALL_MULTIPLEXES;
}

bool wait_is_for_any_sibling(const struct wait *wait)
{
	return !wait->owner && !wait->holders && wait->object.kind == OBJECT_FUTEX &&
	       wait->object.flags & FUTEX_PRIVATE_FLAG;
}

static uint64_t owner_seen(const struct turn *turn)
{
	return turn->wait.holders ? turn->wait.holders->time : turn->start;
}

const struct futex_total *wait_futex(const struct timeline *timeline, const struct turn *turn)
{
	return map_find(&timeline->futexes, (uint64_t[]){ turn->thread->process->pid, turn->wait.object.id });
}

struct thread *wait_later_owner(const struct timeline *timeline, const struct turn *turn, uint64_t time)
{
	const struct futex_total *lock = turn->wait.flags & WAIT_MUTEX ? wait_futex(timeline, turn) : NULL;
	return lock && lock->taken > owner_seen(turn) && lock->taken < time ? lock->taker : NULL;
}

bool wait_releasers(const struct turn *turn, uint64_t time, thread_list *into)
{
	const struct wait *wait = &turn->wait;
	uint32_t traits = syscall_traits(wait->call);
	bool endless = !(wait->flags & WAIT_TIMED);
	size_t before = into->count;

	if (wait->reason == LEAVE_STOPPED)
		return false;
	if (wait->owner) {
		/* A child of fork has a copy of the lock, but not of the thread that held it. */
		if (wait->object.flags & FUTEX_PRIVATE_FLAG && wait->owner->process != turn->thread->process)
			return endless;
		if (thread_alive_at(wait->owner, time))
			VEC_PUSH(into, wait->owner);
		/* An owner that ended after it was seen may have passed the lock on. */
		return endless && (into->count > before || owner_seen(turn) > wait->owner->ended);
	}
	if (wait->holders)
		return add_holders(turn, time, into) && endless && !wait_is_on_own_plumbing(wait);
	if (traits & (CALL_AWAITS_CHILD | CALL_FORKS | CALL_AWAITS_SIGNAL)) {
		add_children(turn->thread, time, into);
		return into->count > before && !(traits & CALL_AWAITS_SIGNAL);
	}
	if (wait->object.kind == OBJECT_FUTEX) {
		add_threads(turn->thread->process, turn->thread, time, into);
		if (wait_is_for_any_sibling(wait))
			return endless;
		add_children(turn->thread, time, into);
	}
	return false;
}
