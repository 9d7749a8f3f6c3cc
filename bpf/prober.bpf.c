/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Runs at the user's own probes: counts the hits of the watched processes, or sends each with its arguments.
 */
#include "abi/fetch.h"
#include "ids.h"
#include "x86.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile bool whole_machine, counting, by_thread, follow, multi_links;
const volatile __u32 own_pid;

bool enabled;
__u32 awaited_pid; /* The started command, which is watched from its first exec on. */
__u64 watched_pids[FETCH_PIDS_MAX / 64];
__u64 lost_hits, new_processes;

#define ARRAY(name, kind, value_type)                   \
	struct {                                        \
		__uint(type, kind);                     \
		__uint(key_size, sizeof(__u32));        \
		__uint(value_size, sizeof(value_type)); \
	} name SEC(".maps") // NOLINT: a declarator

ARRAY(steps, BPF_MAP_TYPE_ARRAY, struct fetch_step);
ARRAY(desks, BPF_MAP_TYPE_ARRAY, struct fetch_desk);
ARRAY(outputs, BPF_MAP_TYPE_PERF_EVENT_ARRAY, __u32);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct fetch_count_key);
	__type(value, __u64);
} counts SEC(".maps");

/* The ids of new watched processes. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 14);
} births SEC(".maps");

INLINE __u64 *word_of(__u32 pid)
{
	__u64 index = pid / 64;
	OPAQUE(index);
	return &watched_pids[index % (FETCH_PIDS_MAX / 64)];
}

INLINE void set_watched(__u32 pid, bool watched)
{
	if (watched)
		__sync_fetch_and_or(word_of(pid), 1ULL << pid % 64);
	else
		__sync_fetch_and_and(word_of(pid), ~(1ULL << pid % 64));
}

INLINE bool current_is_watched(void)
{
	__u32 pid = visible_process_id(bpf_get_current_task());
	return whole_machine ? pid != own_pid : pid != PROBE_FOREIGN && *word_of(pid) >> pid % 64 & 1;
}

SEC("raw_tp")
int identify(void *context)
{
	(void)context;
	note_own_namespace();
	return 0;
}

/* An id is also cleared here, when another process takes it, and so nothing needs to be done at an exit. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[1];
	__u32 pid = visible_id(task);
	if (pid == PROBE_FOREIGN || KERNEL_POINTER(task_struct, task, group_leader) != task)
		return 0;
	bool watched = follow && current_is_watched();
	set_watched(pid, watched);
	if (watched) {
		__sync_fetch_and_add(&new_processes, 1);
		bpf_ringbuf_output(&births, &pid, sizeof pid, 0);
	}
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u32 pid = visible_id(context->args[0]);
	if (awaited_pid && pid == awaited_pid) {
		awaited_pid = 0;
		set_watched(pid, true);
	}
	return 0;
}

/* The stack is four words that move along, since the verifier allows no variable index into its own stack. */
struct machine {
	__u64 regs, pc, returner;
	__u64 stack[FETCH_STACK_DEPTH];
	__u32 first_step, size;
	__u64 state; /* Of the field in the making. */
};

INLINE void push(struct machine *m, __u64 value)
{
	m->stack[3] = m->stack[2];
	m->stack[2] = m->stack[1];
	m->stack[1] = m->stack[0];
	m->stack[0] = value;
}

INLINE __u64 pop(struct machine *m)
{
	__u64 top = m->stack[0];
	m->stack[0] = m->stack[1];
	m->stack[1] = m->stack[2];
	m->stack[2] = m->stack[3];
	return top;
}

INLINE __u64 combine(enum fetch_op op, __u64 left, __u64 right)
{
	switch (op) {
	case FETCH_ADD:
		return left + right;
	case FETCH_SUBTRACT:
		return left - right;
	case FETCH_MULTIPLY:
		return left * right;
	case FETCH_AND:
		return left & right;
	case FETCH_OR:
		return left | right;
	case FETCH_XOR:
		return left ^ right;
	case FETCH_SHIFT_LEFT:
		return left << right % 64;
	case FETCH_SHIFT_RIGHT:
		return left >> right % 64;
	default:
		return (__s64)left >> right % 64;
	}
}

