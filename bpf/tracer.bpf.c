/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel side of `trace`. It only reads: nothing here changes a process or the machine. */
#include "traced.h"

#include "lives.h"
#include "stacks.h"

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	FINE_NANOSECONDS_MAX = 1 << 16
};

/* For the 64-bit entry, then for the 32-bit one. */
struct trace_rule rules[2 * CALL_NUMBERS];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, TRACE_TOTALS_MAX);
	__type(key, struct trace_total_key);
	__type(value, struct trace_total);
} totals SEC(".maps");

INLINE const struct trace_rule *rule_of(__s32 call)
{
	__u64 index = (__u16)call < CALL_NUMBERS ? (__u16)call : CALL_NUMBERS - 1;
	index += call & PROBE_COMPAT_CALL ? CALL_NUMBERS : 0;
	OPAQUE(index);
	return &rules[index & (2 * CALL_NUMBERS - 1)];
}

INLINE bool is_error(__s64 result)
{
	return result < 0 && result > -4096;
}

/* Notes the current call from the saved registers. Returns whether it is traced. */
INLINE bool note_call(struct thread *thread)
{
	const struct user_regs *regs = current_regs();
	thread->call = call_number((__u16)regs->call, bpf_get_current_task_btf()->thread_info.status);
	if (!rule_of(thread->call)->traced)
		return false;
	any_call_arguments(regs, thread->call, thread->args);
	return true;
}

INLINE void send_stack(const struct thread *thread, enum probe_slot slot)
{
	struct draft *draft = draft_for(slot);
	if (!draft)
		return;
	__u64 task = bpf_get_current_task();
	draft_begin(draft, PROBE_CALL, 0, task, thread);
	read_user_regs(&draft->user, bpf_get_current_task_btf());
	add_user_stack(draft, task);
	draft_send(draft);
}

INLINE bool send_entry(struct copier *copier, struct thread *thread, enum trace_flag flag, enum detail detail)
{
	struct copy_host *host = &copier->host;
	pieces_begin(host, thread, thread->entered);
	host->head.flags |= flag;
	if (detail != DETAIL_COUNTS)
		run_plan(copier, thread, rule_of(thread->call), AT_ENTRY);
	thread->unread = host->head.flags & TRACE_UNREAD;
	__builtin_memcpy(RECORD_OF(host, trace_enter)->args, thread->args, sizeof thread->args);
	return PIECES_SEND(host, TRACE_ENTER, trace_enter);
}

/* A started command is traced from its first exec on. */
GLOBAL int adopt_if_awaited(void)
{
	__u64 task = bpf_get_current_task();
	if (!(traits_of((__s32)current_regs()->call) & CALL_EXECS) || visible_id(task) != awaited_pid)
		return false;
	awaited_pid = 0;
	watch(task);
	const struct thread *thread = traced(task);
	if (!thread)
		return false;
	struct trace_note note;
	describe_start(&note, task, thread);
	note_send(&note);
	return true;
}

INLINE int at_entry(enum detail detail)
{
	if (awaited_pid)
		adopt_if_awaited();
	struct thread *thread = current_thread();
	if (!thread)
		return 0;
	thread->phase = PHASE_SKIPPED;
	if (!note_call(thread))
		return 0;
	if (detail == DETAIL_COUNTS) {
		thread->phase = PHASE_TIMED;
		thread->entered = bpf_ktime_get_ns();
		return 0;
	}
	struct copier *copier = desk_for(DESK_ENTER);
	if (copier && admit(thread)) {
		if (detail == DETAIL_CODE && with_stacks)
			send_stack(thread, SLOT_CALL);
		thread->entered = bpf_ktime_get_ns();
		if (send_entry(copier, thread, 0, detail)) {
			thread->phase = PHASE_ENTERED;
			return 0;
		}
	}
	count_loss(thread);
	return 0;
}

/* Each total belongs to one thread, so nothing here needs to be atomic. */
GLOBAL int add_to_total(const struct thread *thread, __u64 time, __s64 result)
{
	if (!thread)
		return false;
	struct trace_total_key key = { thread->tid, thread->call };
	struct trace_total *total = bpf_map_lookup_elem(&totals, &key);
	if (!total) {
		struct trace_total empty = { .shortest = -1, .pid = thread->pid };
		bpf_get_current_comm(empty.comm, sizeof empty.comm);
		bpf_map_update_elem(&totals, &key, &empty, BPF_NOEXIST);
		total = bpf_map_lookup_elem(&totals, &key);
	}
	if (!total)
		return false;
	total->count++;
	total->errors += is_error(result);
	total->time += time;
	if (time < total->shortest)
		total->shortest = time;
	if (time > total->longest)
		total->longest = time;
	if (time < FINE_NANOSECONDS_MAX)
		total->fine_squares += time * time;
	else
		total->coarse_squares += time / 1000 * (time / 1000);
	return true;
}

