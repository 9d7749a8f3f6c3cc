#include <ctype.h>
#include <string.h>

#include "base/scope.h"
#include "probe/registers.h"

/* In the order of struct pt_regs. */
enum {
	R15,
	R14,
	R13,
	R12,
	BP,
	BX,
	R11,
	R10,
	R9,
	R8,
	AX,
	CX,
	DX,
	SI,
	DI,
	ORIG_AX,
	IP,
	CS,
	FLAGS,
	SP,
	SS,
	REGISTERS
};

enum {
	WORD = sizeof(uint64_t)
};

const int result_register = AX * WORD, stack_register = SP * WORD;

int register_named(const char *name)
{
	static const char *const names[REGISTERS][5] = {
		{ "r15", "r15d", "r15w", "r15b" },
		{ "r14", "r14d", "r14w", "r14b" },
		{ "r13", "r13d", "r13w", "r13b" },
		{ "r12", "r12d", "r12w", "r12b" },
		{ "bp", "rbp", "ebp", "bpl" },
		{ "bx", "rbx", "ebx", "bl" },
		{ "r11", "r11d", "r11w", "r11b" },
		{ "r10", "r10d", "r10w", "r10b" },
		{ "r9", "r9d", "r9w", "r9b" },
		{ "r8", "r8d", "r8w", "r8b" },
		{ "ax", "rax", "eax", "al" },
		{ "cx", "rcx", "ecx", "cl" },
		{ "dx", "rdx", "edx", "dl" },
		{ "si", "rsi", "esi", "sil" },
		{ "di", "rdi", "edi", "dil" },
		{ "orig_ax", "orig_rax" },
		{ "ip", "rip" },
		{ "cs" },
		{ "flags", "eflags" },
		{ "sp", "rsp", "esp", "spl" },
		{ "ss" },
	};
	for (int number = 0; number < REGISTERS; number++)
		for (const char *const *known = names[number]; *known; known++)
			if (strcmp(*known, name) == 0)
				return number * WORD;
	return NO_REGISTER;
}

int argument_register(size_t number)
{
	static const int order[] = { DI, SI, DX, CX, R8, R9 };
	return number < COUNT_OF(order) ? order[number] * WORD : NO_REGISTER;
}

uint64_t stack_argument_offset(size_t number)
{
	return (number + 1) * WORD; /* Above the return address. */
}

/* An absent register is no error. */
static bool read_register(const char *text, int *out)
{
	*out = text && *text == '%' ? register_named(text + 1) : NO_REGISTER;
	return !text || !*text || *out != NO_REGISTER;
}

/* "$5", "%eax", "-8(%rbp)", "16(%rax,%rdx,8)", "counter(%rip)" or "4+counter(%rip)". */
bool machine_operand_parse(char *text, struct machine_operand *out, char **symbol)
{
	*out = (struct machine_operand){ NO_REGISTER, NO_REGISTER, .scale = 1 };
	if (*text == '%')
		return read_register(text, &out->base);
	out->in_memory = *text != '$';
	char *rest = text + !out->in_memory;
	for (char *terms = strsep(&rest, "("); terms;) {
		char *term = strsep(&terms, "+");
		if (*term && *term != '-' && !isdigit((unsigned char)*term))
			*symbol = term;
		else
			out->displacement += strtoull(term, NULL, 0);
	}
	if (!read_register(strsep(&rest, ",)"), &out->base) ||
	    !read_register(strsep(&rest, ",)"), &out->index))
		return false;
	if (rest && isdigit((unsigned char)*rest))
		out->scale = strtoull(rest, NULL, 10);
	return (*symbol != NULL) == (out->base == IP * WORD);
}
