/* Reads a waiting thread's state and arguments: has it a time-out, and whose lock is it? */
#include <linux/futex.h>
#include <sys/syscall.h>

#include "source/ebpf/internal.h"
#include "syscall/table.h"

enum {
	STATE_INTERRUPTIBLE = 1,
	STATE_STOPPED_OR_TRACED = 0xc,
	THREAD_ID_LIMIT = 1 << 22
};

/* glibc's pthread_mutex_t, as words. The first holds CONTENDED while anybody waits. */
enum {
	MUTEX_OWNER = 2,
	MUTEX_USERS = 3,
	MUTEX_KIND = 4,
	MUTEX_KINDS = 1024,
	CONTENDED = 2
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

static bool has_timeout(int32_t call, const __u64 *args)
{
	switch (call) {
	case SYS_poll:
		return (int32_t)args[2] >= 0;
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int32_t)args[3] >= 0;
	case SYS_ppoll:
	case SYS_rt_sigtimedwait:
		return args[2];
	case SYS_futex:
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
	case SYS_futex_waitv:
		return args[3];
	case SYS_select:
	case SYS_pselect6:
	case SYS_mq_timedsend:
	case SYS_mq_timedreceive:
	case SYS_io_getevents:
		return args[4];
	default:
		return syscall_traits(call) & CALL_SLEEPS;
	}
}

static uint32_t mutex_owner(const __u32 *words)
{
	bool plausible = words[MUTEX_OWNER] < THREAD_ID_LIMIT && words[MUTEX_USERS] >= 1 &&
			 words[MUTEX_USERS] < THREAD_ID_LIMIT && words[MUTEX_KIND] < MUTEX_KINDS;
	return plausible ? words[MUTEX_OWNER] : 0;
}

/* The kernel does not know what a futex stands for, but the value waited on follows each kind's protocol. */
static void futex_decode(const struct ebpf *ebpf, const struct probe_wait *wait, struct event *event)
{
	uint32_t operation = wait->args[1], command = operation & FUTEX_CMD_MASK, value = wait->args[2];
	uint32_t flag = 0, holder = 0;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		flag = WAIT_MUTEX;
		holder = wait->futex[0] & FUTEX_TID_MASK;
	} else if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) {
		flag = 0;
	} else if (value == CONTENDED && (command == FUTEX_WAIT || mutex_owner(wait->futex))) {
		flag = WAIT_MUTEX;
		holder = mutex_owner(wait->futex);
	} else if (value & FUTEX_WAITERS && mutex_owner(wait->futex) &&
		   mutex_owner(wait->futex) == (value & FUTEX_TID_MASK)) {
		flag = WAIT_MUTEX; /* A robust one. */
		holder = value & FUTEX_TID_MASK;
	} else if (!(operation & FUTEX_PRIVATE_FLAG) && value > 0 && value < THREAD_ID_LIMIT) {
		flag = WAIT_JOIN;
		holder = value;
	}
	event->leave.flags |= flag;
	event->leave.holder = holder ? outer_tid(ebpf, event->pid, holder) : 0;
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
	if (has_timeout(event->call, wait->args))
		event->leave.flags |= WAIT_TIMED;
	if (ebpf->config.calls && syscall_traits(event->call) & CALL_FUTEX)
		futex_decode(ebpf, wait, event);
}