/* The call has made the kernel bring in the pages that were absent at its entry. */
INLINE bool send_retry(struct copier *copier, struct thread *thread, __u64 now)
{
	pieces_begin(&copier->host, thread, now);
	run_plan(copier, thread, rule_of(thread->call), AT_ENTRY);
	return PIECES_SEND(&copier->host, TRACE_RETRY, trace_exit);
}

INLINE bool send_exit(struct copier *copier, struct thread *thread, __u64 now, __s64 result,
		      enum detail detail)
{
	struct copy_host *host = &copier->host;
	pieces_begin(host, thread, now);
	if (bpf_get_current_task_btf()->pending.signal.sig[0] & 1 << (SIGKILL - 1))
		host->head.flags |= TRACE_KILLED;
	copier->result = result;
	if (detail != DETAIL_COUNTS)
		run_plan(copier, thread, rule_of(thread->call), is_error(result) ? AT_FAILURE : AT_SUCCESS);
	RECORD_OF(host, trace_exit)->result = result;
	return PIECES_SEND(host, TRACE_EXIT, trace_exit);
}

/* No entry was seen if the call began before tracing did, or if a seccomp filter refused it. */
INLINE void finish_call(struct thread *thread, enum phase phase, __s64 result, enum detail detail)
{
	__u64 now = bpf_ktime_get_ns();
	if (phase != PHASE_ENTERED && phase != PHASE_TIMED) {
		if (!note_call(thread))
			return;
		thread->entered = now;
	}
	if (thread->call & PROBE_COMPAT_CALL)
		result = is_error((__s32)result) ? (__s64)(__s32)result : (__s64)(__u32)result;
	if (detail == DETAIL_COUNTS && phase != PHASE_UNKNOWN &&
	    add_to_total(thread, now - thread->entered, result))
		return;

	struct copier *copier = desk_for(DESK_EXIT);
	if (!copier)
		return;
	bool sent = admit(thread);
	if (sent && phase != PHASE_ENTERED)
		sent = send_entry(copier, thread, phase == PHASE_UNKNOWN ? TRACE_FOUND : 0, detail);
	if (detail != DETAIL_COUNTS && sent && thread->unread)
		sent = send_retry(copier, thread, now);
	if (!sent || !send_exit(copier, thread, now, result, detail))
		count_loss(thread);
}

INLINE void follow_effects(struct thread *thread, __s64 result, enum detail detail)
{
	__u32 traits = traits_of(thread->call);
	if (copy_options.fd_detail && traits & CALL_ALTERS_FILES)
		path_epoch++;
	if (detail == DETAIL_CODE && traits & CALL_MEMORY && result >= 0) {
		struct copier *copier = desk_for(DESK_EXIT);
		if (copier)
			send_code_at(&copier->host, thread, SLOT_RETURN,
				     result ? result : current_regs()->di);
	}
}

INLINE int at_exit(const struct bpf_raw_tracepoint_args *context, enum detail detail)
{
	struct thread *thread = current_thread();
	if (!thread)
		return 0;
	enum phase phase = thread->phase;
	__s64 result = (__s64)context->args[1];
	thread->phase = PHASE_OUTSIDE;
	if (phase != PHASE_SKIPPED)
		finish_call(thread, phase, result, detail);
	thread->unread = false;
	follow_effects(thread, result, detail);
	return 0;
}

/* The question mark leaves a program unloaded unless the loader asks for it. */
#define PROGRAMS(name, detail)                                                                     \
	SEC("?raw_tp/sys_enter") int name##_entry(void)                                            \
	{                                                                                          \
		return at_entry(detail);                                                           \
	}                                                                                          \
	SEC("?raw_tp/sys_exit") int name##_exit(struct bpf_raw_tracepoint_args *context)           \
	{                                                                                          \
		return at_exit(context, detail);                                                   \
	}                                                                                          \
	SEC("?raw_tp/sched_process_exec") int name##_exec(struct bpf_raw_tracepoint_args *context) \
	{                                                                                          \
		return at_exec(context, detail);                                                   \
	}

PROGRAMS(counts, DETAIL_COUNTS)
PROGRAMS(calls, DETAIL_CALLS)
PROGRAMS(code, DETAIL_CODE)
