/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* All that the eBPF side knows about the processor. */
#pragma once

#include "abi/library.h"
#include "abi/plan.h"
#include "abi/probe.h"
#include "kernel.h"

/* What the kernel saved on entry from user space. */
struct user_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__s64 call; /* Negative after an interrupt or a fault. */
	__u64 ip, cs, flags, sp, ss;
};

struct sample_context {
	struct user_regs regs; /* Where the sample fell, in the kernel or not. */
	__u64 period, address;
};

enum {
	THREAD_IN_COMPAT_CALL = 2,
	COMPAT_CODE_SEGMENT = 0x23,
	CALL_SIGRETURN = 15,
	KERNEL_STACK_BYTES_MAX = 32 << 10
};

INLINE bool sample_in_kernel(const struct sample_context *context)
{
	return (context->regs.cs & 3) == 0;
}

INLINE bool runs_32_bit_code(const struct user_regs *regs)
{
	return (__u16)regs->cs == COMPAT_CODE_SEGMENT;
}

INLINE __s32 call_number(__s64 saved, __u32 thread_status)
{
	if ((__s32)saved < 0)
		return -1;
	return (__s32)(saved & 0xffff) | (thread_status & THREAD_IN_COMPAT_CALL ? PROBE_COMPAT_CALL : 0);
}

struct pt_regs {
	unsigned long di, orig_ax;
} __attribute__((preserve_access_index));

/* The current task's call and its first argument. A typed pointer is read directly, with no helper. */
INLINE __s32 current_call(__u64 *first_argument)
{
	struct task_struct *current = bpf_get_current_task_btf();
	const struct pt_regs *saved = (const struct pt_regs *)bpf_task_pt_regs(current);
	*first_argument = saved->di;
	return call_number((__s64)saved->orig_ax, current->thread_info.status);
}

INLINE void call_arguments(const struct user_regs *regs, __u64 args[6])
{
	args[0] = regs->di;
	args[1] = regs->si;
	args[2] = regs->dx;
	args[3] = regs->r10;
	args[4] = regs->r8;
	args[5] = regs->r9;
}

INLINE void any_call_arguments(const struct user_regs *regs, __s32 call, __u64 args[6])
{
	if (!(call & PROBE_COMPAT_CALL)) {
		call_arguments(regs, args);
		if (call == CALL_SIGRETURN)
			args[0] = regs->sp + SIGRETURN_MASK_OFFSET;
		return;
	}
	args[0] = (__u32)regs->bx;
	args[1] = (__u32)regs->cx;
	args[2] = (__u32)regs->dx;
	args[3] = (__u32)regs->si;
	args[4] = (__u32)regs->di;
	args[5] = (__u32)regs->bp;
}

/* At a function's first instruction. */
INLINE void function_arguments(const struct user_regs *regs, __u64 args[4])
{
	args[0] = regs->di;
	args[1] = regs->si;
	args[2] = regs->dx;
	args[3] = regs->cx;
}

INLINE __u64 function_result(const struct user_regs *regs)
{
	return regs->ax;
}

INLINE const struct user_regs *current_regs(void)
{
	return (const struct user_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* The kernel enters a call with -ENOSYS in the register of its result. */
INLINE bool call_in_progress(const struct user_regs *regs)
{
	return (__s32)regs->ax == -38;
}

INLINE void first_frame(const struct user_regs *from, struct unwind_regs *to)
{
	to->pc = from->ip;
	to->interrupted = 1;
	to->r[0] = from->ax;
	to->r[1] = from->dx;
	to->r[2] = from->cx;
	to->r[3] = from->bx;
	to->r[4] = from->si;
	to->r[5] = from->di;
	to->r[6] = from->bp;
	to->r[7] = from->sp;
	to->r[8] = from->r8;
	to->r[9] = from->r9;
	to->r[10] = from->r10;
	to->r[11] = from->r11;
	to->r[12] = from->r12;
	to->r[13] = from->r13;
	to->r[14] = from->r14;
	to->r[15] = from->r15;
}

/* A thread's control block lies just above its stack. */
INLINE __u64 thread_block(__u64 task)
{
	return KERNEL(task_struct, task, thread.fsbase);
}

/* The words of a function call, as in abi/library.h. `stack` is where those on the stack begin. */
INLINE void argument_words(const struct user_regs *regs, __u64 stack, __u64 *words)
{
	words[0] = regs->di;
	words[1] = regs->si;
	words[2] = regs->dx;
	words[3] = regs->cx;
	words[4] = regs->r8;
	words[5] = regs->r9;
	bpf_probe_read_user(&words[WORD_STACK], (WORDS_MAX - WORD_STACK) * sizeof *words, (void *)stack);
}

INLINE void result_words(const struct user_regs *regs, __u64 *words)
{
	words[RESULT_INTEGER] = regs->ax;
	words[RESULT_INTEGER + 1] = regs->dx;
}
