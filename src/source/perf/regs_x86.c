#include <asm/perf_regs.h>

#include "source/perf/regs.h"

/* By DWARF's numbers. */
static const enum perf_event_x86_regs general[UNWIND_REGS] = {
	PERF_REG_X86_AX,  PERF_REG_X86_DX,  PERF_REG_X86_CX,  PERF_REG_X86_BX,
	PERF_REG_X86_SI,  PERF_REG_X86_DI,  PERF_REG_X86_BP,  PERF_REG_X86_SP,
	PERF_REG_X86_R8,  PERF_REG_X86_R9,  PERF_REG_X86_R10, PERF_REG_X86_R11,
	PERF_REG_X86_R12, PERF_REG_X86_R13, PERF_REG_X86_R14, PERF_REG_X86_R15,
};

uint64_t regs_wanted(void)
{
	uint64_t mask = 1ULL << PERF_REG_X86_IP;
	for (size_t i = 0; i < UNWIND_REGS; i++)
		mask |= 1ULL << general[i];
	return mask;
}

struct unwind_regs regs_read(struct bytes words, uint64_t mask)
{
	struct cursor c = cursor_over(words);
	uint64_t values[PERF_REG_X86_64_MAX] = { 0 };
	for (uint64_t left = mask & ((1ULL << PERF_REG_X86_64_MAX) - 1); left; left &= left - 1)
		values[__builtin_ctzll(left)] = cursor_u64(&c);
	struct unwind_regs regs = { .pc = values[PERF_REG_X86_IP], .interrupted = 1 };
	for (size_t i = 0; i < UNWIND_REGS; i++)
		regs.r[i] = values[general[i]];
	return regs;
}

bool address_in_kernel_code(uint64_t address)
{
	return address >= 0xffffffff80000000 && address < 0xffffffffff000000;
}
