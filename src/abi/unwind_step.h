/* One step of the unwinder, compiled both into eBPF and into user space.
 * The including file defines unwind_read and `struct unwind_memory` first:
 *
 *	static bool unwind_read(struct unwind_memory *memory, __u64 address, __u64 *value);
 */
#pragma once

#include <stdbool.h>

#include "abi/unwind.h"

#define UNWIND_INLINE static inline __attribute__((always_inline))

UNWIND_INLINE enum unwind_outcome unwind_signal_frame(struct unwind_regs *regs, struct unwind_memory *memory)
{
	/* ucontext_t holds r8 to r15, di, si, bp, bx, dx, ax, cx, sp and ip, in that order. */
	const __u64 saved = regs->r[UNWIND_SP] + 40, numbers = 0x72013645fedcba98;
	for (__u64 i = 0; i < UNWIND_REGS; i++)
		if (!unwind_read(memory, saved + 8 * i, &regs->r[numbers >> 4 * i & 15]))
			return UNWIND_CUT;
	regs->interrupted = 1;
	return unwind_read(memory, saved + sizeof regs->r, &regs->pc) ? UNWIND_MORE : UNWIND_CUT;
}

/* In an epilogue the rule still names a slot that was already popped. It then lies below the stack
 * pointer, where a copy of the stack does not reach, and the register has its value back. */
UNWIND_INLINE bool unwind_restore(struct unwind_memory *memory, __u64 slot, __u64 sp, __u64 *value)
{
	__u64 saved;
	if (!unwind_read(memory, slot, &saved))
		return slot < sp;
	*value = saved;
	return true;
}

UNWIND_INLINE bool unwind_saved_registers(struct unwind_regs *regs, struct unwind_rule rule, __u64 cfa,
					  struct unwind_memory *memory)
{
	const __u64 sp = regs->r[UNWIND_SP], bp = regs->r[UNWIND_BP];
	__u64 origin = cfa, bp_slot = cfa + rule.bp_at;
	if (rule.bp_at == SAVED_AT_BP) {
		/* gcc does not say when an epilogue has restored bp, but it then points outside the frame. */
		if (bp < sp || bp >= cfa)
			return true;
		origin = bp_slot = bp;
	}
	if (rule.bp_at == SAVED_ELSEWHERE)
		regs->r[UNWIND_BP] = UNWIND_LOST;
	else if (rule.bp_at && !unwind_restore(memory, bp_slot, sp, &regs->r[UNWIND_BP]))
		return false;
	if (rule.bx_at == SAVED_ELSEWHERE)
		regs->r[UNWIND_BX] = UNWIND_LOST;
	else if (rule.bx_at && !unwind_restore(memory, origin + rule.bx_at, sp, &regs->r[UNWIND_BX]))
		return false;
	return true;
}

UNWIND_INLINE bool unwind_find_cfa(const struct unwind_regs *regs, struct unwind_rule rule,
				   struct unwind_memory *memory, __u64 *cfa)
{
	if (!regs->interrupted &&
	    !(1 << (rule.base & 15) & (1 << UNWIND_SP | 1 << UNWIND_BP | 1 << UNWIND_BX)))
		return false;
	const __u64 base = regs->r[rule.base & 15];
	*cfa = (rule.kind == RULE_INDEXED ? regs->r[UNWIND_SP] + 8 * base : base) + rule.offset;
	if (rule.kind == RULE_PLT && (regs->pc & 15) >= rule.extra)
		*cfa += 8;
	if (rule.kind == RULE_INDIRECT || rule.kind == RULE_INDEXED) {
		if (!unwind_read(memory, *cfa, cfa))
			return false;
		*cfa += rule.extra;
	}
	return true;
}

UNWIND_INLINE bool unwind_at_root(const struct unwind_regs *regs, struct unwind_rule rule)
{
	if (rule.kind == RULE_CLONE)
		return regs->interrupted && !regs->r[UNWIND_AX];
	/* A null bp ends a chain of frame pointers. Anywhere else it is just a register that holds 0. */
	if (rule.kind == RULE_FRAME_POINTER)
		return !regs->r[UNWIND_BP] && regs->chained && !regs->interrupted;
	return rule.kind == RULE_OUTERMOST;
}

/* Turns `regs` into the caller's. The caller of this checks that the new pc is in executable memory. */
UNWIND_INLINE enum unwind_outcome unwind_step(struct unwind_regs *regs, struct unwind_rule rule,
					      struct unwind_memory *memory)
{
	const __u64 sp = regs->r[UNWIND_SP], bp = regs->r[UNWIND_BP];

	if (unwind_at_root(regs, rule))
		return UNWIND_WHOLE;
	if (rule.kind == RULE_SIGNAL)
		return unwind_signal_frame(regs, memory);
	if (rule.kind >= RULE_UNSUPPORTED)
		return UNWIND_CUT;
	regs->chained = rule.kind == RULE_FRAME_POINTER;
	if (rule.kind == RULE_FRAME_POINTER) {
		if (bp < sp || bp & 7)
			return UNWIND_CUT;
		rule = (struct unwind_rule){
			.kind = RULE_REGISTER, .base = UNWIND_BP, .offset = 16, .bp_at = -16
		};
	}

	__u64 cfa;
	if (!unwind_find_cfa(regs, rule, memory, &cfa))
		return UNWIND_CUT;
	if (rule.kind == RULE_LINK_REGISTER) {
		if (!regs->interrupted)
			return UNWIND_CUT;
		regs->pc = regs->r[rule.extra & 15];
	} else if (cfa == sp || !unwind_read(memory, cfa - 8, &regs->pc)) {
		return UNWIND_CUT;
	}
	if (!unwind_saved_registers(regs, rule, cfa, memory))
		return UNWIND_CUT;
	regs->r[UNWIND_SP] = cfa;
	regs->interrupted = 0;
	return UNWIND_MORE;
}
