/* The registers that a probe's program is given. Each is known by its offset in the kernel's struct pt_regs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	NO_REGISTER = -1
};

extern const int result_register, stack_register;

/* By the kernel's name ("ip", "ax") or the assembler's ("rax", "eax"); or NO_REGISTER. */
int register_named(const char *name);
/* For a function's integer argument, counted from 0; or NO_REGISTER if it is on the stack. */
int argument_register(size_t number);
/* At a function's entry: how far above the stack pointer such an argument lies, counted among them from 0. */
uint64_t stack_argument_offset(size_t number);

/* base + index * scale + displacement, or what is in memory there. */
struct machine_operand {
	int base, index;
	uint64_t scale, displacement;
	bool in_memory;
};

/* Cuts the text up. `*symbol` is set if the displacement counts from that symbol, rather than from the
 * instruction that is the base. */
bool machine_operand_parse(char *text, struct machine_operand *out, char **symbol);
