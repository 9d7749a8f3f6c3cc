/* Builds each thread's chain of turns from its switches, and works out how each wait ended. */
#include <errno.h>
#include <linux/futex.h>

#include "base/clock.h"
#include "model/builder.h"
#include "model/gil.h"
#include "syscall/table.h"

/* The kernel's private codes for a call that a signal broke off. */
enum {
	FIRST_RESTART_CODE = 512,
	LAST_RESTART_CODE = 516
};

/* How far apart the futexes within one lock can be. */
enum {
	LOCK_BYTES = 192
};

static const uint64_t retry_gap = 300 * MICROSECOND;
static const uint64_t notable_work = 10 * MILLISECOND;

static struct turn *edit(struct builder *builder, uint64_t number)
{
	return spill_edit(&builder->timeline->turns, number);
}

static void add_turn(struct builder *builder, struct thread *thread, struct turn turn)
{
	turn.thread = thread;
	turn.previous = thread->turn;
	turn.entered = turn.end = NEVER;
	thread->turn = spill_add(&builder->timeline->turns, &turn);
}

static void end_turn(struct builder *builder, struct thread *thread, uint64_t time)
{
	if (!thread->turn)
		return;
	struct turn *turn = edit(builder, thread->turn);
	uint64_t running = time - MIN(turn->entered, time);
	bool on_storage =
		turn->wait.reason == LEAVE_UNINTERRUPTIBLE && !(syscall_traits(turn->wait.call) & CALL_FORKS);
	turn->end = time;
	thread->cpu_time += running;
	thread->process->cpu_time += running;
	thread->busy_time += time - (on_storage ? turn->start : MIN(turn->woken, time));
}

void turns_begin(struct builder *builder, struct thread *thread, const struct event *event)
{
	add_turn(builder, thread,
		 (struct turn){ .start = event->time, .woken = event->time, .wait.call = NO_CALL });
}

static void add_debt(struct timeline *timeline, const struct turn *turn, const struct thread *creditor)
{
	uint32_t key[] = { turn->thread->id, creditor->id };
	*(uint64_t *)map_put(&timeline->debts, key, NULL) += turn->woken - turn->wait.series_start;
}

static void count_futex_wait(struct timeline *timeline, const struct turn *turn, uint64_t length)
{
	const struct wait *wait = &turn->wait;
	uint64_t key[] = { turn->thread->process->pid, wait->object.id };
	struct futex_total *total = map_put(&timeline->futexes, key, NULL);
	total->name = wait->object.name;
	total->mutex |= wait->flags & WAIT_MUTEX;
	total->waits++;
	total->time += length;
	if (length >= total->longest) {
		total->longest = length;
		total->waiter = turn->thread;
		total->waiter_stack = wait->stack;
		total->holder = wait->owner ? wait->owner : wait->waking_thread;
	}
}

/* A loop of sleeps that stops just after another thread has finished was polling for that thread. */
static void find_polled(const struct builder *builder, struct turn *last)
{
	const uint64_t series_length = last->woken - last->wait.series_start;
	for (size_t age = 0; age < MIN(builder->finish_count, FINISHES_KEPT); age++) {
		const struct finish *finish =
			&builder->finishes[(builder->finish_count - 1 - age) % FINISHES_KEPT];
		if (finish->thread != last->thread && finish->time + retry_gap >= last->start &&
		    finish->time <= last->entered && finish->length >= series_length / 2) {
			last->wait.polled = finish->thread;
			last->wait.polled_until = finish->time;
			return;
		}
	}
}

/* Called once all is known about the thread's last wait. */
static void settle_wait(struct builder *builder, struct thread *thread, bool series_goes_on, uint64_t now)
{
	if (!thread->last_wait)
		return;
	struct turn turn = timeline_turn(builder->timeline, thread->last_wait);
	const struct wait *wait = &turn.wait;
	uint64_t length = MIN(turn.woken, now) - turn.start;
	if (wait->ending == WAIT_TIMED_OUT) {
		thread->timeouts++;
		thread->timeout_time += length;
		if (!series_goes_on && wait->series_count >= 3)
			find_polled(builder, edit(builder, thread->last_wait));
		return;
	}
	if (wait->waking_thread)
		add_debt(builder->timeline, &turn, wait->waking_thread);
	if (wait->object.kind == OBJECT_FUTEX && !(wait->flags & WAIT_JOIN))
		count_futex_wait(builder->timeline, &turn, length);
}

