/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a script's programs cannot well do in generated code. None of these is loaded by itself: libbpf fits
 * it to the kernel, and sonde appends the result to each program that calls it. */
#include "abi/script.h"
#include "x86.h"

enum {
	NAME_BYTES = PROBE_NAME_BYTES
};

struct thread {
	__u32 pid, tid;
};

INLINE void thread_begin(struct thread *thread, __u64 task)
{
	(void)thread;
	(void)task;
}

#include "identity.h"
#include "stacks.h"

char licence[] SEC("license") = "Dual MIT/GPL";

/* The ids of the stacks that sonde has been sent. One that does not fit is only sent again. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u64);
	__type(value, __u8);
} sent SEC(".maps");

/* Any probe may interrupt or preempt any other, so a slot belongs to whoever takes it first. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SLOT_QUERY);
	__type(key, __u32);
	__type(value, __u64);
} slots_taken SEC(".maps");

__u64 unfinished_stacks;

GLOBAL int take_slot(void)
{
#pragma unroll
	for (__u32 slot = 0; slot < SLOT_QUERY; slot++) {
		__u64 *taken = bpf_map_lookup_elem(&slots_taken, &(__u32){ slot });
		if (taken && !__sync_lock_test_and_set(taken, 1))
			return (int)slot;
	}
	TALLY(lost[PROBE_SAMPLE], 1);
	return -1;
}

INLINE struct draft *begin_stack(struct routine_call *call)
{
	int slot = take_slot();
	struct draft *draft = slot < 0 ? NULL : draft_for(slot);
	call->value = STACK_LOST;
	if (draft)
		draft_begin(draft, PROBE_SAMPLE, 0, bpf_get_current_task(), &(struct thread){ 0 });
	return draft;
}

INLINE __u64 stir(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static long hash_turn(__u32 turn, struct draft **draft)
{
	__u64 at = turn;
	OPAQUE(at);
	if (at < TAIL_WORDS)
		(*draft)->record.sample.period = stir((*draft)->record.sample.period, (*draft)->tail[at]);
	return 0;
}

/* Gives the stack an id, which travels as the record's period, and sends it if it is new. Addresses in user
 * space mean something only together with their process. */
GLOBAL int finish_stack(struct draft *draft, struct routine_call *call)
{
	if (!draft)
		return 0;
	if (!call)
		return 0;
	struct probe_record *record = &draft->record;
	__u64 task = bpf_get_current_task(), mm = KERNEL_POINTER(task_struct, task, mm);
	record->sample.period = record->outcome;
	if (!record->kernel_count)
		record->sample.period +=
			stir(stir(bpf_get_current_pid_tgid() >> 32, mm), KERNEL(mm_struct, mm, start_stack));
	if (record->outcome == UNWIND_MORE)
		record->sample.period =
			stir(record->sample.period, __sync_fetch_and_add(&unfinished_stacks, 1));
	struct draft *context = draft;
	bpf_loop(draft->tail_count, hash_turn, &context, 0);
	__u64 id = record->sample.period |= 1ULL << 63;

	if (!draft->tail_count && record->outcome == UNWIND_WHOLE) {
		call->value = STACK_NONE;
	} else if (bpf_map_lookup_elem(&sent, &id)) {
		call->value = id;
	} else {
		record->time = bpf_ktime_get_ns();
		record->pid = record->tid = visible_process_id(task);
		if (bpf_ringbuf_output(&ring, draft, draft_size(draft), wake_flag(!record->kernel_count)) ==
		    0) {
			bpf_map_update_elem(&sent, &id, &(__u8){ 0 }, BPF_ANY);
			call->value = id;
		} else {
			TALLY(lost[PROBE_SAMPLE], 1);
		}
	}
	__u64 *taken = bpf_map_lookup_elem(&slots_taken, &(__u32){ record->slot });
	if (taken)
		*taken = 0;
	return 0;
}

/* Takes the number of frames that are wanted, or 0 for all. */
SEC("routine")
int user_stack(struct routine_call *call)
{
	if (!call)
		return 0;
	__u64 wanted = call->value;
	struct draft *draft = begin_stack(call);
	if (!draft)
		return 0;
	read_user_regs(&draft->user, bpf_get_current_task_btf());
	add_user_stack(draft, bpf_get_current_task());
	if (wanted && draft->tail_count >= wanted) {
		draft->tail_count = draft->record.user_count = wanted;
		draft->record.outcome = UNWIND_WHOLE;
	}
	return finish_stack(draft, call);
}

/* Takes an address, and makes it a stack of one frame. */
SEC("routine")
int user_symbol(struct routine_call *call)
{
	if (!call)
		return 0;
	__u64 address = call->value;
	struct draft *draft = begin_stack(call);
	if (!draft)
		return 0;
	draft->tail[0] = address;
	draft->tail_count = draft->record.user_count = 1;
	return finish_stack(draft, call);
}

SEC("routine")
int kernel_stack(struct routine_frames *stack)
{
	if (!stack)
		return 0;
	__u64 size = stack->call.value;
	struct draft *draft = begin_stack(&stack->call);
	if (!draft)
		return 0;
	OPAQUE(size);
	if (size <= sizeof stack->frames && bpf_probe_read_kernel(draft->tail, size, stack->frames) == 0)
		draft_count_kernel_frames(draft, (long)size);
	return finish_stack(draft, &stack->call);
}

/* A task outside sonde's pid namespace gets zeros. */
SEC("routine")
int task_ids(struct routine_call *call)
{
	if (!call)
		return 0;
	__u64 pid = visible_process_id(call->value), tid = visible_id(call->value);
	call->value = (__u32)tid == PROBE_FOREIGN ? 0 : pid << 32 | (__u32)tid;
	return 0;
}
