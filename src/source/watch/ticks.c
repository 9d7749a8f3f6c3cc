/* Turns running into samples. perf drops a sample that falls in the kernel, so each one missing from a
 * thread's running is time in the kernel; polling has far fewer samples than it needs. Either way the gaps
 * are filled from what else is known. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "abi/page.h"
#include "source/watch/internal.h"
#include "sym/kernel.h"
#include "syscall/table.h"

enum {
	TRIAL_PAGES = 128,
	LARGE_RESULT = 1024,
	/* Threads that take turns on a CPU swap their clocks, so one may be sampled ahead of its running. */
	PERIODS_AHEAD_MAX = 8,
};

static const uint64_t in_kernel = KERNEL_MARK_ANY, in_fault = KERNEL_MARK_FAULT;
static const uint64_t sample_life = 200 * MILLISECOND;
static const uint64_t flood_window = SECOND, flood_afterlife = 20 * MILLISECOND;
/* The pace that is told for a flood whose calls nothing counts. */
static const uint64_t flood_interval = 10 * MICROSECOND, brisk_interval = 100 * MICROSECOND;

/* What a fault costs here, with giving its page back. */
uint64_t ticks_measure_fault(void)
{
	const size_t size = (size_t)TRIAL_PAGES * PAGE_BYTES;
	uint64_t least = UINT64_MAX;
	for (int trial = 0; trial < 2; trial++) {
		uint64_t before = clock_own_thread();
		char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (pages == MAP_FAILED)
			return 0;
		for (size_t at = 0; at < size; at += PAGE_BYTES)
			((volatile char *)pages)[at] = 1;
		munmap(pages, size);
		least = MIN(least, (clock_own_thread() - before) / TRIAL_PAGES);
	}
	return least;
}

/* The trial's faults are the cheapest there are: their pages come straight from the cache. */
void ticks_add_faults(const struct watch *watch, struct watched *thread, uint64_t count)
{
	thread->run.faults += count;
	thread->run.fault_time = MIN(thread->run.fault_time + count * watch->fault_cost * 2, CREDIT_MAX);
}

void ticks_return(struct watched *thread, const struct event *event)
{
	if (!thread->run.returns)
		thread->run.returns = xcalloc(RETURNS_KEPT, sizeof *thread->run.returns);
	struct call_return *kept = &thread->run.returns[thread->run.return_count++ % RETURNS_KEPT];
	kept->time = event->time;
	kept->cpu_time = thread->run.cpu_time;
	kept->call = event->call;
	kept->result = event->returned.result;
	kept->what.object = event->object;
	snprintf(kept->what.name, NAME_BYTES, "%s", event->object.name ?: "");
	stack_keep(&kept->stack, event->capture);
}

void ticks_forget(struct watched *thread)
{
	for (size_t i = 0; thread->run.returns && i < RETURNS_KEPT; i++)
		stack_discard(&thread->run.returns[i].stack);
	free(TAKE(thread->run.returns));
	thread->run.return_count = 0;
	stack_discard(&thread->run.stack);
	stack_discard(&thread->run.fault_stack);
}

const struct call_return *ticks_recent_return(const struct watched *thread, size_t age)
{
	if (age >= MIN(thread->run.return_count, RETURNS_KEPT))
		return NULL;
	const struct call_return *kept =
		&thread->run.returns[(thread->run.return_count - 1 - age) % RETURNS_KEPT];
	return thread->run.cpu_time - kept->cpu_time <= flood_window ? kept : NULL;
}

/* How many recent returns show a flood that goes on; 0 if none do. A sample falls just after one call in tens
 * of thousands, so one proves nothing, but two do. */
static size_t flood_evidence(const struct watched *thread)
{
	size_t count = 0;
	while (ticks_recent_return(thread, count))
		count++;
	if (count < 2)
		return 0;
	uint64_t newest = ticks_recent_return(thread, 0)->cpu_time;
	uint64_t gap = (newest - ticks_recent_return(thread, count - 1)->cpu_time) / (count - 1);
	return thread->run.cpu_time - newest <= 4 * gap + flood_afterlife ? count : 0;
}