static void add_finish(struct builder *builder, struct finish finish)
{
	builder->finishes[builder->finish_count++ % FINISHES_KEPT] = finish;
}

/* Where a lock is handed over on request, as an interpreter's is, the waiter times out, asks, and has it with
 * no wake-up. What shows is the holder: it worked through that wait, and now waits on the same lock. */
static void find_hand_over(struct builder *builder, struct thread *thread, const struct wait *wait,
			   uint64_t worked, uint64_t now)
{
	if (!builder->last_timeout || wait->object.kind != OBJECT_FUTEX)
		return;
	struct turn *asker = edit(builder, builder->last_timeout);
	bool same_lock = wait->object.id - asker->wait.object.id + LOCK_BYTES <= 2 * (uint64_t)LOCK_BYTES;
	if (same_lock && asker->thread && asker->thread != thread &&
	    asker->thread->process == thread->process && now - asker->entered <= retry_gap &&
	    worked >= (asker->woken - asker->start) / 2) {
		asker->wait.polled = thread;
		asker->wait.polled_until = asker->woken;
	}
}

/* Joins the wait to the thread's previous one if that timed out here a moment ago, or was for the same
 * mutex and broken off by a signal. */
static void continue_series(struct builder *builder, struct thread *thread, struct wait *wait, uint64_t now)
{
	struct turn last = { .woken = thread->born };
	if (thread->last_wait)
		last = timeline_turn(builder->timeline, thread->last_wait);
	uint64_t worked = thread->cpu_time - thread->cpu_at_last_wait;
	bool broken_off = last.wait.ending == WAIT_INTERRUPTED ||
			  (lock_is_nameless(wait->object.name) && !last.wait.waking_thread);
	bool restarted = broken_off && wait->flags & (WAIT_MUTEX | WAIT_JOIN) &&
			 last.wait.object.id == wait->object.id;
	bool continues = (last.wait.ending == WAIT_TIMED_OUT || restarted) &&
			 last.wait.stack == wait->stack &&
			 worked <= MAX(retry_gap, (last.woken - last.start) / 10);
	wait->series_start = continues ? last.wait.series_start : now;
	wait->series_count = continues ? last.wait.series_count + 1 : 1;
	settle_wait(builder, thread, continues, now);
	find_hand_over(builder, thread, wait, worked, now);
	if (worked >= notable_work)
		add_finish(builder, (struct finish){ thread, now, now - MIN(last.woken, now) });
	thread->cpu_at_last_wait = thread->cpu_time;
}

static bool descends_from(const struct process *process, const struct process *ancestor)
{
	while (process && process != ancestor)
		process = process->parent;
	return process;
}

/* What looks like a thread's id beside a futex may be any data. A private futex can belong only to a thread
 * of the same process, or of one that it was forked from. */
static bool may_own(const struct thread *waiter, const struct wait *wait, bool joined,
		    const struct thread *owner)
{
	if (joined)
		return owner && owner->process == waiter->process;
	return !(wait->object.flags & FUTEX_PRIVATE_FLAG) ||
	       (owner && descends_from(waiter->process, owner->process));
}

static void check_owner(const struct builder *builder, const struct thread *thread, uint32_t tid,
			struct wait *wait)
{
	wait->owner = builder_find(builder, tid);
	if (!may_own(thread, wait, wait->flags & WAIT_JOIN, wait->owner)) {
		wait->flags &= ~WAIT_JOIN;
		wait->owner = NULL;
	}
}

