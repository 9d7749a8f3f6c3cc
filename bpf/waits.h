/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The scheduler's side: when a thread leaves its CPU and for what, who wakes it, and when it runs again. */
#pragma once

#include "objects.h"
#include "python.h"

/* Fills in what a thread that is off its CPU, or leaving it, waits for. */
INLINE void describe_wait(struct draft *draft, struct task_struct *typed, __u64 task, __u32 state)
{
	struct probe_wait *wait = &draft->record.leave.wait;
	read_user_regs(&draft->user, typed);
	call_arguments(&draft->user, wait->args);
	wait->state = state;
	wait->in_iowait = BPF_CORE_READ_BITFIELD_PROBED((struct task_struct *)task, in_iowait);
	if (!(KERNEL(task_struct, task, flags) & PF_KTHREAD))
		draft->record.call =
			call_number(draft->user.call, KERNEL(task_struct, task, thread_info.status));
	if (state && with_calls)
		describe_call(draft, task, false);
}

INLINE void note_wait(struct draft *draft, struct thread *thread, __u64 task)
{
	struct probe_wait *wait = &draft->record.leave.wait;
	const struct probe_object *object = &draft->record.object;
	__u32 traits = traits_of(draft->record.call);
	thread->waited = draft->record.call >= 0;
	thread->waits_on_socket = traits & CALL_MULTIPLEXES ||
				  (object->form != FORM_NONE && (object->mode & MODE_TYPE) == MODE_SOCKET);
	if (traits & CALL_EPOLL) {
		__u64 file = file_of(task, wait->args[0]);
		thread->epoll = KERNEL_POINTER(file, file, private_data);
	}
}

/* A wait outside any call is for a page, and its object is the file that is mapped there. */
INLINE void describe_fault(struct draft *draft, const struct thread *thread, __u64 task)
{
	draft->walk.mm = KERNEL_POINTER(task_struct, task, mm);
	if (find_region(&draft->walk, thread->fault_address)) {
		describe_file(&draft->description, draft->walk.region.opened, -1);
		draft_add_object(draft);
	}
}

INLINE void leave(void *context, struct draft *draft, struct thread *thread, __u64 task, __u32 state)
{
	struct probe_wait *wait = &draft->record.leave.wait;
	describe_wait(draft, bpf_get_current_task_btf(), task, state);
	if (state && with_calls) {
		note_wait(draft, thread, task);
		if (traits_of(draft->record.call) & CALL_FUTEX)
			bpf_probe_read_user(wait->futex, sizeof wait->futex, (void *)wait->args[0]);
		else if (draft->record.call < 0 && wait->in_iowait)
			describe_fault(draft, thread, task);
	}
	if (!state)
		thread->woken_at = 0;
	/* The kernel's frames cost as much as all the rest. Where the call and its object are known, they add
	 * nothing to an ordinary sleep. */
	if (!with_calls || (state && (state & 0xff) != TASK_INTERRUPTIBLE))
		draft_count_kernel_frames(draft, bpf_get_stack(context, draft_kernel_frames(draft),
							       PROBE_KERNEL_FRAMES * 8, 0));
	add_user_stack(draft, task);
	add_python_stack(draft, thread, task);
}

/* Of the unwatched tasks that a CPU has run since its last watched one, the one that ran longest. The very
 * last of them is often a kernel thread that took a few microseconds. */
struct rivalry {
	__u64 switched, longest;
	struct probe_party rival;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct rivalry);
} rivalries SEC(".maps");

INLINE const struct probe_party *note_rival(__u64 previous, bool was_watched, __u64 now)
{
	struct rivalry *rivalry = bpf_map_lookup_elem(&rivalries, &(__u32){ 0 });
	if (!rivalry)
		return NULL;
	bool starts_afresh = was_watched || bpf_get_current_pid_tgid() == 0;
	__u64 length = starts_afresh ? 0 : now - rivalry->switched;
	if (starts_afresh || length > rivalry->longest) {
		describe_party(&rivalry->rival, previous);
		rivalry->longest = length;
	}
	rivalry->switched = now;
	return &rivalry->rival;
}

INLINE void enter(struct draft *draft, struct thread *thread, const struct probe_party *previous)
{
	struct probe_record *record = &draft->record;
	record->enter.queued =
		thread->woken_at && record->time > thread->woken_at ? record->time - thread->woken_at : 0;
	record->enter.waker = thread->woken_at ? thread->waker : (struct probe_party){ 0 };
	record->enter.previous = *previous;
	if (with_calls && thread->epoll) {
		describe_epoll_ready(&draft->description, thread->epoll);
		draft_add_object(draft);
	}
	thread->woken_at = thread->epoll = thread->waits_on_socket = 0;
}

SEC("raw_tp/sched_switch")
int on_switch(struct bpf_raw_tracepoint_args *context)
{
	__u64 previous = context->args[1], next = context->args[2];
	__u32 state = context->args[0] & 1 ? 0 : context->args[3]; /* The first says that it was preempted. */
	struct thread *leaving = watched(previous), *entering = watched(next);
	__u64 now = bpf_ktime_get_ns();
	const struct probe_party *rival = note_rival(previous, leaving, now);
	if (!leaving) {
		OPAQUE(entering); /* Or both are tested with one OR, which the verifier forbids on pointers.
				   */
		if (!entering)
			return 0;
	}
	struct draft *draft = draft_for(SLOT_SWITCH);
	if (!draft)
		return 0;
	OPAQUE(rival);
	if (!rival)
		return 0;

	if (leaving) {
		draft_begin(draft, state & TASK_DEAD ? PROBE_EXIT : PROBE_LEAVE, now, previous, leaving);
		if (state & TASK_DEAD) {
			draft->record.result = KERNEL(task_struct, previous, exit_code);
		} else {
			describe_party(&draft->record.leave.next, next);
			leave(context, draft, leaving, previous, state);
		}
		draft_send(draft);
	}
	if (entering) {
		draft_begin(draft, PROBE_ENTER, now, next, entering);
		enter(draft, entering, rival);
		draft_send(draft);
	}
	TALLY(probe_time, bpf_ktime_get_ns() - now);
	return 0;
}

/* Whether the current task caused this wake-up, and was not merely interrupted by what did.
 * An interrupt that came in the kernel runs on a stack of its own, and one that came in user space shows as
 * no system call. A packet over loopback is delivered on the interrupt stack too, but inside the sender's
 * call. */
INLINE bool woken_by_current(void *context, const struct thread *sleeper)
{
	struct task_struct *current = bpf_get_current_task_btf();
	__u64 task = bpf_get_current_task();
	__u64 first_argument;
	__s32 call = current_call(&first_argument);

	if (as_number(context) - KERNEL_POINTER(task_struct, task, stack) < KERNEL_STACK_BYTES_MAX)
		return call >= 0 || current->flags & (PF_KTHREAD | PF_EXITING);
	if (!sleeper->waits_on_socket || current->flags & PF_KTHREAD)
		return false;
	return current->flags & PF_EXITING || traits_of(call) & (CALL_MOVES_DATA | CALL_SIGNALS_PEER);
}

SEC("raw_tp/page_fault_user")
int on_fault(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = bpf_get_current_task();
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	if (thread)
		thread->fault_address = context->args[0];
	return 0;
}

SEC("raw_tp/sched_waking")
int on_waking(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	if (!thread)
		return 0;
	thread->woken_at = bpf_ktime_get_ns();
	if (task != bpf_get_current_task() && woken_by_current(context, thread))
		describe_party(&thread->waker, bpf_get_current_task());
	else
		thread->waker = (struct probe_party){ 0 };
	return 0;
}
