/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel side of `heap -p`. The uprobes are set for chosen processes, so every thread that comes here is
 * watched. */
#include "abi/heap.h"
#include "x86.h"

enum {
	NAME_BYTES = PROBE_NAME_BYTES
};

struct thread {
	__u32 pid, tid;
	/* Its outermost call of the allocator; `sp` is 0 between calls. */
	__u64 sp, args[4];
	__u64 role;
	__u64 last; /* The block that it allocated last, until it frees it. */
};

INLINE void thread_begin(struct thread *thread, __u64 task)
{
	(void)thread, (void)task;
}

#include "identity.h"
#include "stacks.h"

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	ERRNO_MAX = 4095,
	MREMAP_DONTUNMAP = 4,
};

__u32 stopped;

/* A uprobe's program can be preempted, so it claims the draft that it uses. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SLOT_QUERY);
	__type(key, __u32);
	__type(value, __u64);
} claims SEC(".maps");

/* With `regs`, the stack goes too. */
INLINE void send_step(const struct thread *thread, __u32 step, __u64 address, __u64 size,
		      const struct user_regs *regs)
{
	__u64 *claim = NULL, task = bpf_get_current_task();
	struct draft *draft = NULL;
	if (stopped)
		return;
	for (__u32 slot = 0; slot < SLOT_QUERY && !draft; slot++) {
		claim = bpf_map_lookup_elem(&claims, &(__u32){ slot });
		if (claim && __sync_val_compare_and_swap(claim, 0, 1) == 0)
			draft = draft_for(slot);
	}
	if (!draft || !claim) {
		TALLY(lost[PROBE_SAMPLE], 1);
		return;
	}
	draft_begin(draft, PROBE_SAMPLE, bpf_ktime_get_ns(), task, thread);
	draft->record.heap.step = step;
	draft->record.heap.address = address;
	draft->record.heap.size = size;
	if (regs) {
		bpf_probe_read_kernel(&draft->user, sizeof draft->user, regs);
		add_user_stack(draft, task);
	}
	draft_send(draft);
	*(volatile __u64 *)claim = 0;
}

INLINE void send_end(struct thread *thread, __u32 step, __u64 block)
{
	if (!block)
		return;
	send_step(thread, step | (block == thread->last ? HEAP_SOON : 0), block, 0, NULL);
	if (block == thread->last)
		thread->last = 0;
}

/* What the allocator calls for itself is left out. */
SEC("uprobe")
int on_enter(struct user_regs *regs)
{
	struct thread *thread = watched(bpf_get_current_task());
	__u64 role = bpf_get_attach_cookie(regs), args[4];
	if (!thread || regs->sp <= thread->sp)
		return 0;
	function_arguments(regs, args);
	if (role == ROLE_MUNMAP)
		send_step(thread, HEAP_UNMAP, args[0], args[1], NULL);
	else if (role == ROLE_FREE || role == ROLE_REALLOC)
		send_end(thread, role == ROLE_FREE ? HEAP_FREE : HEAP_MOVE, args[0]);
	thread->sp = role >= ROLE_FREE ? 0 : regs->sp;
	thread->role = role;
	__builtin_memcpy(thread->args, args, sizeof args);
	return 0;
}

INLINE void mapping_returned(const struct thread *thread, __u64 start, const struct user_regs *regs)
{
	const __u64 *args = thread->args;
	if (start >= (__u64)-ERRNO_MAX)
		return;
	if (thread->role == ROLE_MREMAP && !(args[3] & MREMAP_DONTUNMAP))
		send_step(thread, HEAP_UNMAP, args[0], args[1], NULL);
	send_step(thread, HEAP_MAP, start, thread->role == ROLE_MREMAP ? args[2] : args[1], regs);
}

INLINE void block_returned(struct thread *thread, __u64 block, const struct user_regs *regs)
{
	const __u64 *args = thread->args, role = thread->role;
	__u64 size = role == ROLE_MALLOC ? args[0] : args[1];
	if (role == ROLE_CALLOC)
		size *= args[0];
	if (role == ROLE_POSIX_MEMALIGN) {
		if ((__u32)block || bpf_probe_read_user(&block, sizeof block, (void *)args[0]) != 0)
			return;
		size = args[2];
	}
	if (block) {
		thread->last = block;
		send_step(thread, HEAP_ALLOC, block, size, regs);
	} else if (role == ROLE_REALLOC && size) {
		send_step(thread, HEAP_KEPT, args[0], 0, NULL);
	}
}

SEC("uprobe")
int on_return(struct user_regs *regs)
{
	struct thread *thread = watched(bpf_get_current_task());
	if (!thread || !thread->sp || regs->sp <= thread->sp)
		return 0;
	thread->sp = 0;
	if (thread->role >= ROLE_MMAP)
		mapping_returned(thread, function_result(regs), regs);
	else
		block_returned(thread, function_result(regs), regs);
	return 0;
}

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];
	struct thread *thread = bpf_map_lookup_elem(&threads, &task);
	if (!thread)
		return 0;
	*thread = (struct thread){ .pid = thread->pid, .tid = thread->pid };
	send_step(thread, HEAP_EXEC, 0, 0, NULL);
	return 0;
}