static void apply_idiom(struct builder *builder, struct wait *wait)
{
	if (wait->reason != LEAVE_SLEEP || is_gil(wait->object.name))
		return;
	bool fresh;
	struct meaning *meaning = map_put(&builder->meanings, &wait->stack, &fresh);
	if (fresh)
		*meaning = idiom_of_wait(wait->stack, wait->object.kind == OBJECT_FUTEX);
	wait->idiom = meaning->idiom;
	if (wait->idiom == IDIOM_JOIN)
		wait->flags |= WAIT_JOIN;
	if (wait->idiom == IDIOM_LOCK || wait->idiom == IDIOM_ROW_LOCK)
		wait->flags |= WAIT_MUTEX;
	if (meaning->name && wait->idiom != IDIOM_SLEEP)
		wait->object =
			(struct object){ OBJECT_FUTEX, meaning->name, (uintptr_t)meaning->name,
					 wait->object.kind == OBJECT_FUTEX ? wait->object.flags : 0, -1 };
}

void turns_leave(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (thread->turn) {
		struct turn *last = edit(builder, thread->turn);
		last->lost = last->entered == NEVER;
	}
	end_turn(builder, thread, event->time);
	bool blocks = event->leave.reason != LEAVE_PREEMPTED;
	struct turn turn = {
		.start = event->time,
		.woken = blocks ? NEVER : event->time,
		.cpu = event->cpu,
		.displaced = event->leave.next,
		.wait = { .reason = event->leave.reason,
			  .flags = event->leave.flags,
			  .call = event->call,
			  .stack = event->stack,
			  .object = event->object },
	};
	if (blocks) {
		check_owner(builder, thread, event->leave.holder, &turn.wait);
		apply_idiom(builder, &turn.wait);
		continue_series(builder, thread, &turn.wait, event->time);
	}
	add_turn(builder, thread, turn);
	if (blocks) {
		thread->last_wait = thread->turn;
		clients_leave(builder, thread, &edit(builder, thread->turn)->wait);
	}
}

void turns_enter(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (!thread->turn || timeline_turn(builder->timeline, thread->turn).entered != NEVER) {
		end_turn(builder, thread, event->time);
		turns_begin(builder, thread, event);
	}
	struct turn *turn = edit(builder, thread->turn);
	uint64_t *newest = map_put(&builder->timeline->cpus, &event->cpu, NULL);
	turn->entered = event->time;
	turn->cpu = event->cpu;
	turn->displaced = event->enter.previous;
	turn->previous_on_cpu = *newest;
	*newest = thread->turn;
	if (turn->woken != NEVER)
		return;

	/* The wake-up can come just before the thread has left its CPU. */
	turn->woken = event->time - MIN(event->enter.queued, event->time - turn->start);
	turn->wait.ending = WAIT_ANSWERED;
	turn->wait.waker = event->enter.waker;
	turn->wait.waking_thread =
		event->enter.waker.watched ? builder_find(builder, event->enter.waker.tid) : NULL;
	if (event->object.kind != OBJECT_NONE && !lock_is_nameless(turn->wait.object.name))
		turn->wait.object = event->object;
	clients_enter(builder, thread, event);
}

/* The record of its getting the CPU can be missing: a buffer overflowed, or the kernel ran no probe for the
 * task that had the CPU before. */
void turns_prove_running(struct builder *builder, struct thread *thread, const struct event *event)
{
	const struct turn *turn = thread->turn ? spill_at(&builder->timeline->turns, thread->turn) : NULL;
	if (turn && turn->entered == NEVER)
		turns_enter(builder, thread,
			    &(struct event){ .time = event->time,
					     .cpu = event->cpu,
					     .enter.previous = turn->displaced });
}

static enum wait_ending ending_of(const struct wait *wait, int64_t result)
{
	uint32_t traits = syscall_traits(wait->call);
	if (result == -EINTR || (result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE))
		return WAIT_INTERRUPTED;
	if (result == -ETIMEDOUT || result == -ETIME || (result == -EAGAIN && !wait->waker.tid))
		return WAIT_TIMED_OUT;
	if (result == 0 && traits & (CALL_SLEEPS | CALL_MULTIPLEXES))
		return WAIT_TIMED_OUT;
	bool on_timer = wait->object.kind == OBJECT_ANON && strstr(wait->object.name, "timerfd");
	return on_timer ? WAIT_TIMED_OUT : WAIT_ANSWERED;
}

