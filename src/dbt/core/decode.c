/* What the translator needs to know of one instruction. */
#include "dbt/core/cache.h"

/* A client request is four rotations of RDI that add up to none, and then an exchange of RBX with itself. */
static const uint8_t request_code[] = { 0x48, 0xc1, 0xc7, 3,    0x48, 0xc1, 0xc7, 13,   0x48, 0xc1,
					0xc7, 61,   0x48, 0xc1, 0xc7, 51,   0x48, 0x87, 0xdb };
enum {
	EXCHANGE_SIZE = 3,
	ARITHMETIC_FLAGS = 0x8d5,
	FLAGS_LOOKAHEAD = 12,
	SEGMENT_NUMBER_GS = 5
};

static const ZydisDecoder *decoder(void)
{
	static ZydisDecoder instance;
	if (!instance.stack_width)
		ZydisDecoderInit(&instance, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return &instance;
}

enum reg reg_of(ZydisRegister reg)
{
	if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15)
		return NO_REG;
	return (enum reg)(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
			  ZYDIS_REGISTER_RAX);
}

static uint16_t bit_of(ZydisRegister reg)
{
	enum reg whole = reg_of(reg);
	return whole == NO_REG ? 0 : 1 << whole;
}

static uint16_t registers_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
	/* Zydis does not list the index of this one. */
	uint16_t registers = decoded->mnemonic == ZYDIS_MNEMONIC_XLAT ? 1 << RAX : 0;
	for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count;
	     operand++)
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
			registers |= bit_of(operand->reg.value);
		else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
			registers |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
	return registers;
}

enum decoding insn_decode(struct dbt_insn *insn, uint64_t pc, struct bytes bytes, bool with_operands)
{
	ZydisDecoderContext context;
	ZyanStatus status =
		ZydisDecoderDecodeInstruction(decoder(), &context, bytes.data, bytes.size, &insn->decoded);
	if (ZYAN_FAILED(status))
		return status == ZYDIS_STATUS_NO_MORE_DATA ? CUT_SHORT : UNDECODABLE;
	insn->pc = pc;
	insn->taken = false;
	insn->registers = UINT16_MAX;
	memcpy(insn->bytes, bytes.data, insn->decoded.length);
	ZydisMnemonic mnemonic = insn->decoded.mnemonic;
	bool indirect =
		(mnemonic == ZYDIS_MNEMONIC_JMP || mnemonic == ZYDIS_MNEMONIC_CALL) && !insn_is_direct(insn);
	if (with_operands || indirect) {
		ZydisDecoderDecodeOperands(decoder(), &context, &insn->decoded, insn->operands,
					   insn->decoded.operand_count);
		insn->registers = registers_of(&insn->decoded, insn->operands);
	}
	return DECODED;
}

bool insn_is_direct(const struct dbt_insn *insn)
{
	return insn->decoded.raw.imm[0].is_relative;
}

bool insn_is_rip_relative(const struct dbt_insn *insn)
{
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod == 0 &&
	       decoded->raw.modrm.rm == 5 && decoded->raw.disp.size;
}

uint64_t insn_target(const struct dbt_insn *insn)
{
	return insn_end(insn) +
	       (insn_is_direct(insn) ? insn->decoded.raw.imm[0].value.s : insn->decoded.raw.disp.value);
}

/* Only ModRM changes, and a displacement of 32 bits is never scaled, so this serves VEX and EVEX too. Which
 * half of the registers ModRM picks from depends on a prefix bit that RIP-relative operands ignore. */
enum reg insn_rebase(const struct dbt_insn *insn, uint8_t *bytes)
{
	static const uint8_t candidates[] = { RSI, RDI, RBP, RBX, RDX, RCX, RAX };
	const ZydisDecodedInstructionRaw *raw = &insn->decoded.raw;
	struct bytes rewritten = { bytes, insn->decoded.length };
	struct dbt_insn trial;
	insn_decode(&trial, insn->pc, (struct bytes){ insn->bytes, rewritten.size }, true);
	uint16_t used = trial.registers;
	memset(bytes + raw->disp.offset, 0, sizeof(uint32_t));
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		bytes[raw->modrm.offset] = 2 << 6 | raw->modrm.reg << 3 | candidates[i];
		insn_decode(&trial, insn->pc, rewritten, true);
		if (trial.registers & ~used)
			break;
	}
	return __builtin_ctz(trial.registers & ~used);
}

