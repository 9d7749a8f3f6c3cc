#include "model/stance.h"

#include "model/gil.h"
#include "syscall/table.h"

/* Of waiters that wait for other waiters. */
enum {
	CHAIN_MAX = 64
};

/* A pool is one step from the loop that feeds it; a collector's helpers are further away. */
static enum duty duty_of_work(const struct thread *thread)
{
	return thread->remove <= 1 ? DUTY_REQUEST : DUTY_BACKGROUND;
}

static bool is_outgoing(const struct object *object)
{
	return object->kind == OBJECT_SOCKET && !object_faces_clients(object);
}

static bool awaits_clients(const struct wait *wait)
{
	if (syscall_traits(wait->call) & CALL_WRITES)
		return false;
	for (const struct holder *holder = wait->holders; holder; holder = holder->next)
		if (wait->ending != WAIT_ANSWERED && object_faces_clients(&holder->object))
			return true;
	return object_faces_clients(&wait->object);
}

/* A child keeps a pipe from its parent, to notice the parent's end. */
static bool leads_inside(const struct wait *wait, const struct thread *waiter)
{
	const struct holder *holder = wait_telling_holder(wait);
	return holder && holder->thread && holder->thread->process != waiter->process->parent;
}

static bool awaits_lock(const struct wait *wait)
{
	return wait->flags & WAIT_MUTEX || is_gil(wait->object.name);
}

/* Makes the wait one for a reply, from `since` on. */
static enum duty await_peer(struct stance *stance, const char *peer, uint64_t since)
{
	struct wait *wait = &stance->turn.wait;
	if (wait->object.name != peer)
		*wait = (struct wait){ .reason = wait->reason,
				       .ending = WAIT_ANSWERED,
				       .call = wait->call,
				       .stack = wait->stack,
				       .object = { OBJECT_SOCKET, peer, .fd = -1 } };
	stance->since = MAX(stance->since, since);
	return DUTY_REQUEST;
}

/* An event loop waits for new work and for replies in the same call. */
static enum duty duty_of_poll(struct stance *stance, uint64_t time)
{
	const struct wait *wait = &stance->turn.wait;
	const struct thread *thread = stance->turn.thread;
	if (wait->peer)
		return wait->peer_asked < time ? await_peer(stance, wait->peer, wait->peer_asked) : DUTY_NONE;
	for (const struct holder *holder = wait->holders; holder; holder = holder->next)
		if (holder->object.kind == OBJECT_SOCKET && is_outgoing(&holder->object) &&
		    holder->object.flags & OBJECT_ASKED && thread->process->owes_since < time)
			return await_peer(stance, holder->object.name, thread->process->owes_since);
	if (stance->at_door || leads_inside(wait, thread))
		return DUTY_NONE;
	if (is_outgoing(&wait->object))
		return wait->ending == WAIT_ANSWERED || wait->object.flags & OBJECT_ASKED || !thread->remove
			       ? duty_of_work(thread)
			       : DUTY_NONE;
	/* No client can reach it in this wait. */
	bool elsewhere = wait->ending == WAIT_TIMED_OUT
				 ? thread->client_epoll >= 0 && wait->epoll != thread->client_epoll
				 : wait_unanswered(&stance->turn) && thread->process->thread_count == 1 &&
					   thread->process->owes_since < time && wait->holders;
	return elsewhere ? DUTY_REQUEST : DUTY_NONE;
}

/* A wait that another thread of the tree ends is left to that thread. */
static enum duty duty_of_wait(struct stance *stance, uint64_t time)
{
	const struct wait *wait = &stance->turn.wait;
	const struct thread *thread = stance->turn.thread;
	const uint32_t traits = syscall_traits(wait->call);
	if (wait->idiom == IDIOM_HOUSEKEEPING ||
	    traits & (CALL_FORKS | CALL_AWAITS_CHILD | CALL_AWAITS_SIGNAL))
		return DUTY_NONE;
	if (wait->reason != LEAVE_SLEEP || wait->idiom == IDIOM_LOOKUP || traits & CALL_SYNCS)
		return duty_of_work(thread);
	if (wait->idiom == IDIOM_SLEEP || traits & CALL_SLEEPS)
		return !thread->remove ? DUTY_REQUEST : thread->remove == 1 ? DUTY_BACKGROUND : DUTY_NONE;
	if (traits & CALL_MULTIPLEXES && (wait->peer || !wait->waking_thread))
		return duty_of_poll(stance, time);
	if (wait->waking_thread || leads_inside(wait, thread) || stance->at_door || traits & CALL_FUTEX)
		return DUTY_NONE;
	if (traits & (CALL_WRITES | CALL_LOCKS_FILE))
		return duty_of_work(thread);
	if (is_outgoing(&wait->object) &&
	    (wait->ending == WAIT_ANSWERED || wait->object.flags & OBJECT_ASKED ||
	     thread == thread->process->first_thread || thread->process->owes_since < time))
		return duty_of_work(thread);
	return thread->remove ? DUTY_NONE : DUTY_REQUEST;
}

