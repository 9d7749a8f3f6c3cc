/* What one x86-64 instruction does to the stack frame and to the flow of control. */
#pragma once

#include "base/cursor.h"

/* Distances are in bytes below the CFA. 0 means unknown, or not saved. */
struct frame_shape {
	int32_t sp;
	int32_t bp_slot, bx_slot;
	bool has_frame_pointer; /* bp points at its own slot, just below the return address. */
};

enum flow {
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_BRANCH,
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
	FLOW_INVALID,
};

struct instruction {
	enum flow flow;
	size_t end;
	size_t target; /* Of a call, branch or jump. It may lie outside the code. */
	bool indirect;
};

/* Decodes the instruction at offset `at`, which is inside `code`, and applies it to `shape` unless that is
 * NULL. */
struct instruction instruction_apply(struct bytes code, size_t at, struct frame_shape *shape);
