/* Gives each temporary of a function a register or a place on the stack. */
#pragma once

#include <linux/bpf.h>

#include "lang/ir/ir.h"

/* Registers 0 to 2 are the emitter's own, between steps. */
enum {
	CONTEXT_REGISTER = BPF_REG_6,
	FRAME_REGISTER = BPF_REG_9, /* If the frame is in a map. */
};

struct home {
	enum {
		HOME_NONE, /* It is never read. */
		HOME_REGISTER,
		HOME_STACK,
	} kind;
	uint32_t number;      /* Of the register, or of the word. */
	uint32_t first, last; /* The steps in which it lives, counted from 1. */
	bool meets_call;
};

/* `homes` is indexed by temporary, and zero at first. Returns how many words of stack are needed. */
uint32_t homes_assign(const struct ir_function *function, bool frame_in_map, struct home *homes);
