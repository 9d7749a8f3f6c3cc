/* Reads a waiting thread's state and arguments: has it a time-out, and whose lock is it? */
#include "source/awaited.h"
#include "source/ebpf/internal.h"
#include "source/futex.h"
#include "syscall/table.h"

enum {
	STATE_INTERRUPTIBLE = 1,
	STATE_STOPPED_OR_TRACED = 0xc,
};

void outer_tid_learn(struct ebpf *ebpf, uint32_t pid, uint32_t inner_tid, uint32_t tid)
{
	if (inner_tid != tid && ebpf->config.calls)
		*(uint32_t *)map_put(&ebpf->outer_tids, (uint32_t[]){ pid, inner_tid }, NULL) = tid;
}

/* A lock holds its owner's id as the owner's own pid namespace has it. */
static uint32_t outer_tid(const struct ebpf *ebpf, uint32_t pid, uint32_t inner_tid)
{
	const uint32_t *tid = map_find(&ebpf->outer_tids, (uint32_t[]){ pid, inner_tid });
	return tid ? *tid : inner_tid;
}

static void futex_decode(const struct ebpf *ebpf, const struct probe_wait *wait, struct event *event)
{
	uint32_t operation = wait->args[1];
	struct futex_wait meaning = futex_wait_of(operation, wait->args[2], wait->futex);
	event->leave.flags |= meaning.flag;
	event->leave.holder = meaning.holder ? outer_tid(ebpf, event->pid, meaning.holder) : 0;
	event->object =
		(struct object){ .kind = OBJECT_FUTEX, .id = wait->args[0], .flags = operation, .fd = -1 };
}

void wait_decode(const struct ebpf *ebpf, const struct probe_wait *wait, struct event *event)
{
	event->leave.reason = !wait->state                            ? LEAVE_PREEMPTED
			      : wait->state & STATE_INTERRUPTIBLE     ? LEAVE_SLEEP
			      : wait->state & STATE_STOPPED_OR_TRACED ? LEAVE_STOPPED
								      : LEAVE_UNINTERRUPTIBLE;
	event->leave.flags = wait->state && wait->in_iowait ? WAIT_IO : 0;
	if (event->leave.reason != LEAVE_SLEEP)
		return;
	if (awaited_has_timeout(event->call, wait->args))
		event->leave.flags |= WAIT_TIMED;
	if (ebpf->config.calls && syscall_traits(event->call) & CALL_FUTEX)
		futex_decode(ebpf, wait, event);
}
