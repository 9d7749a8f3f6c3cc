/* The processor takes no interrupt while it leaves the kernel, so a sample that was due then falls just after
 * the system call, with its arguments and its result still in the registers. Only its number is gone, and
 * that is found in the code before it. */
#include <Zydis/Zydis.h>

#include "os/proc.h"
#include "source/watch/internal.h"
#include "syscall/table.h"

enum {
	CODE_BYTES = 96,
	/* DWARF's numbers. */
	DX = 1,
	CX = 2,
	SI = 4,
	R8 = 8,
	R9 = 9,
	R10 = 10,
};

/* The small constants that the general registers hold, or NO_CALL. */
struct constants {
	int32_t of[UNWIND_REGS];
};

static int32_t *constant_of(struct constants *constants, const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return NULL;
	ZydisRegister whole =
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
	return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15
		       ? &constants->of[whole - ZYDIS_REGISTER_RAX]
		       : NULL;
}

static void forget(struct constants *constants)
{
	for (size_t i = 0; i < COUNT_OF(constants->of); i++)
		constants->of[i] = NO_CALL;
}

static void apply(struct constants *constants, const ZydisDecodedInstruction *instruction,
		  const ZydisDecodedOperand *operands)
{
	int32_t value = NO_CALL;
	bool pair = instruction->operand_count_visible == 2 && instruction->operand_width >= 32;
	const int32_t *from = pair ? constant_of(constants, &operands[1]) : NULL;
	if (pair && instruction->mnemonic == ZYDIS_MNEMONIC_MOV && from)
		value = *from;
	else if (pair && instruction->mnemonic == ZYDIS_MNEMONIC_MOV &&
		 operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[1].imm.value.u < CALL_NUMBERS)
		value = (int32_t)operands[1].imm.value.u;
	else if (instruction->mnemonic == ZYDIS_MNEMONIC_XOR && from &&
		 from == constant_of(constants, &operands[0]))
		value = 0;
	for (size_t i = 0; i < instruction->operand_count; i++)
		if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    constant_of(constants, &operands[i]))
			*constant_of(constants, &operands[i]) = value;
	ZydisInstructionCategory category = instruction->meta.category;
	if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_CALL ||
	    category == ZYDIS_CATEGORY_UNCOND_BR || category == ZYDIS_CATEGORY_SYSCALL)
		forget(constants);
}

/* What rax holds at the end of `code`. Decoding from a wrong place soon falls in step with the instructions.
 */
static int32_t number_at_end(const uint8_t *code, size_t size)
{
	ZydisDecoder decoder;
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	struct constants constants;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	forget(&constants);
	for (size_t at = 0; at < size;) {
		bool valid = ZYAN_SUCCESS(
			ZydisDecoderDecodeFull(&decoder, code + at, size - at, &instruction, operands));
		if (valid)
			apply(&constants, &instruction, operands);
		else
			forget(&constants);
		at += valid ? instruction.length : 1;
	}
	return constants.of[0];
}

int32_t returned_call(pid_t tid, const struct unwind_regs *regs, __u64 args[6], int64_t *result)
{
	static const uint8_t syscall_instruction[] = { 0x0f, 0x05 };
	const size_t before = CODE_BYTES - sizeof syscall_instruction;
	const __u64 *r = regs->r;
	uint8_t code[CODE_BYTES];
	/* The instruction leaves its own end in rcx. */
	if (regs->pc != r[CX] ||
	    proc_read_memory(tid, r[CX] - sizeof code, code, sizeof code) != sizeof code ||
	    memcmp(code + before, syscall_instruction, sizeof syscall_instruction) != 0)
		return NO_CALL;
	memcpy(args, (__u64[]){ r[UNWIND_DI], r[SI], r[DX], r[R10], r[R8], r[R9] }, 6 * sizeof *args);
	*result = (int64_t)r[UNWIND_AX];
	int32_t call = number_at_end(code, before);
	return syscall_known_name(call) ? call : NO_CALL;
}