INLINE __u64 at_most(__u64 value, __u64 limit)
{
	OPAQUE(value);
	return value < limit ? value : limit;
}

INLINE long read_memory(const struct fetch_step *step, void *into, __u64 size, __u64 address)
{
	return step->in_user ? bpf_probe_read_user(into, size, (void *)address)
			     : bpf_probe_read_kernel(into, size, (void *)address);
}

GLOBAL int compute(struct machine *m, const struct fetch_step *step)
{
	if (!m || !step)
		return 0;
	__u64 value = 0;
	switch (step->op) {
	case FETCH_CONSTANT:
		value = step->operand;
		break;
	case FETCH_REGISTER:
		value = kernel_word(m->regs + step->operand);
		break;
	case FETCH_PC:
		value = m->pc;
		break;
	case FETCH_RETURNER:
		value = m->returner;
		break;
	case FETCH_DUPLICATE:
		value = m->stack[0];
		break;
	case FETCH_LOAD:
		if (read_memory(step, &value, at_most(step->size, sizeof value), pop(m)))
			m->state = VALUE_FAULT;
		break;
	case FETCH_SWAP:
		value = m->stack[1];
		m->stack[1] = m->stack[0];
		m->stack[0] = value;
		return 0;
	case FETCH_BEGIN:
		m->size = step->operand;
		return 0;
	default:
		value = pop(m);
		value = combine(step->op, pop(m), value);
	}
	push(m, value);
	return 0;
}

/* Returns the field's 32 bits: where the string is in the record, and its size. */
INLINE __u64 put_string(struct machine *m, const struct fetch_step *step, struct fetch_desk *desk)
{
	__u64 at = at_most(m->size, FETCH_RECORD_BYTES), address = m->stack[0];
	__u64 room = at < FETCH_RECORD_BYTES ? at_most(step->size, FETCH_ITEM_BYTES) : 1;
	long size = (long)room;
	if (step->op == FETCH_PUT_COMM) {
		bpf_get_current_comm(desk->record + at, PROBE_COMM_BYTES);
	} else {
		size = step->in_user ? bpf_probe_read_user_str(desk->record + at, room, (void *)address)
				     : bpf_probe_read_kernel_str(desk->record + at, room, (void *)address);
		__u8 last = 0;
		if (size == (long)room)
			read_memory(step, &last, 1, address + room - 1);
		if (!m->state)
			m->state = size <= 0 ? VALUE_FAULT : last ? VALUE_CUT : VALUE_READ;
	}
	size = size < 0 ? 0 : size;
	m->size += size;
	return at | size << 16;
}

GLOBAL int put_field(struct machine *m, const struct fetch_step *step, struct fetch_desk *desk)
{
	if (!m || !step || !desk)
		return 0;
	__u64 value = m->stack[0];
	if (step->op == FETCH_PUT_STRING || step->op == FETCH_PUT_COMM)
		value = put_string(m, step, desk);
	if (step->op == FETCH_PUT_ABSENT) {
		m->state = VALUE_ABSENT;
		value = 0;
	}
	__u8 *field = desk->record + at_most(step->operand, FETCH_RECORD_BYTES);
	if (step->op != FETCH_PUT_ARRAY)
		*(__u64 *)field = value;
	else if (read_memory(step, field, at_most(step->size, FETCH_ITEM_BYTES), value))
		m->state = VALUE_FAULT;
	if (step->argument)
		desk->header.states |= m->state << (step->argument - 1) * VALUE_STATE_BITS;
	m->state = VALUE_READ;
	return 0;
}

struct run {
	struct machine machine;
	struct fetch_desk *desk;
};

static long run_step(__u32 index, struct run *run)
{
	const struct fetch_step *step =
		bpf_map_lookup_elem(&steps, &(__u32){ run->machine.first_step + index });
	if (step && step->op >= FETCH_PUT_NUMBER)
		put_field(&run->machine, step, run->desk);
	else
		compute(&run->machine, step);
	return 0;
}

