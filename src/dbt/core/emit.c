#include "dbt/core/cache.h"

enum {
	REX = 0x40,
	HAS_SIB = 4,
	NO_BASE = 5,
	PATCH_LINE = 32,
};

static void emit_operand(struct emitter *e, int reg, struct place place)
{
	bool based = place.base != NO_REG, small = place.offset == (int8_t)place.offset;
	unsigned base = based ? place.base & 7 : NO_BASE, mode = small ? 1 : 2;
	if (!based || (!place.offset && base != NO_BASE))
		mode = 0;
	bool sib = !based || place.index != NO_REG || base == HAS_SIB;
	EMIT(e, mode << 6 | (reg & 7) << 3 | (sib ? HAS_SIB : base));
	if (sib)
		EMIT(e, place.shift << 6 | (place.index == NO_REG ? RSP : place.index & 7) << 3 | base);
	if (mode == 1)
		EMIT(e, place.offset);
	else if (mode == 2 || !based)
		emit_u32(e, place.offset);
}

void emit_memory(struct emitter *e, unsigned opcode, int reg, struct place place)
{
	unsigned rex =
		!!(opcode & WIDE) << 3 | (reg >= R8) << 2 | (place.index >= R8) << 1 | (place.base >= R8);
	if (place.segment)
		EMIT(e, place.segment);
	if (place.narrow)
		EMIT(e, 0x67);
	if (rex)
		EMIT(e, REX | rex);
	if (opcode & 0xff00)
		EMIT(e, opcode >> 8);
	EMIT(e, opcode);
	emit_operand(e, reg, place);
}

