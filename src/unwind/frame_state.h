/* What DWARF says of a frame at one instruction, and the rule that says the same. */
#pragma once

#include "abi/unwind.h"
#include "base/cursor.h"

/* Where the caller's value of a register is. */
struct place {
	enum {
		PLACE_UNCHANGED,
		PLACE_UNDEFINED,
		PLACE_AT_CFA,   /* In memory, `value` bytes from the CFA. */
		PLACE_AT_BP,    /* In memory, `value` bytes from where bp points. */
		PLACE_REGISTER, /* In register number `value`. */
		PLACE_CFA_PLUS, /* It is the CFA plus `value`. */
		PLACE_OTHER,
	} kind;
	int64_t value;
};

/* The registers that rules care about. */
enum column {
	COLUMN_RETURN,
	COLUMN_SP,
	COLUMN_BP,
	COLUMN_BX,
	COLUMN_IGNORED,
	COLUMNS
};

struct frame_state {
	uint64_t cfa_register;
	int64_t cfa_offset;
	struct bytes cfa_expression; /* If not empty, it stands for the two above. */
	struct place places[COLUMNS];
};

/* For the operand of DW_CFA_expression. */
struct place place_of_expression(struct bytes expression);
struct unwind_rule frame_state_rule(const struct frame_state *state, bool signal_frame);
