/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the tracer keeps for each thread. */
#pragma once

#include "abi/trace.h"
#include "x86.h"

enum {
	NAME_BYTES = COPY_PATH_MAX
};

enum phase {
	PHASE_UNKNOWN, /* Nothing has been seen of the thread yet. */
	PHASE_OUTSIDE, /* Of any call. */
	PHASE_ENTERED, /* The entry has been reported. */
	PHASE_TIMED,   /* It has only been noted, for the totals. */
	PHASE_SKIPPED, /* In a call whose exit is not wanted. */
};

struct known_fd {
	__u64 signature, until;
};

struct thread {
	__u32 pid, tid;
	__u16 phase;
	__u16 unread; /* Some of the entry's memory could not be read. */
	__s32 call;
	__u64 entered;
	__u64 args[6];
	__u64 lost;                           /* Records, since the last loss was reported. */
	__u64 comm[PROBE_COMM_BYTES / 8];     /* As last reported. */
	struct known_fd fds[TRACE_KNOWN_FDS]; /* Likewise. */
	__u64 mapping;                        /* The signature of the latest fault's. */
};

INLINE void thread_begin(struct thread *thread, __u64 task)
{
	(void)task;
	thread->phase = PHASE_UNKNOWN;
}
