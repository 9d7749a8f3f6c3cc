/* Gives each wait the description that a look found, and works out how it ended. A look falls into a wait
 * with a chance that grows with its length, so one that was too brief to be seen is taken to be like those of
 * its length that were. */
#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "source/watch/internal.h"
#include "sym/kernel.h"
#include "syscall/table.h"

enum {
	LIKENESS_MAX = 8, /* The ratio of two lengths. */
	RESTART_CODE = 512,
};

/* Unwinding a lent stack at every switch would cost more than the switches do. */
static const uint64_t lending_interval = 200 * MICROSECOND;
/* A time-out is counted from a little before the switch. */
static const uint64_t timeout_lead = 100 * MICROSECOND;
static const uint64_t notable_queue = 200 * MICROSECOND;
static const uint64_t dying_time = 20 * MILLISECOND;

static struct sight *own_sight(const struct watched *thread, uint64_t until)
{
	VEC_EACH(sight, &thread->wait.sights)
		if ((*sight)->time >= thread->wait.leave.time && (*sight)->time < until)
			return *sight;
	return NULL;
}

static struct sight *like_sight(const struct watched *thread, uint64_t length)
{
	struct sight *best = NULL;
	double best_ratio = LIKENESS_MAX;
	VEC_EACH(each, &thread->wait.sights) {
		double ratio =
			(double)MAX((*each)->length, length) / (double)MAX(MIN((*each)->length, length), 1);
		/* Within a factor of two, the latest is the likeliest. */
		if ((*each)->length && (*each)->reason != LEAVE_STOPPED && ratio <= MAX(best_ratio, 2)) {
			best = *each;
			best_ratio = ratio;
		}
	}
	return best;
}

void waits_settle(struct watch *watch, struct watched *thread, uint64_t until)
{
	static const uint64_t in_kernel = KERNEL_MARK_ANY;
	if (!thread->wait.held)
		return;
	struct event event = thread->wait.leave;
	struct sight *sight = own_sight(thread, until);
	struct capture capture;
	thread->wait.held = false;
	thread->wait.seen = sight;
	/* A look that found it runnable bounds the wait more closely. */
	if (thread->gathered.seen_runnable > event.time)
		until = MIN(until, thread->gathered.seen_runnable);
	thread->wait.sight = sight = sight ?: like_sight(thread, until - event.time);
	if (!sight)
		return watch_emit(watch, &event);

	if (thread->wait.seen && sight->timeout.deadline > event.time)
		sight->timeout.length = sight->timeout.deadline - event.time;
	event.call = sight->call;
	event.object = named_object(&sight->what);
	event.leave.reason = sight->reason;
	event.leave.flags |= sight->flags;
	event.leave.holder = thread->wait.seen ? sight->holder : 0;
	if (thread->wait.seen || event.time - watch->stack_lent >= lending_interval) {
		watch->stack_lent = event.time;
		if (!stack_lend(&sight->stack, NULL, &capture))
			stack_lend(NULL, &in_kernel, &capture);
		event.capture = &capture;
	}
	watch_emit(watch, &event);
}

void waits_leave(struct watch *watch, struct watched *thread, const struct event *event)
{
	/* Records were lost. */
	waits_settle(watch, thread, event->time);
	watch->preempted -= thread->wait.leave.kind && thread->wait.leave.leave.reason == LEAVE_PREEMPTED;

	ticks_advance(watch, thread, event->time);
	if (thread->run.running)
		runners_note(watch, thread, event->time);
	thread->run.running = false;
	thread->wait.leave = *event;
	thread->wait.leave.comm = NULL;
	thread->wait.seen = thread->wait.noticed = thread->wait.examined = false;
	thread->wait.held = event->leave.reason != LEAVE_PREEMPTED;
	if (thread->wait.held)
		return;
	watch->preempted++;
	/* Its latest sample stands for where it is. */
	struct event placed = *event;
	struct capture capture;
	if (event->time - watch->stack_lent >= lending_interval &&
	    stack_lend(&thread->run.stack, NULL, &capture)) {
		watch->stack_lent = event->time;
		placed.capture = &capture;
	}
	watch_emit(watch, &placed);
}

/* When the wait's time-out fell due, if it has; otherwise 0. */
static uint64_t expiry_of(const struct watch *watch, const struct watched *thread, uint64_t now)
{
	const struct sight *sight = thread->wait.sight;
	uint64_t due = thread->wait.leave.time + sight->timeout.length;
	/* Polling sees both ends of a wait late. */
	uint64_t lead = watch->config.perf ? timeout_lead : 2 * watch->interval;
	if (sight->timeout.length && now + lead >= due)
		return thread->wait.seen && watch->config.perf ? MIN(due, now) : now;
	return syscall_traits(sight->call) & CALL_SLEEPS ? now : 0;
}

static int64_t timeout_result(int32_t call)
{
	return syscall_traits(call) & (CALL_SLEEPS | CALL_MULTIPLEXES) ? 0 : -ETIMEDOUT;
}

/* Fills in the ENTER, and returns the result that the call must have had. */
static int64_t explain_waking(struct watch *watch, struct watched *thread, struct event *enter)
{
	const struct event *leave = &thread->wait.leave;
	struct sight *sight = thread->wait.sight;
	if (thread->wait.seen)
		sight->length = MAX(enter->time - leave->time, 1);
	if (thread->gathered.ended && WIFSIGNALED(thread->gathered.wait_status) &&
	    thread->gathered.since - enter->time < dying_time)
		return -RESTART_CODE;
	uint64_t expiry = sight ? expiry_of(watch, thread, enter->time) : 0;
	if (expiry) {
		enter->enter.queued = enter->time - expiry;
		return timeout_result(sight->call);
	}
	wakers_find(watch, thread, enter);
	/* Nobody knows when a wait began that was found going on. */
	if (sight && leave->leave.flags & WAIT_FOUND && sight->flags & WAIT_TIMED && !enter->enter.waker.tid)
		return timeout_result(sight->call);
	return RESULT_UNKNOWN;
}

void waits_enter(struct watch *watch, struct watched *thread, const struct event *event)
{
	struct event enter = *event, returned = event_of(thread, EVENT_CALL, event->time);
	const struct event *leave = &thread->wait.leave;
	bool preempted = leave->kind && leave->leave.reason == LEAVE_PREEMPTED;
	uint64_t runnable = preempted             ? leave->time
			    : thread->run.counted ? event->time
						  : thread->gathered.born;
	waits_settle(watch, thread, event->time);
	if (leave->kind && !preempted) {
		returned.returned.result = explain_waking(watch, thread, &enter);
		returned.call = thread->wait.sight ? thread->wait.sight->call : NO_CALL;
		uint64_t seen = thread->gathered.seen_runnable;
		if (seen > leave->time && seen < event->time)
			enter.enter.queued = MAX(enter.enter.queued, event->time - seen);
		runnable = event->time - enter.enter.queued;
	}
	if (watch->preempted || event->time - MIN(runnable, event->time) >= notable_queue)
		enter.enter.previous = rivals_blame(watch, event, runnable, preempted);
	watch->preempted -= preempted;
	watch_emit(watch, &enter);
	returned.cpu = event->cpu;
	if (returned.call != NO_CALL)
		watch_emit(watch, &returned);

	ticks_advance(watch, thread, event->time);
	thread->run.woken = leave->kind && !preempted ? thread->run.cpu_time : thread->run.woken;
	thread->wait.leave.kind = 0;
	thread->run.running = true;
	thread->run.cpu = event->cpu;
	thread->run.counted = event->time;
	runners_note(watch, thread, UINT64_MAX);
}