void emit_constant(struct emitter *e, enum reg reg, uint64_t value)
{
	bool wide = value > UINT32_MAX;
	if (wide || reg >= R8)
		EMIT(e, REX | wide << 3 | (reg >= R8));
	EMIT(e, 0xb8 | (reg & 7));
	emit_bytes(e, &value, wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

static struct place spill_of(enum reg reg)
{
	return FROM_GS(NO_REG, offsetof(struct dbt_thread, spill) + reg * sizeof(uint64_t));
}

static void set_borrowed(struct emitter *e, uint16_t borrowed)
{
	e->borrowed = borrowed;
	if (!e->faultless)
		cache_mark(e, false);
}

void emit_borrow(struct emitter *e, enum reg reg)
{
	if (e->borrowed & 1 << reg)
		return;
	emit_memory(e, WIDE | OP_STORE, reg, spill_of(reg));
	set_borrowed(e, e->borrowed | 1 << reg);
}

void emit_give_back(struct emitter *e, uint16_t registers)
{
	if (!(e->borrowed & registers))
		return;
	for (enum reg reg = RAX; reg < REG_COUNT; reg++)
		if (e->borrowed & registers & 1 << reg)
			emit_memory(e, WIDE | OP_LOAD, reg, spill_of(reg));
	set_borrowed(e, e->borrowed & ~registers);
}

void emit_client_value(struct emitter *e, enum reg into, enum reg from)
{
	bool spilled = e->borrowed & 1 << from;
	emit_borrow(e, into);
	if (spilled)
		emit_memory(e, WIDE | OP_LOAD, into, spill_of(from));
	else if (into != from)
		EMIT(e, REX | 8 | (into >= R8) << 2 | (from >= R8), OP_LOAD,
		     0xc0 | (into & 7) << 3 | (from & 7));
}

struct place place_of(const struct dbt_insn *insn, const ZydisDecodedOperand *operand)
{
	return (struct place){
		.base = reg_of(operand->mem.base),
		.index = reg_of(operand->mem.index),
		.shift = operand->mem.scale > 1 && operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB
				 ? __builtin_ctz(operand->mem.scale)
				 : 0,
		.segment = operand->mem.segment == ZYDIS_REGISTER_FS ? SEGMENT_FS : 0,
		.narrow = insn->decoded.address_width == 32 && operand->mem.base != ZYDIS_REGISTER_RSP,
		.offset = (int32_t)operand->mem.disp.value,
	};
}

void emit_address(struct emitter *e, enum reg into, const ZydisDecodedOperand *operand)
{
	struct place place = place_of(e->insn, operand);
	place.segment = 0;
	if (place.base == NO_REG && place.index == NO_REG) {
		emit_borrow(e, into);
		emit_constant(e, into,
			      operand->mem.base == ZYDIS_REGISTER_RIP ? insn_target(e->insn)
								      : (uint64_t)operand->mem.disp.value);
		return;
	}
	uint16_t used =
		(place.base == NO_REG ? 0 : 1 << place.base) | (place.index == NO_REG ? 0 : 1 << place.index);
	emit_give_back(e, used & ~(1 << into));
	if (used & 1 << into)
		emit_client_value(e, into, into);
	emit_borrow(e, into);
	emit_memory(e, WIDE | OP_LEA, into, place);
}

uint8_t *emit_jump(struct emitter *e, enum condition condition, const uint8_t *target)
{
	if (condition == ALWAYS)
		EMIT(e, 0xe9);
	else
		EMIT(e, 0x0f, 0x80 | condition);
	emit_u32(e, target ? target - (e->at + sizeof(uint32_t)) : 0);
	return e->at;
}

uint8_t *emit_short_jump(struct emitter *e, uint8_t opcode)
{
	EMIT(e, opcode, 0);
	return e->at;
}

void emit_land(struct emitter *e, uint8_t *jump)
{
	int32_t distance = (int32_t)(e->at - jump);
	memcpy(jump - sizeof distance, &distance, sizeof distance);
}

void emit_land_short(struct emitter *e, uint8_t *jump)
{
	jump[-1] = e->at - jump;
}

struct emitter emit_divert(struct emitter *e, enum area area)
{
	struct emitter main = *e;
	cache_commit(e);
	e->area = area;
	e->at = cache_emitter(area).at;
	if (!e->faultless)
		cache_mark(e, false);
	return main;
}

struct emitter emit_aside(struct emitter *e)
{
	return emit_divert(e, AREA_ASIDE);
}

void emit_aside_end(struct emitter *e, const struct emitter *main)
{
	cache_commit(e);
	*e = *main;
}

void emit_exit(struct emitter *e, struct exit exit)
{
	exit.borrowed = e->borrowed;
	emit_jump(e, ALWAYS, cache_stub(cache_new_exit(exit)));
}

void emit_helper(struct emitter *e, dbt_helper *helper, uint64_t argument)
{
	enum {
		JUMP_SIZE = 5
	};
	emit_exit(e, (struct exit){ .kind = EXIT_HELPER,
				    .pc = e->insn->pc,
				    .site = e->at + JUMP_SIZE,
				    .helper = helper,
				    .argument = argument });
}

/* switch_quick returns past the first two instructions that follow its call, to have the helper run. */
void emit_quick(struct emitter *e, const struct dbt_quick *quick, dbt_helper *then)
{
	emit_memory(e, WIDE | OP_STORE, RSP, IN_THREAD(regs[RSP]));
	emit_memory(e, WIDE | OP_STORE, RSI, IN_THREAD(regs[RSI]));
	emit_memory(e, WIDE | OP_LOAD, RSP, FROM_GS(NO_REG, THREAD_HOST_SP));
	emit_constant(e, RSI, (uintptr_t)quick);
	EMIT(e, 0xff, 0x15, QUICK_RETURN_SIZE, 0, 0, 0); /* call [rip + distance] */
	emit_memory(e, WIDE | OP_LOAD, RSP, IN_THREAD(regs[RSP]));
	uint8_t *over = emit_short_jump(e, JUMP_SHORT);
	emit_bytes(e, &(const uint8_t *){ switch_quick }, sizeof(void *));
	emit_memory(e, WIDE | OP_LOAD, RSP, IN_THREAD(regs[RSP]));
	emit_helper(e, then, (uintptr_t)quick);
	emit_land_short(e, over);
}

void emit_link(struct emitter *e, enum condition condition, uint64_t pc, uint8_t version)
{
	static const uint8_t nops[][3] = { { 0x90 }, { 0x66, 0x90 }, { 0x0f, 0x1f, 0x00 } };
	size_t opcode_size = condition == ALWAYS ? 1 : 2;
	size_t room = PATCH_LINE - (uintptr_t)(e->at + opcode_size) % PATCH_LINE;
	if (room < sizeof(uint32_t))
		emit_bytes(e, nops[room - 1], room);
	uint32_t exit = cache_new_exit((struct exit){ .kind = EXIT_LINK,
						      .pc = pc,
						      .version = version,
						      .site = e->at + opcode_size + sizeof(uint32_t) });
	emit_jump(e, condition, cache_stub(exit));
	/* The host links to checked code only after seeing that it may still be executed. */
	struct trace *to = cache_find(pc, version);
	if (to && !to->checked)
		cache_link(exit, to);
}

void emit_switch(struct emitter *e, uint8_t version)
{
	uint16_t borrowed = e->borrowed;
	emit_give_back(e, UINT16_MAX);
	emit_link(e, ALWAYS, e->insn->pc, version);
	set_borrowed(e, borrowed);
}
