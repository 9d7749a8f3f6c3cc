/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the profiler keeps for each thread. */
#pragma once

#include "x86.h"

enum {
	NAME_BYTES = PROBE_NAME_BYTES /* The longest name of an object. */
};

struct thread {
	__u32 pid, tid;
	__u32 calls;         /* Since the last sample. */
	__u32 faults;        /* The task's total at the last sample. */
	__u64 fault_address; /* Of its latest page fault. */
	__u64 woken_at;
	struct probe_party waker;
	__u8 sampled, waited; /* Either makes the next call that returns report itself. */
	__u8 waits_on_socket; /* Or might, in poll and its kin. */
	__u64 epoll;          /* The eventpoll that it waits on. */
	/* The Python interpreter that it was last seen in, in which address space, and its state there. */
	struct probe_interpreter interpreter;
	__u64 interpreter_mm, python_state;
};

INLINE __u32 faults_of(__u64 task)
{
	return KERNEL(task_struct, task, min_flt) + KERNEL(task_struct, task, maj_flt);
}

INLINE void thread_begin(struct thread *thread, __u64 task)
{
	thread->faults = faults_of(task);
}
