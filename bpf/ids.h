/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The ids of tasks, as sonde sees them. */
#pragma once

#include "abi/probe.h"
#include "kernel.h"

/* sonde's pid namespace, in which all ids are given. */
__u64 own_namespace;
__u32 own_level;

INLINE __u64 upid_at(__u64 pid, __u64 level)
{
	return pid + OFFSET(pid, numbers) + level * bpf_core_type_size(struct upid);
}

GLOBAL __u32 visible_id(__u64 task)
{
	__u64 pid = KERNEL_POINTER(task_struct, task, thread_pid), upid = upid_at(pid, own_level);
	if (KERNEL(pid, pid, level) < own_level || KERNEL_POINTER(upid, upid, ns) != own_namespace)
		return PROBE_FOREIGN;
	return KERNEL(upid, upid, nr);
}

INLINE __u32 visible_process_id(__u64 task)
{
	return visible_id(KERNEL_POINTER(task_struct, task, group_leader));
}

/* Run in sonde's own context. */
INLINE void note_own_namespace(void)
{
	__u64 task = bpf_get_current_task(), pid = KERNEL_POINTER(task_struct, task, thread_pid);
	own_level = KERNEL(pid, pid, level);
	__u64 upid = upid_at(pid, own_level);
	own_namespace = KERNEL_POINTER(upid, upid, ns);
}
