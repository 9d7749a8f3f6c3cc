/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The settings, the watched threads, and the way out to user space. The including file first defines
 * `struct thread`, thread_begin and NAME_BYTES, as profiled.h does. */
#pragma once

#include "abi/calls.h"
#include "abi/probe.h"
#include "ids.h"
#include "x86.h"

/* Fixed before loading, so the verifier drops what a run does not use. */
const volatile bool whole_machine, with_switches, with_calls;
const volatile __u32 call_traits[CALL_NUMBERS];

/* The started command, which is watched from its first exec on. */
__u32 awaited_pid;
/* Set here when the reader has been woken, and cleared by the reader. */
__u32 reader_woken;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PROBE_THREADS_MAX);
	__type(key, __u64); /* The task's address, which unlike its id survives exec. */
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PROBE_RING_BYTES);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct probe_tally);
} tallies SEC(".maps");

#define TALLY(member, amount)                                                             \
	do {                                                                              \
		struct probe_tally *tally = bpf_map_lookup_elem(&tallies, &(__u32){ 0 }); \
		if (tally)                                                                \
			__sync_fetch_and_add(&tally->member, amount);                     \
	} while (0)

/* Waking the reader costs several times as much as a record, so it polls unless there is a reason. */
INLINE __u64 wake_flag(bool urgent)
{
	if (reader_woken || (!urgent && bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < PROBE_RING_BYTES / 8))
		return BPF_RB_NO_WAKEUP;
	reader_woken = 1;
	return BPF_RB_FORCE_WAKEUP;
}

INLINE __u32 traits_of(__s32 call)
{
	__u64 number = (__u32)call;
	OPAQUE(number);
	return number < CALL_NUMBERS ? call_traits[number] : 0;
}

INLINE __u32 innermost_id(__u64 task)
{
	__u64 pid = KERNEL_POINTER(task_struct, task, thread_pid);
	__u64 upid = upid_at(pid, KERNEL(pid, pid, level));
	return KERNEL(upid, upid, nr);
}

INLINE bool is_idle(__u64 task)
{
	return KERNEL(task_struct, task, pid) == 0;
}

GLOBAL int watch(__u64 task)
{
	struct thread thread = { .pid = visible_process_id(task), .tid = visible_id(task) };
	thread_begin(&thread, task);
	if (thread.tid != PROBE_FOREIGN && bpf_map_update_elem(&threads, &task, &thread, BPF_ANY) != 0)
		TALLY(lost_threads, 1);
	return 0;
}

INLINE struct thread *watched(__u64 task)
{
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	if (thread || !whole_machine || is_idle(task))
		return thread;
	watch(task);
	return bpf_map_lookup_elem(&threads, &task);
}

SEC("raw_tp/sched_process_free")
int on_free(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	bpf_map_delete_elem(&threads, &task);
	return 0;
}

GLOBAL int describe_party(struct probe_party *party, __u64 task)
{
	if (!party)
		return 0;
	*party = (struct probe_party){ 0 };
	if (is_idle(task))
		return 0;
	const struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	party->watched = thread != NULL;
	party->pid = thread ? thread->pid : visible_process_id(task);
	party->tid = thread ? thread->tid : visible_id(task);
	bpf_core_read(party->comm, sizeof party->comm, &((struct task_struct *)task)->comm);
	return 0;
}

INLINE void read_user_regs(struct user_regs *regs, struct task_struct *task)
{
	bpf_probe_read_kernel(regs, sizeof *regs, (void *)bpf_task_pt_regs(task));
}

/* The verifier forgets that a value is a pointer once it has been through memory that it does not follow. */
INLINE __u64 as_number(const void *pointer)
{
	const void *volatile spilled = pointer;
	return kernel_word((__u64)&spilled);
}