/* What a sample is to say. */
struct tick {
	const struct kept_stack *stack;
	const uint64_t *mark;
	bool in_call;
	int32_t call; /* The one that it is in, or that the thread keeps making. */
	int64_t result;
	const struct named *what;
	bool flood;
};

static uint32_t counted_calls(const struct watch *watch, const struct watched *thread)
{
	const struct task_io *io = &thread->io.recent;
	return (io->calls[0] + io->calls[1]) * watch->period / MAX(thread->io.recent_cpu_time, watch->period);
}

static void emit_tick(struct watch *watch, struct watched *thread, struct event sample,
		      const struct tick *tick)
{
	struct capture capture;
	if (!sample.capture && stack_lend(tick->stack, tick->mark, &capture))
		sample.capture = &capture;
	sample.call = tick->in_call ? tick->call : NO_CALL;
	sample.sample.counter = "cpu-clock";
	sample.sample.period = watch->period;
	sample.sample.faults = thread->run.faults;
	if (tick->call != NO_CALL)
		sample.sample.calls = tick->flood && !sums_cover(tick->call) ? watch->period / flood_interval
									     : counted_calls(watch, thread);
	thread->run.faults = 0;
	thread->run.owed =
		MAX(thread->run.owed - (int64_t)watch->period, -PERIODS_AHEAD_MAX * (int64_t)watch->period);
	watch_emit(watch, &sample);

	struct event returned = event_of(thread, EVENT_CALL, sample.time);
	returned.cpu = sample.cpu;
	returned.call = tick->call;
	returned.returned.result = tick->result;
	if (tick->what)
		returned.object = named_object(tick->what);
	if (tick->call != NO_CALL)
		watch_emit(watch, &returned);
}

static struct tick tick_like(const struct call_return *kept, bool flood)
{
	return (struct tick){ &kept->stack, &in_kernel, true, kept->call, kept->result, &kept->what, flood };
}

/* The kernel's counters tell of reads and writes, though not on what. */
static struct tick tick_of_counters(struct watched *thread)
{
	const struct task_io *io = &thread->io.recent;
	uint64_t calls = io->calls[0] + io->calls[1], bytes = io->bytes[0] + io->bytes[1];
	bool by_bytes = bytes / MAX(calls, 1) >= LARGE_RESULT;
	uint64_t point =
		hash_bytes(&thread->run.turn, sizeof thread->run.turn) % MAX(by_bytes ? bytes : calls, 1);
	size_t side = point >= (by_bytes ? io->bytes[0] : io->calls[0]);
	/* Calls that fail or find nothing are counted too, and move no bytes. */
	uint64_t mean = io->bytes[side] / MAX(io->calls[side], 1);
	return (struct tick){ &thread->run.stack,
			      &in_kernel,
			      true,
			      side ? SYS_write : SYS_read,
			      mean ? (int64_t)mean : RESULT_UNKNOWN,
			      NULL,
			      false };
}

static bool spend(uint64_t *credit, uint64_t time)
{
	bool enough = *credit >= time;
	*credit -= enough ? time : 0;
	return enough;
}

static struct tick fault_tick(const struct watched *thread)
{
	bool own = thread->run.fault_stack.capture.outcome == UNWIND_MORE;
	return (struct tick){ own ? &thread->run.fault_stack : &thread->run.stack, &in_fault,
			      .call = NO_CALL };
}

