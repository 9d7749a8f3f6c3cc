/* One instruction as text, for people. */
#pragma once

#include "base/cursor.h"

enum {
	X86_INSTRUCTION_MAX = 15 /* Bytes. */
};

/* No flag means 64-bit code in AT&T syntax, as objdump and gdb show it. */
enum disassembly_flag {
	DISASSEMBLE_INTEL = 1,
	DISASSEMBLE_32BIT = 2,
};

enum disassembly_kind {
	DISASSEMBLED_PLAIN,
	DISASSEMBLED_BRANCH, /* A jump on a condition. */
	DISASSEMBLED_JUMP,
	DISASSEMBLED_CALL,
	DISASSEMBLED_RETURN,
	DISASSEMBLED_BAD, /* No instruction, or only a part of one: the text is "(bad)" and the length 1. */
};

struct disassembly {
	char text[128];      /* "lock addl $0x1,(%rax)", "jne    0x401020" */
	uint8_t operands_at; /* Where in `text` they begin, or its length. */
	uint8_t length;
	enum disassembly_kind kind;
	bool direct;     /* It jumps to `target` or calls it. */
	bool refers;     /* It has an operand in memory at `target`. */
	uint64_t target; /* In the same terms as the instruction's own address. */
};

/* The instruction at the start of `code`, which lies at `address`. `flags` is of enum disassembly_flag. */
struct disassembly x86_disassemble(struct bytes code, uint64_t address, unsigned flags);
