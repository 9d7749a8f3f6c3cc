/* Learns where an instruction moves each byte, by running it once on bytes that are all different. */
#include <sys/mman.h>

#include "abi/page.h"
#include "dbt/memcheck/plan.h"

enum {
	OP_VECTOR_LOAD = 0x6f,
	OP_VECTOR_STORE = 0x7f,
	DATA_OPERANDS = 3,
};

/* Operand n is register n, or lies at its own place in the array that RDI points to. */
static void substitute(ZydisEncoderOperand *operand, unsigned n)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		operand->reg.value = ZydisRegisterEncode(ZydisRegisterGetClass(operand->reg.value), n);
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return;
	operand->mem.base = ZYDIS_REGISTER_RDI;
	operand->mem.index = ZYDIS_REGISTER_NONE;
	operand->mem.scale = 0;
	operand->mem.displacement = (int64_t)n * VECTOR_SIZE;
}

static void emit_transfer(struct emitter *e, const struct step *step, unsigned n, bool loads)
{
	struct place place = BASED(RDI, (int32_t)n * VECTOR_SIZE);
	if (step->operands[n].kind == OPERAND_GENERAL)
		return emit_memory(e, WIDE | (loads ? OP_LOAD : OP_STORE), (int)n, place);
	if (step->operands[n].kind != OPERAND_VECTOR)
		return;
	if (step->vex)
		EMIT(e, 0xc5, 0xfe); /* vmovdqu, of 32 bytes */
	else
		EMIT(e, 0xf3, 0x0f); /* movdqu */
	emit_memory(e, loads ? OP_VECTOR_LOAD : OP_VECTOR_STORE, (int)n, place);
}

static bool emit_trial(struct emitter *e, const struct dbt_insn *insn, const struct step *step)
{
	ZydisEncoderRequest request;
	if (ZYAN_FAILED(ZydisEncoderDecodedInstructionToEncoderRequest(
		    &insn->decoded, insn->operands, insn->decoded.operand_count_visible, &request)))
		return false;
	request.prefixes = 0;
	request.address_size_hint = ZYDIS_ADDRESS_SIZE_HINT_NONE;
	for (unsigned n = 0; n < MIN(request.operand_count, DATA_OPERANDS); n++) {
		substitute(&request.operands[n], n);
		emit_transfer(e, step, n, true);
	}
	ZyanUSize size = ZYDIS_MAX_INSTRUCTION_LENGTH;
	if (ZYAN_FAILED(ZydisEncoderEncodeInstruction(&request, e->at, &size)))
		return false;
	e->at += size;
	emit_transfer(e, step, 0, false);
	if (step->vex)
		EMIT(e, 0xc5, 0xf8, 0x77); /* vzeroupper */
	EMIT(e, 0xc3);
	return true;
}

bool shuffle_learn(const struct dbt_insn *insn, struct step *step)
{
	static uint8_t *code;
	if (!code)
		code = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	bool picks_by_register =
		!insn->decoded.raw.imm[0].size && (insn->decoded.mnemonic == ZYDIS_MNEMONIC_VPERMILPS ||
						   insn->decoded.mnemonic == ZYDIS_MNEMONIC_VPERMILPD);
	if (code == MAP_FAILED || picks_by_register ||
	    !emit_trial(&(struct emitter){ .at = code }, insn, step))
		return false;
	_Alignas(VECTOR_SIZE) uint8_t bytes[DATA_OPERANDS * VECTOR_SIZE];
	for (size_t i = 0; i < sizeof bytes; i++)
		bytes[i] = i + 1;
	((void (*)(uint8_t *))code)(bytes);
	memcpy(step->order, bytes, sizeof step->order);
	return true;
}
