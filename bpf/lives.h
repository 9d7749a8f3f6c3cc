/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What happens to a traced thread besides its calls: its start, exec, signals, stops and its end. */
#pragma once

#include "identity.h"
#include "mappings.h"

enum {
	CLONE_THREAD = 0x10000,
	SIGKILL = 9,
	SI_KERNEL = 0x80,
	SEND_SIG_PRIV = 1,
	SIGNAL_QUEUED = 0,
	SIGNAL_IGNORED = 1,
	SIGNAL_GROUP_EXIT = 4,
	TASK_STOPPED = 4,
};

INLINE void describe_start(struct trace_note *note, __u64 task, const struct thread *thread)
{
	note_begin(note, TRACE_TASK, task, thread);
	note->head.flags = TRACE_FOUND;
	note->parent.pid = visible_process_id(KERNEL_POINTER(task_struct, task, real_parent));
}

INLINE __u32 stop_signal(__u64 task)
{
	return KERNEL(task_struct, task, jobctl) & 0xffff;
}

/* Traces the wanted threads, and describes every traced one. */
SEC("iter/task")
int census(struct bpf_iter__task *context)
{
	struct task_struct *typed = context->task;
	struct draft *draft = draft_for(SLOT_QUERY);
	if (!typed || !draft)
		return 0;
	__u64 task = as_number(typed), id = one_thread ? visible_id(task) : visible_process_id(task);
	if (KERNEL(task_struct, task, flags) & PF_EXITING)
		return 0;
	if (!traced(task) && bpf_map_lookup_elem(&wanted, &id))
		watch(task);
	const struct thread *thread = traced(task);
	if (!thread)
		return 0;

	struct trace_census *found = (struct trace_census *)draft->tail;
	__u32 state = KERNEL(task_struct, task, __state);
	describe_start(&found->note, task, thread);
	found->note.number = state & TASK_STOPPED ? stop_signal(task) : 0;
	read_user_regs(&draft->user, typed);
	first_frame(&draft->user, &found->regs);
	found->thread_block = thread_block(task);
	found->call = call_number(draft->user.call, KERNEL(task_struct, task, thread_info.status));
	any_call_arguments(&draft->user, (__s32)found->call, found->args);
	if (!state || !call_in_progress(&draft->user) || thread->phase != PHASE_UNKNOWN)
		found->call = -1;
	bpf_seq_write(context->meta->seq, found, sizeof *found);
	return 0;
}

SEC("raw_tp/task_newtask")
int on_new_task(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	const struct thread *parent = traced(bpf_get_current_task());
	if (!parent || !(follow || whole_machine || (!one_thread && context->args[1] & CLONE_THREAD)))
		return 0;
	watch(task);
	struct thread *thread = traced(task);
	if (!thread)
		return 0;
	thread->phase = PHASE_SKIPPED; /* It is about to return from its parent's call. */
	struct trace_note note;
	note_begin(&note, TRACE_TASK, task, thread);
	note.parent.pid = parent->pid;
	note.parent.tid = parent->tid;
	note_send(&note);
	return 0;
}

/* The old memory is gone, but the new stack has the arguments, then the environment, then the file's name. */
INLINE void send_image(struct copy_host *host, struct thread *thread, __u64 mm, __u32 argument_count)
{
	__u64 start = KERNEL(mm_struct, mm, arg_start), end = KERNEL(mm_struct, mm, env_end);
	if (end - start > COPY_BYTES_MAX)
		return;
	pieces_begin(host, thread, bpf_ktime_get_ns());
	copy_memory(host, start, end - start);
	copy_string(host, end, COPY_PATH_MAX);
	RECORD_OF(host, trace_exit)->result = argument_count;
	if (!PIECES_SEND(host, TRACE_IMAGE, trace_exit))
		count_loss(thread);
}

