#include "unwind/instruction.h"

#include <Zydis/Zydis.h>

enum {
	FRAME_BYTES_MAX = 1 << 30,
	FRAME_POINTER_SLOT = 16,
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool writes(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
		   ZydisRegister reg)
{
	for (size_t i = 0; i < decoded->operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
		    ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value) ==
			    reg)
			return true;
	return false;
}

/* Puts sp `growth` bytes below the distance `from`. */
static void move_sp(struct frame_shape *shape, int64_t from, int64_t growth)
{
	int64_t sp = from + growth;
	shape->sp = from && sp > 0 && sp < FRAME_BYTES_MAX ? (int32_t)sp : 0;
}

static int32_t distance_of(const struct frame_shape *shape, ZydisRegister reg)
{
	if (reg == ZYDIS_REGISTER_RBP && shape->has_frame_pointer)
		return FRAME_POINTER_SLOT;
	return reg == ZYDIS_REGISTER_RSP ? shape->sp : 0;
}

static void push(struct frame_shape *shape, const ZydisDecodedOperand *operand)
{
	move_sp(shape, shape->sp, 8);
	if (is_register(operand, ZYDIS_REGISTER_RBP) && !shape->bp_slot)
		shape->bp_slot = shape->sp;
	if (is_register(operand, ZYDIS_REGISTER_RBX) && !shape->bx_slot)
		shape->bx_slot = shape->sp;
}

static void pop(struct frame_shape *shape)
{
	if (shape->sp == shape->bp_slot) {
		shape->bp_slot = 0;
		shape->has_frame_pointer = false;
	}
	if (shape->sp == shape->bx_slot)
		shape->bx_slot = 0;
	move_sp(shape, shape->sp, -8);
}

/* For an instruction of the form `OPERATION source, %rsp`. */
static void assign_sp(struct frame_shape *shape, ZydisMnemonic operation, const ZydisDecodedOperand *source)
{
	bool constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	if (operation == ZYDIS_MNEMONIC_SUB && constant)
		move_sp(shape, shape->sp, source->imm.value.s);
	else if (operation == ZYDIS_MNEMONIC_ADD && constant)
		move_sp(shape, shape->sp, -source->imm.value.s);
	else if (operation == ZYDIS_MNEMONIC_LEA && source->mem.index == ZYDIS_REGISTER_NONE)
		move_sp(shape, distance_of(shape, source->mem.base), -source->mem.disp.value);
	else if (operation == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER)
		shape->sp = distance_of(shape, source->reg.value);
	else
		shape->sp = 0;
}

static void reshape(struct frame_shape *shape, const ZydisDecodedInstruction *decoded,
		    const ZydisDecodedOperand *operands)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH || decoded->mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		push(shape, &operands[0]);
	} else if (decoded->mnemonic == ZYDIS_MNEMONIC_POP || decoded->mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		/* Even where sp is unknown, bp is popped from its own slot. */
		if (shape->has_frame_pointer && is_register(&operands[0], ZYDIS_REGISTER_RBP))
			shape->sp = FRAME_POINTER_SLOT;
		pop(shape);
	} else if (decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		shape->sp = distance_of(shape, ZYDIS_REGISTER_RBP);
		shape->bx_slot = 0;
		pop(shape);
	} else if (writes(decoded, operands, ZYDIS_REGISTER_RSP)) {
		if (decoded->operand_count_visible == 2 && is_register(&operands[0], ZYDIS_REGISTER_RSP))
			assign_sp(shape, decoded->mnemonic, &operands[1]);
		else
			shape->sp = 0;
	} else if (writes(decoded, operands, ZYDIS_REGISTER_RBP)) {
		shape->has_frame_pointer = decoded->mnemonic == ZYDIS_MNEMONIC_MOV &&
					   is_register(&operands[1], ZYDIS_REGISTER_RSP) &&
					   shape->sp == FRAME_POINTER_SLOT &&
					   shape->bp_slot == FRAME_POINTER_SLOT;
	}
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return FLOW_JUMP;
	case ZYDIS_MNEMONIC_RET:
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_TRAP;
	default:
		return decoded->meta.category == ZYDIS_CATEGORY_COND_BR ? FLOW_BRANCH : FLOW_NEXT;
	}
}

struct instruction instruction_apply(struct bytes code, size_t at, struct frame_shape *shape)
{
	ZydisDecoder decoder;
	ZydisDecoderContext context;
	ZydisDecodedInstruction decoded;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* Linkers fill the space between sections with zeros, which would decode as additions. */
	if (!code.data[at] && (at + 1 == code.size || !code.data[at + 1]))
		return (struct instruction){ .flow = FLOW_TRAP, .end = at + 1 };
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code.data + at, code.size - at,
						      &decoded)))
		return (struct instruction){ .flow = FLOW_INVALID, .end = at + 1 };

	struct instruction instruction = { .flow = flow_of(&decoded), .end = at + decoded.length };
	instruction.indirect = !decoded.raw.imm[0].is_relative;
	instruction.target = instruction.indirect ? SIZE_MAX : instruction.end + decoded.raw.imm[0].value.u;
	if (shape && instruction.flow == FLOW_NEXT) {
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
		ZydisDecoderDecodeOperands(&decoder, &context, &decoded, operands, decoded.operand_count);
		reshape(shape, &decoded, operands);
	}
	return instruction;
}
