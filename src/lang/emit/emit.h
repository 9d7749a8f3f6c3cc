/* The last pass: from steps to eBPF's instructions. */
#pragma once

#include <linux/bpf.h>

#include "lang/ir/ir.h"

/* Code that was compiled with sonde, ready to be appended to a program. Its entry is its first function. */
struct routine_code {
	VEC(struct bpf_insn) instructions;
	VEC(struct bpf_func_info) functions;
};

/* What the instructions refer to. The kernel wants a type for each function of a program that has loops or
 * calls a routine; any static function's will do for ours. */
struct linkage {
	const int *maps; /* Their descriptors: the fixed ones, then the script's. */
	const struct routine_code *routines;
	uint32_t function_type;
};

struct code {
	VEC(struct bpf_insn) instructions;
	VEC(struct where) origins; /* Of each instruction, up to the routines. */
	VEC(struct bpf_func_info) functions;
};

void emit_program(const struct ir_program *program, const struct linkage *linkage, struct code *out);
void code_free(struct code *code);
