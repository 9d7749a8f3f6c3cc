/* Unwind rules for x86-64, shared by the table compiler, the eBPF unwinder and the one in user space. */
#pragma once

#include <linux/types.h>

enum {
	UNWIND_FRAMES_MAX = 4096,
	/* DWARF's numbers. The order is ax, dx, cx, bx, si, di, bp, sp, r8 to r15. */
	UNWIND_AX = 0,
	UNWIND_BX = 3,
	UNWIND_DI = 5,
	UNWIND_BP = 6,
	UNWIND_SP = 7,
	UNWIND_REGS = 16,
};

/* A mapped file, as the kernel identifies it. All zeros for anonymous memory. */
struct unwind_file {
	__u64 inode; /* Its address, or UNWIND_VDSO. */
	__u64 size;
	__u64 stamp; /* Tells it from an earlier inode at that address. */
};

#define UNWIND_VDSO 1

enum unwind_outcome {
	UNWIND_WHOLE, /* The outermost frame was reached, or the thread has no user stack. */
	UNWIND_CUT,
	UNWIND_MORE,
};

/* For a register whose value is unknown: nothing can be read near this address. */
#define UNWIND_LOST (1ULL << 63)

struct unwind_regs {
	__u64 pc;
	__u64 r[UNWIND_REGS];
	/* Non-zero where the thread was interrupted: in the first frame, and below a signal frame. There `pc`
	 * is looked up as it is and all of `r` is valid. Elsewhere `pc` is a return address, and only sp, bp
	 * and bx are known. */
	__u32 interrupted;
	__u32 chained; /* Unless interrupted: this frame was found through a frame pointer. */
};

/* The CFA is the caller's stack pointer. Unless said otherwise, the return address lies just below it. */
enum unwind_kind {
	RULE_FRAME_POINTER, /* Nothing is known about the code: try the chain of frame pointers. */
	RULE_REGISTER,      /* CFA = base + offset */
	RULE_INDIRECT,      /* CFA = *(base + offset) + extra, in a function that realigns its stack. */
	RULE_INDEXED,       /* CFA = *(sp + 8 * base + offset) + extra, in OpenSSL's arithmetic. */
	RULE_PLT,           /* CFA = sp + offset, plus 8 if (pc & 15) >= extra */
	RULE_LINK_REGISTER, /* CFA = base + offset, and register `extra` holds the return address (vfork). */
	RULE_CLONE,         /* CFA = base + offset, but a new thread (ax is 0) has no caller. */
	RULE_SIGNAL,        /* sp points at a ucontext_t. */
	RULE_OUTERMOST,
	RULE_UNSUPPORTED, /* The code has unwind data that no rule expresses. */
};

/* As `bp_at`: the function saved bp where bp now points, and `bx_at` counts from there too. */
#define SAVED_AT_BP 1
/* As `bp_at` or `bx_at`: no rule says where the caller's value is, so no frame is found through it. */
#define SAVED_ELSEWHERE 2

struct unwind_rule {
	__s32 offset;
	__s16 bp_at, bx_at; /* Where the caller's value is saved, from the CFA; 0 if it is still in place. */
	__u16 extra;
	__u8 kind;
	__u8 base; /* A register number. */
};

/* The last of a table's rows that starts at or before the offset. The first starts at 0. */
static inline __u64 unwind_row(const __u32 *starts, __u64 count, __u64 offset)
{
	__u64 low = 0, high = count;
	while (high - low > 1) {
		__u64 middle = low + (high - low) / 2;
		if (starts[middle] <= offset)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static inline __u64 unwind_lookup_address(const struct unwind_regs *regs)
{
	return regs->pc - !regs->interrupted;
}

/* What a stack records. A signal handler returns to the first byte of a trampoline that never called it. */
static inline __u64 unwind_frame_address(const struct unwind_regs *regs, struct unwind_rule rule)
{
	return rule.kind == RULE_SIGNAL ? regs->pc : unwind_lookup_address(regs);
}