INLINE int at_exec(const struct bpf_raw_tracepoint_args *context, enum detail detail)
{
	__u64 task = context->args[0], mm = KERNEL_POINTER(task_struct, task, mm);
	struct thread *thread = traced(task);
	struct copier *copier = desk_for(DESK_EXEC);
	if (!thread || !copier)
		return 0;
	if (detail != DETAIL_COUNTS && thread->unread)
		send_image(&copier->host, thread, mm, KERNEL(linux_binprm, context->args[2], argc));
	__u32 old_tid = thread->tid;
	thread->tid = thread->pid;
	thread->unread = thread->mapping = 0;

	struct trace_note note;
	note_begin(&note, TRACE_EXEC, task, thread);
	note.number = old_tid;
	note_send(&note);
	if (detail == DETAIL_CODE) {
		send_code_at(&copier->host, thread, SLOT_TASK, KERNEL(mm_struct, mm, start_code));
		send_code_at(&copier->host, thread, SLOT_TASK, current_regs()->ip);
		send_code_at(&copier->host, thread, SLOT_TASK, KERNEL_POINTER(mm_struct, mm, context.vdso));
	}
	return 0;
}

/* The wait status with which all of the task's process is ending, or -1. */
INLINE __s32 group_status(__u64 task)
{
	__u64 group = KERNEL_POINTER(task_struct, task, signal);
	return KERNEL(signal_struct, group, flags) & SIGNAL_GROUP_EXIT
		       ? KERNEL(signal_struct, group, group_exit_code)
		       : -1;
}

SEC("raw_tp/sched_process_exit")
int on_end(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct thread *thread = traced(task);
	if (!thread)
		return 0;
	if (thread->lost)
		introduce(thread);
	__s32 status = group_status(task);
	struct trace_note note;
	note_begin(&note, TRACE_END, task, thread);
	note.number = status < 0 ? KERNEL(task_struct, task, exit_code) : status;
	note_send(&note);
	bpf_map_delete_elem(&threads, &task);
	return 0;
}

INLINE void send_signal(__u64 task, __u32 number, __u64 info, enum trace_flag flag)
{
	const struct thread *thread = traced(task);
	if (!thread)
		return;
	struct trace_note note;
	note_begin(&note, TRACE_SIGNAL, task, thread);
	note.head.flags = flag;
	note.number = number;
	/* In place of a siginfo the kernel may pass 0 for "from the current process", or 1 for "from itself".
	 */
	__u32 *words = (__u32 *)note.siginfo;
	if (info > SEND_SIG_PRIV) {
		bpf_probe_read_kernel(note.siginfo, sizeof note.siginfo, (void *)info);
	} else if (info == SEND_SIG_PRIV) {
		words[2] = SI_KERNEL;
	} else {
		__u32 sender = visible_process_id(bpf_get_current_task());
		words[4] = sender == PROBE_FOREIGN ? 0 : sender;
		words[5] = bpf_get_current_uid_gid();
	}
	words[0] = number;
	note_send(&note);
}

SEC("raw_tp/signal_deliver")
int on_delivery(struct bpf_raw_tracepoint_args *context)
{
	if ((__u32)context->args[0] != SIGKILL)
		send_signal(bpf_get_current_task(), context->args[0], context->args[1], 0);
	return 0;
}

/* Unless ptrace is in use, a signal that is ignored is dropped at once, and a fatal one becomes SIGKILL. */
SEC("raw_tp/signal_generate")
int on_signal(struct bpf_raw_tracepoint_args *context)
{
	__u64 info = context->args[1], task = context->args[2];
	__s32 number = (__s32)context->args[0], result = (__s32)context->args[4], status = group_status(task);
	bool ignored = result == SIGNAL_IGNORED && status < 0,
	     fatal = result == SIGNAL_QUEUED && status == number;
	if (number != SIGKILL && (ignored || fatal))
		send_signal(task, number, info, TRACE_SENT);
	return 0;
}

SEC("raw_tp/sched_switch")
int on_stop(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[1];
	if (context->args[0] & 1 || !(context->args[3] & TASK_STOPPED)) /* The first says it was preempted. */
		return 0;
	const struct thread *thread = traced(task);
	if (!thread)
		return 0;
	struct trace_note note;
	note_begin(&note, TRACE_STOP, task, thread);
	note.number = stop_signal(task);
	note_send(&note);
	return 0;
}