static long touch_step(__u32 index, struct machine *m)
{
	const struct fetch_step *step = bpf_map_lookup_elem(&steps, &(__u32){ m->first_step + index });
	if (!step)
		return 1;
	__u8 byte;
	if (step->op == FETCH_LOAD || step->op == FETCH_PUT_ARRAY || step->op == FETCH_PUT_STRING)
		bpf_copy_from_user(&byte, 1, (void *)m->stack[0]);
	if (step->op < FETCH_PUT_NUMBER)
		compute(m, step);
	return 0;
}

INLINE void count_hit(__u32 probe)
{
	struct fetch_count_key key = { probe, bpf_get_smp_processor_id(),
				       by_thread ? visible_id(bpf_get_current_task()) : 0 };
	__u64 *count = bpf_map_lookup_elem(&counts, &key);
	if (!count) {
		bpf_map_update_elem(&counts, &key, &(__u64){ 0 }, BPF_NOEXIST);
		count = bpf_map_lookup_elem(&counts, &key);
	}
	if (count)
		__sync_fetch_and_add(count, 1);
	else
		__sync_fetch_and_add(&lost_hits, 1);
}

INLINE struct fetch_desk *take_desk(void)
{
	for (__u32 i = 0; i < FETCH_DESKS; i++) {
		struct fetch_desk *desk =
			bpf_map_lookup_elem(&desks, &(__u32){ bpf_get_smp_processor_id() * FETCH_DESKS + i });
		if (desk && !__sync_lock_test_and_set(&desk->taken, 1))
			return desk;
	}
	return NULL;
}

INLINE struct machine machine_at(struct user_regs *regs, bool in_kernel)
{
	union fetch_cookie cookie = { bpf_get_attach_cookie(regs) };
	struct machine m = { .regs = (__u64)regs, .pc = regs->ip, .first_step = cookie.first_step };
	if (in_kernel || multi_links) {
		m.returner = bpf_get_func_ip(regs);
	} else { /* This points to the kernel's struct uprobe_dispatch_data, whose second word is the site. */
		__u64 task = bpf_get_current_task();
		m.returner = kernel_word(KERNEL(task_struct, task, utask, vaddr) + sizeof(__u64));
	}
	return m;
}

INLINE int take_hit(struct user_regs *regs, bool in_kernel)
{
	union fetch_cookie cookie = { bpf_get_attach_cookie(regs) };
	if (!enabled || !current_is_watched())
		return 0;
	if (counting) {
		count_hit(cookie.probe);
		return 0;
	}
	struct fetch_desk *desk = take_desk();
	if (!desk) {
		__sync_fetch_and_add(&lost_hits, 1);
		return 0;
	}
	struct run run = { machine_at(regs, in_kernel), desk };
	desk->header = (struct fetch_header){ .probe = cookie.probe };
	bpf_loop(cookie.step_count, run_step, &run, 0);
	bpf_perf_event_output(regs, &outputs, BPF_F_CURRENT_CPU, desk->record,
			      at_most(run.machine.size, sizeof desk->record));
	desk->taken = 0;
	return 0;
}

SEC("kprobe")
int on_kprobe(struct user_regs *regs)
{
	return take_hit(regs, true);
}

SEC("uprobe")
int on_uprobe(struct user_regs *regs)
{
	return take_hit(regs, false);
}

/* Runs just before on_uprobe, and brings in the pages that it will read, such as that of a string constant
 * which the program has not used yet. A program that may wait for a page may not write to a perf buffer. */
SEC("uprobe.s")
int before_uprobe(struct user_regs *regs)
{
	union fetch_cookie cookie = { bpf_get_attach_cookie(regs) };
	struct machine m = machine_at(regs, false);
	if (enabled && current_is_watched())
		bpf_loop(cookie.step_count, touch_step, &m, 0);
	return 0;
}