static struct tick guess_kernel_tick(const struct watch *watch, struct watched *thread)
{
	const struct sight *wait = thread->wait.sight;
	size_t evidence = watch->config.perf ? flood_evidence(thread) : 0;
	/* A call that waits for storage does its work around its waits. */
	if (wait && wait->reason == LEAVE_UNINTERRUPTIBLE && wait->what.object.kind &&
	    thread->run.cpu_time - thread->run.woken <= watch->period)
		return (struct tick){ &wait->stack,   &in_kernel,  true, wait->call,
				      RESULT_UNKNOWN, &wait->what, false };
	if (spend(&thread->run.fault_time, watch->period))
		return fault_tick(thread);
	if (spend(&thread->run.moving_time, watch->period))
		return tick_of_counters(thread);
	if (evidence)
		return tick_like(ticks_recent_return(thread, thread->run.turn % evidence), true);
	if (counted_calls(watch, thread) >= watch->period / brisk_interval)
		return tick_of_counters(thread);
	return (struct tick){ &thread->run.stack, &in_kernel, .call = NO_CALL };
}

static struct tick user_tick(const struct watch *watch, struct watched *thread)
{
	size_t evidence = flood_evidence(thread);
	struct tick tick = { .call = NO_CALL };
	if (evidence && watch->config.perf)
		tick = tick_like(ticks_recent_return(thread, thread->run.turn % evidence), true);
	tick.stack = &thread->run.stack;
	tick.mark = NULL;
	tick.in_call = false;
	return tick;
}

/* A pause ends the call that it falls in, so it shows calls in proportion to their time, but not how long one
 * takes. */
static struct tick guess_polled_tick(const struct watch *watch, struct watched *thread)
{
	const struct call_return *last = ticks_recent_return(thread, 0);
	if (thread->run.cpu_time - thread->run.sampled > sample_life)
		stack_keep(&thread->run.stack, NULL);
	bool sampled = thread->run.stack.capture.outcome == UNWIND_MORE;
	if (sampled && last && last->time == thread->run.sample_time) {
		spend(&thread->run.kernel_time, watch->period);
		bool cheap = last->result < LARGE_RESULT &&
			     !(syscall_traits(last->call) &
			       (CALL_MEMORY | CALL_FORKS | CALL_SYNCS | CALL_ALTERS_FILES));
		return tick_like(last, cheap && flood_evidence(thread));
	}
	if (sampled && thread->run.kernel_time >= watch->period &&
	    spend(&thread->run.fault_time, watch->period)) {
		spend(&thread->run.kernel_time, watch->period);
		return fault_tick(thread);
	}
	return !sampled && spend(&thread->run.kernel_time, watch->period) ? guess_kernel_tick(watch, thread)
									  : user_tick(watch, thread);
}

void ticks_advance(struct watch *watch, struct watched *thread, uint64_t time)
{
	if (!thread->run.running || time <= thread->run.counted)
		return;
	/* perf's next sample may be just about to come. */
	const int64_t due = (int64_t)(watch->config.perf ? watch->period * 3 / 2 : watch->period / 2);
	while (thread->run.counted < time) {
		uint64_t step = MIN(time - thread->run.counted, (uint64_t)MAX(due - thread->run.owed, 1));
		thread->run.counted += step;
		thread->run.cpu_time += step;
		thread->run.owed += (int64_t)step;
		if (thread->run.owed < due)
			continue;
		thread->run.turn++;
		struct tick tick = watch->config.perf ? guess_kernel_tick(watch, thread)
						      : guess_polled_tick(watch, thread);
		struct event sample = event_of(thread, EVENT_SAMPLE, thread->run.counted - 1);
		sample.cpu = thread->run.cpu;
		emit_tick(watch, thread, sample, &tick);
	}
}

void ticks_sample(struct watch *watch, struct watched *thread, const struct event *event)
{
	/* This sample pays for the running before it, so that is counted only afterwards. */
	int64_t paid = watch->config.perf ? (int64_t)watch->period : 0;
	thread->run.owed -= paid;
	ticks_advance(watch, thread, event->time);
	thread->run.owed += paid;
	stack_keep(&thread->run.stack, event->capture);
	thread->run.sampled = thread->run.cpu_time;
	thread->run.sample_time = event->time;
	if (!watch->config.perf || !thread->run.running)
		return;
	thread->run.turn++;
	struct tick tick = user_tick(watch, thread);
	emit_tick(watch, thread, *event, &tick);
}
