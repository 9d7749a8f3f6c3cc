/* Which elements of its memory operand a gather, a scatter or an instruction of AVX-512 touches. */
#include "dbt/memcheck/plan.h"

bool insn_is_masked(const ZydisDecodedInstruction *decoded)
{
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
	       decoded->avx.mask.reg != ZYDIS_REGISTER_K0;
}

/* Permutations and their like read all of their operand, whatever the mask. */
static bool mask_suppresses_faults(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.exception_class) {
	case ZYDIS_EXCEPTION_CLASS_E1NF:
	case ZYDIS_EXCEPTION_CLASS_E2NF:
	case ZYDIS_EXCEPTION_CLASS_E3NF:
	case ZYDIS_EXCEPTION_CLASS_E4NF:
	case ZYDIS_EXCEPTION_CLASS_E5NF:
	case ZYDIS_EXCEPTION_CLASS_E6NF:
	case ZYDIS_EXCEPTION_CLASS_E9NF:
	case ZYDIS_EXCEPTION_CLASS_E10NF:
	case ZYDIS_EXCEPTION_CLASS_E11NF:
		return false;
	default:
		return insn_is_masked(decoded);
	}
}

static unsigned bytes_of(ZydisRegister reg)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg) / 8;
}

/* The data are the first operand of a gather, and the third of a scatter. Odd opcodes have wide indexes. */
static struct spread indexed(const struct dbt_insn *insn, const ZydisDecodedOperand *memory)
{
	const ZydisDecodedOperand *data = &insn->operands[memory == insn->operands ? 2 : 0];
	struct spread spread = {
		.kind = SPREAD_INDEXED,
		.size = memory->size / 8,
		.index = ZydisRegisterGetId(memory->mem.index),
		.index_size = insn->decoded.opcode & 1 ? sizeof(uint64_t) : sizeof(uint32_t),
		.scale = memory->mem.scale,
	};
	spread.count =
		MIN(bytes_of(memory->mem.index) / spread.index_size, bytes_of(data->reg.value) / spread.size);
	return spread;
}

static struct spread masked(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *memory)
{
	ZydisInstructionCategory category = decoded->meta.category;
	if (decoded->avx.broadcast.mode)
		return (struct spread){ .kind = SPREAD_REPEATED, .size = memory->size / 8, .count = 1 };
	bool packed = category == ZYDIS_CATEGORY_COMPRESS || category == ZYDIS_CATEGORY_EXPAND;
	return (struct spread){ .kind = packed ? SPREAD_PACKED : SPREAD_MASKED,
				.size = memory->element_size / 8,
				.count = memory->element_count };
}

struct spread spread_of(const struct dbt_insn *insn)
{
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	const ZydisDecodedOperand *memory = insn->operands, *end = memory + decoded->operand_count_visible;
	while (memory < end && memory->type != ZYDIS_OPERAND_TYPE_MEMORY)
		memory++;
	struct spread spread = { SPREAD_NONE };
	if (memory == end)
		return spread;
	if (memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
		spread = indexed(insn, memory);
	else if (mask_suppresses_faults(decoded))
		spread = masked(decoded, memory);
	else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && memory->size / 8 > VECTOR_SIZE)
		spread = (struct spread){ .kind = SPREAD_WHOLE, .size = memory->size / 8, .count = 1 };
	spread.mask = insn_is_masked(decoded) ? decoded->avx.mask.reg - ZYDIS_REGISTER_K0 : 0;
	return spread;
}