/* Takes no account of locks. */
static struct stance own_stance(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	struct stance stance = { .since = thread->ended };
	if (thread->ended < time)
		return stance;
	stance.since = 0;
	if (!timeline_seek(timeline, thread, time, &stance.turn))
		return stance;
	const struct turn *turn = &stance.turn;
	if (turn->lost) {
		stance.since = turn->start;
		stance.duty = DUTY_BACKGROUND;
	} else if (turn->entered < time) {
		stance.since = turn->entered;
		stance.duty = duty_of_work(thread);
	} else if (turn->woken < time) {
		/* Nobody minds how late a ticker ticks. */
		stance.since = turn->woken;
		stance.duty = turn->wait.ending == WAIT_TIMED_OUT && thread->remove ? DUTY_NONE
										    : duty_of_work(thread);
	} else {
		stance.since = turn->start;
		stance.at_door = awaits_clients(&turn->wait);
		stance.duty = awaits_lock(&turn->wait) ? DUTY_NONE : duty_of_wait(&stance, time);
	}
	return stance;
}

static bool is_blocked(const struct stance *stance, uint64_t time)
{
	return stance->turn.thread && !stance->turn.lost && stance->turn.woken >= time;
}

static struct thread *next_in_chain(struct timeline *timeline, const struct turn *turn, uint64_t time,
				    const thread_list *passed)
{
	const struct wait *wait = &turn->wait;
	if (is_gil(wait->object.name))
		return gil_follow_wait(timeline, turn, time, passed).thread;
	struct thread *next = wait->waking_thread ?: wait->polled ?: wait->owner;
	if (next || !awaits_lock(wait) || !wait_unanswered(turn))
		return next;
	const struct futex_total *lock = wait_futex(timeline, turn);
	return lock && lock->taker_came < time ? lock->taker : NULL;
}

/* Whoever hands a lock over may itself be in the queue at this moment, or not have come yet. */
static bool find_holder(struct timeline *timeline, struct stance *waiter, uint64_t time)
{
	SCOPED(vec_drop) thread_list passed = { 0 };
	struct stance link = *waiter;
	while (passed.count < CHAIN_MAX && is_blocked(&link, time) && !link.at_door) {
		VEC_PUSH(&passed, link.turn.thread);
		const struct wait wait = link.turn.wait;
		struct thread *next = next_in_chain(timeline, &link.turn, time, &passed);
		if (!next || thread_list_has(&passed, next))
			return false;
		link = own_stance(timeline, next, time);
		waiter->since = MAX(waiter->since, link.since);
		bool certain = is_blocked(&link, time) && !awaits_lock(&link.turn.wait) &&
			       (wait.idiom == IDIOM_ROW_LOCK || (next == wait.owner && !wait.waking_thread));
		if (link.duty || certain) {
			waiter->held_lock = waiter->turn.wait.object.name;
			waiter->lock_waiter = waiter->turn.wait.stack;
			waiter->turn = link.turn;
			return true;
		}
	}
	return false;
}

struct stance stance_of(struct timeline *timeline, struct thread *thread, uint64_t time)
{
	struct stance stance = own_stance(timeline, thread, time);
	const struct wait *wait = &stance.turn.wait;
	if (!is_blocked(&stance, time) || !awaits_lock(wait))
		return stance;
	/* A word in memory can look like a mutex by chance, and Python's simplest queue like a lock. */
	bool beyond_doubt =
		wait->owner || lock_is_nameless(wait->object.name) || thread->process->owes_since < time;
	bool unanswered = wait_unanswered(&stance.turn);
	if (unanswered && !beyond_doubt)
		return stance;
	if (find_holder(timeline, &stance, time)) {
		stance.duty = unanswered ? DUTY_REQUEST : duty_of_work(thread);
	} else {
		stance.duty = unanswered ? DUTY_REQUEST : beyond_doubt ? DUTY_BACKGROUND : DUTY_NONE;
		stance.queue = wait->object.name;
	}
	return stance;
}