static bool uses_gs(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
	case ZYDIS_MNEMONIC_LGS:
		return true;
	case ZYDIS_MNEMONIC_MOV:
		if (decoded->opcode == 0x8e && decoded->raw.modrm.reg == SEGMENT_NUMBER_GS)
			return true;
		break;
	case ZYDIS_MNEMONIC_POP:
		if (decoded->opcode == 0xa9)
			return true;
		break;
	case ZYDIS_MNEMONIC_NOP:
		return false;
	default:
		break;
	}
	return decoded->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS;
}

static bool ends_request(const struct dbt_insn *insn)
{
	uint8_t before[sizeof request_code];
	return insn->decoded.length == EXCHANGE_SIZE &&
	       dbt_read(before, insn_end(insn) - sizeof before, sizeof before) &&
	       memcmp(before, request_code, sizeof before) == 0;
}

enum flow insn_flow(const struct dbt_insn *insn)
{
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	bool branches = decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE;
	if (uses_gs(decoded) || decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    (branches && decoded->operand_width == 16) ||
	    (insn_is_rip_relative(insn) && decoded->address_width == 32))
		return FLOW_UNSUPPORTED;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_CPUID:
	case ZYDIS_MNEMONIC_INT3:
		return FLOW_HOST;
	case ZYDIS_MNEMONIC_XCHG:
		return ends_request(insn) ? FLOW_HOST : FLOW_ON;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return FLOW_TRAP;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_XBEGIN:
		return FLOW_UNSUPPORTED;
	default:
		return insn_is_direct(insn) ? FLOW_BRANCH : FLOW_ON;
	}
}

enum exit_kind insn_service(const struct dbt_insn *insn)
{
	switch (insn->decoded.mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
		return EXIT_SYSCALL;
	case ZYDIS_MNEMONIC_CPUID:
		return EXIT_CPUID;
	case ZYDIS_MNEMONIC_INT3:
		return EXIT_BREAKPOINT;
	default:
		return EXIT_REQUEST;
	}
}

/* A shift or a repetition by a count of 0 leaves the flags alone. */
static uint32_t flags_set_by(const ZydisDecodedInstruction *decoded)
{
	const ZydisAccessedFlags *flags = decoded->cpu_flags;
	ZydisInstructionCategory category = decoded->meta.category;
	if (category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
	    category == ZYDIS_CATEGORY_STRINGOP)
		return 0;
	return flags->modified | flags->set_0 | flags->set_1 | flags->undefined;
}

/* It looks no further than the pages of the trace, with which the trace is dropped. */
bool emit_flags_are_dead(const struct emitter *e, const struct dbt_way *way)
{
	if (way->indirect || way->transfer == TRANSFER_HOST ||
	    (e->area != AREA_HOT && e->area != AREA_HOT_SIDE))
		return false;
	uint32_t live = ARITHMETIC_FLAGS;
	uint64_t pc = way->target;
	for (int i = 0; i < FLAGS_LOOKAHEAD &&
			(PAGE_DOWN(pc) == PAGE_DOWN(e->insn->pc) || PAGE_DOWN(pc) == PAGE_DOWN(e->trace->pc));
	     i++) {
		struct dbt_insn insn;
		uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
		size_t size = MIN(sizeof bytes, PAGE_BYTES - pc % PAGE_BYTES);
		if (!dbt_read(bytes, pc, size) ||
		    insn_decode(&insn, pc, (struct bytes){ bytes, size }, false) != DECODED)
			return false;
		enum flow flow = insn_flow(&insn);
		bool jumps = flow == FLOW_JUMP && insn_is_direct(&insn);
		if ((flow != FLOW_ON && !jumps) || (insn.decoded.cpu_flags->tested & live))
			return false;
		if (!(live &= ~flags_set_by(&insn.decoded)))
			return true;
		pc = jumps ? insn_target(&insn) : insn_end(&insn);
	}
	return false;
}
