/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Keeps the set of watched threads: those named at the start, and all that they create. */
#pragma once

#include "draft.h"

INLINE void send_task(struct draft *draft, __u64 task, const struct thread *thread, __u32 parent_pid,
		      __u32 parent_tid)
{
	draft_begin(draft, PROBE_TASK, bpf_ktime_get_ns(), task, thread);
	draft->record.task.parent_pid = parent_pid;
	draft->record.task.parent_tid = parent_tid;
	draft->record.task.inner_tid = innermost_id(task);
	draft->record.task.found = !parent_tid;
	draft_send(draft);
}

INLINE void send_bare(struct draft *draft, enum probe_kind kind, __u64 task, const struct thread *thread)
{
	draft_begin(draft, kind, bpf_ktime_get_ns(), task, thread);
	__builtin_memset(&draft->record.enter, 0, sizeof draft->record.enter);
	draft_send(draft);
}

INLINE void send_command(struct draft *draft, __u64 task, const struct thread *thread)
{
	_Static_assert(PROBE_COMMAND_BYTES <= sizeof draft->tail, "the arguments must fit");
	__u64 start = KERNEL(task_struct, task, mm, arg_start);
	__u64 size = KERNEL(task_struct, task, mm, arg_end) - start;
	OPAQUE(size);
	if (size > PROBE_COMMAND_BYTES)
		size = PROBE_COMMAND_BYTES;
	draft_begin(draft, PROBE_COMMAND, bpf_ktime_get_ns(), task, thread);
	if (bpf_probe_read_user(draft->tail, size, (void *)start) != 0)
		return;
	draft->record.result = (__s64)size;
	draft->tail_count = (size + 7) / 8;
	draft_send(draft);
}

/* Unlike sched_process_fork, this also fires for the threads that io_uring makes. */
SEC("raw_tp/task_newtask")
int on_new_task(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	const struct thread *parent = watched(bpf_get_current_task());
	if (!parent) {
		bpf_map_delete_elem(&threads, &task); /* In case the address's last owner was left behind. */
		return 0;
	}
	watch(task);
	const struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	struct draft *draft = draft_for(SLOT_TASK);
	if (thread && draft)
		send_task(draft, task, thread, parent->pid, parent->tid);
	return 0;
}

/* A thread other than the first has taken over the process's id, and goes on as its own child; or the awaited
 * command begins. */
INLINE void send_new_start(struct draft *draft, __u64 task, struct thread *thread, bool awaited)
{
	struct thread before = { .pid = thread->pid, .tid = awaited ? 0 : thread->tid };
	thread->tid = thread->pid;
	send_task(draft, task, thread, awaited ? 0 : before.pid, before.tid);
	if (!awaited)
		send_bare(draft, PROBE_EXIT, task, &before);
	if (with_switches)
		send_bare(draft, PROBE_ENTER, task, thread);
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	bool awaited = awaited_pid && visible_id(task) == awaited_pid;
	if (awaited) {
		awaited_pid = 0;
		watch(task);
	}
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	struct draft *draft = draft_for(SLOT_TASK);
	if (!thread || !draft)
		return 0;
	if (awaited || thread->tid != thread->pid)
		send_new_start(draft, task, thread, awaited);
	if (with_calls)
		send_command(draft, task, thread);
	return 0;
}

/* The OOM killer also marks a process that it finds ending anyway. */
INLINE void send_oom_kill(struct draft *draft, __u64 task, const struct thread *thread)
{
	enum {
		KILLED = 9
	};
	if (!KERNEL(task_struct, task, signal, oom_mm) || KERNEL(task_struct, task, exit_code) != KILLED)
		return;
	draft_begin(draft, PROBE_OOM_KILL, bpf_ktime_get_ns(), task, thread);
	draft->record.result = (__s64)KERNEL(task_struct, task, signal, maxrss);
	draft_send(draft);
}

/* With switches, the last one marks the end instead: a thread wakes its parent after this point. */
SEC("raw_tp/sched_process_exit")
int on_exit(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	const struct thread *thread = watched(task);
	struct draft *draft = draft_for(SLOT_TASK);
	if (!thread || !draft)
		return 0;
	if (with_calls)
		send_oom_kill(draft, task, thread);
	if (!with_switches)
		send_bare(draft, PROBE_EXIT, task, thread);
	return 0;
}
