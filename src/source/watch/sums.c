/* The kernel counts each thread's reads and writes exactly, but not by file. This divides them as the samples
 * suggest. */
#include <sys/syscall.h>

#include "source/watch/internal.h"
#include "syscall/table.h"

enum {
	/* Calls that move this much on average take their time by the byte. */
	LARGE_CALL_BYTES = 16 << 10,
	BYTES_A_NANOSECOND = 2,
};

bool sums_cover(int32_t call)
{
	return syscall_traits(call) & CALL_MOVES_DATA && call != SYS_sendto && call != SYS_recvfrom &&
	       call != SYS_sendmsg && call != SYS_recvmsg;
}

void sums_read(struct watched *thread)
{
	struct task_io now;
	thread->gathered.has_run = !thread->gathered.blocked;
	if (!task_io(thread->pid, thread->tid, &now))
		return;
	for (size_t side = 0; side < 2 && thread->io.known; side++) {
		uint64_t calls = now.calls[side] - MIN(thread->io.last.calls[side], now.calls[side]);
		uint64_t bytes = now.bytes[side] - MIN(thread->io.last.bytes[side], now.bytes[side]);
		thread->io.untold.calls[side] += thread->io.recent.calls[side] = calls;
		thread->io.untold.bytes[side] += thread->io.recent.bytes[side] = bytes;
		if (bytes >= calls * LARGE_CALL_BYTES)
			thread->run.moving_time =
				MIN(thread->run.moving_time + bytes / BYTES_A_NANOSECOND, CREDIT_MAX);
	}
	thread->io.recent_cpu_time = thread->run.cpu_time - thread->io.cpu_time;
	thread->io.cpu_time = thread->run.cpu_time;
	thread->io.last = now;
	thread->io.known = true;
}

static void emit_side(struct watch *watch, const struct watched *thread, uint64_t time, size_t side)
{
	const uint32_t direction = side ? CALL_WRITES : CALL_READS;
	const struct call_return *examples[RETURNS_KEPT], *example;
	size_t count = 0;
	for (size_t age = 0; (example = ticks_recent_return(thread, age)); age++)
		if (sums_cover(example->call) && syscall_traits(example->call) & direction)
			examples[count++] = example;

	struct event sum = event_of(thread, EVENT_CALL_SUM, time);
	sum.call = side ? SYS_write : SYS_read;
	sum.sum.count = thread->io.untold.calls[side];
	sum.sum.total = thread->io.untold.bytes[side];
	const struct sight *wait = thread->wait.sight;
	if (wait && sums_cover(wait->call) && syscall_traits(wait->call) & direction) {
		sum.call = wait->call;
		sum.object = named_object(&wait->what);
	}
	if (!count && sum.sum.count)
		watch_emit(watch, &sum);
	for (size_t i = 0; i < count && (sum.sum.count = thread->io.untold.calls[side] / count); i++) {
		int64_t result = examples[i]->result;
		sum.call = examples[i]->call;
		sum.object = named_object(&examples[i]->what);
		sum.sum.error = result < 0 ? -result : 0;
		sum.sum.total = sum.sum.count * MAX(result, 0);
		watch_emit(watch, &sum);
	}
}

void sums_emit(struct watch *watch, struct watched *thread, uint64_t time)
{
	for (size_t side = 0; side < 2; side++)
		emit_side(watch, thread, time, side);
	thread->io.untold = (struct task_io){ 0 };
	thread->io.told = time;
}