/* Whoever ended the last of a series of waits for a lock is whom the others were for. */
static void note_release(struct builder *builder, struct turn last)
{
	if (last.wait.flags & WAIT_MUTEX && !lock_is_nameless(last.wait.object.name)) {
		uint64_t key[] = { last.thread->process->pid, last.wait.object.id };
		struct futex_total *lock = map_put(&builder->timeline->futexes, key, NULL);
		lock->taker = last.thread;
		lock->taker_came = last.wait.series_start;
		lock->taken = last.woken;
	}
	for (uint64_t number = last.previous; number && last.start > last.wait.series_start;) {
		struct turn *turn = edit(builder, number);
		if (turn->start < last.wait.series_start)
			return;
		turn->wait.polled = last.wait.waking_thread;
		turn->wait.polled_until = last.woken;
		number = turn->previous;
	}
}

void turns_return(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (!thread->last_wait || thread->last_wait == thread->returned_wait)
		return;
	thread->returned_wait = thread->last_wait;
	struct turn *turn = edit(builder, thread->last_wait);
	struct wait *wait = &turn->wait;
	if (wait->call != event->call || wait->reason != LEAVE_SLEEP || turn->woken == NEVER)
		return;
	if (event->object.kind != OBJECT_NONE && syscall_traits(event->call) & (CALL_POLL | CALL_SELECT) &&
	    !lock_is_nameless(wait->object.name))
		wait->object = event->object;
	wait->ending = ending_of(wait, event->returned.result);
	if (wait->ending == WAIT_TIMED_OUT) {
		wait->waker = (struct party){ 0 };
		wait->waking_thread = NULL;
		if (wait->object.kind == OBJECT_FUTEX)
			builder->last_timeout = thread->last_wait;
	}
	clients_return(builder, thread, wait);
	if (wait->flags & (WAIT_MUTEX | WAIT_JOIN) && wait->waking_thread)
		note_release(builder, *turn);
}

void turns_add_holder(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (!thread->turn || thread->turn != thread->last_wait)
		return;
	struct turn *turn = edit(builder, thread->turn);
	struct wait *wait = &turn->wait;
	bool of_no_wait = event->holder.tie == TIE_CLIENT || event->holder.tie == TIE_DOOR;
	if (turn->woken != NEVER || of_no_wait || lock_is_nameless(wait->object.name))
		return;
	struct holder holder = {
		.tie = event->holder.tie,
		.party = event->holder.party,
		.thread = builder_find(builder, event->holder.party.tid),
		.object = event->object,
		.time = event->time,
		/* A later look replaces an earlier one. */
		.next = wait->holders && wait->holders->time == event->time ? wait->holders : NULL,
	};
	holder.own = holder.thread && holder.thread->process == thread->process;
	bool owns = holder.tie == TIE_MUTEX || holder.tie == TIE_JOIN;
	if (owns && !may_own(thread, wait, holder.tie == TIE_JOIN, holder.thread))
		return;
	if (owns) {
		wait->owner = holder.thread;
		wait->flags |= holder.tie == TIE_MUTEX ? WAIT_MUTEX : WAIT_JOIN;
		holder.next = NULL;
	}
	/* An owner is looked at again and again, and has one record. */
	if (!owns || !wait->holders)
		wait->holders = ARENA_NEW(&builder->timeline->arena, struct holder);
	*wait->holders = holder;
}

void turns_close(struct builder *builder, struct thread *thread, uint64_t time)
{
	end_turn(builder, thread, time);
	settle_wait(builder, thread, thread->ended == NEVER, time);
	if (thread->ended != NEVER)
		add_finish(builder, (struct finish){ thread, time, time - thread->born });
}
