/* Translates one instruction: a copy for most, and for transfers of control the code that finds the target's
 * translation. None of it changes the flags. */
#include "dbt/core/cache.h"

enum {
	OP_POP = 0x8f,
	OP_GROUP = 0xff,
	EXTENSION_JUMP = 4,
};

static bool is_in_reach(const struct emitter *e, uint64_t address)
{
	int64_t distance = (int64_t)(address - (uintptr_t)e->at);
	return distance > INT32_MIN + PAGE_BYTES && distance < INT32_MAX - PAGE_BYTES;
}

/* A thread that steps towards a precise mark must not push or pop the trap flag, nor step through a
 * repetition. */
static bool must_not_be_stepped(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_PUSHFQ || decoded->mnemonic == ZYDIS_MNEMONIC_POPFQ ||
	       (decoded->attributes &
		(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
}

void emit_copy(struct emitter *e)
{
	const struct dbt_insn *insn = e->insn;
	size_t size = insn->decoded.length;
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	memcpy(bytes, insn->bytes, sizeof bytes);
	emit_give_back(e, insn->registers);
	if (insn_is_rip_relative(insn) && is_in_reach(e, insn_target(insn))) {
		int32_t distance = (int32_t)(insn_target(insn) - (uintptr_t)(e->at + size));
		memcpy(bytes + insn->decoded.raw.disp.offset, &distance, sizeof distance);
	} else if (insn_is_rip_relative(insn)) {
		enum reg base = insn_rebase(insn, bytes);
		emit_borrow(e, base);
		emit_constant(e, base, insn_target(insn));
	}
	if (must_not_be_stepped(&insn->decoded))
		cache_mark(e, true);
	emit_bytes(e, bytes, size);
}

/* Leaves the new value in ECX. */
void emit_count(struct emitter *e, uint32_t *counter, int step)
{
	emit_borrow(e, RCX);
	EMIT(e, OP_LOAD, 0x0d); /* mov ecx, [rip + distance] */
	emit_u32(e, (uint8_t *)counter - (e->at + sizeof(uint32_t)));
	emit_memory(e, OP_LEA, RCX, BASED(RCX, step));
	EMIT(e, OP_STORE, 0x0d);
	emit_u32(e, (uint8_t *)counter - (e->at + sizeof(uint32_t)));
}

/* Returns the version to go on in. */
static uint8_t tell_way(struct emitter *e, struct dbt_way way)
{
	way.done = emitter_index(e) + 1;
	e->faultless = true;
	TELL_TOOL(way_out, e, &way);
	return way.version;
}

static void emit_direct(struct emitter *e, bool taken)
{
	uint64_t target = taken ? insn_target(e->insn) : insn_end(e->insn);
	uint8_t version =
		tell_way(e, (struct dbt_way){ .transfer = TRANSFER_JUMP, .target = target, .taken = taken });
	emit_give_back(e, UINT16_MAX);
	emit_link(e, ALWAYS, target, version);
}

static bool tests_flags_only(const struct dbt_insn *insn)
{
	return insn->decoded.opcode < 0xe0; /* Or it is one of the loops, or jrcxz. */
}

/* Jumps to `target` if the branch goes the way that `taken` says. */
static void emit_condition(struct emitter *e, bool taken, const uint8_t *target)
{
	const struct dbt_insn *insn = e->insn;
	if (tests_flags_only(insn)) {
		emit_jump(e, (insn->decoded.opcode & 0xf) ^ !taken, target);
		return;
	}
	if (insn->decoded.address_width == 32)
		EMIT(e, 0x67);
	uint8_t *over = emit_short_jump(e, insn->decoded.opcode);
	if (taken) {
		uint8_t *jumped = over;
		over = emit_short_jump(e, JUMP_SHORT);
		emit_land_short(e, jumped);
	}
	emit_jump(e, ALWAYS, target);
	emit_land_short(e, over);
}

static void emit_side(struct emitter *e, bool taken, struct heat *heat)
{
	const struct dbt_insn *insn = e->insn;
	if (!tests_flags_only(insn))
		emit_give_back(e, 1 << RCX);
	e->faultless = true;
	if (tests_flags_only(insn) && !heat && !e->borrowed && !dbt.tool->way_out)
		return emit_link(e, (insn->decoded.opcode & 0xf) ^ !taken,
				 taken ? insn_target(insn) : insn_end(insn), 0);
	struct emitter main = emit_divert(e, e->area == AREA_HOT ? AREA_HOT_SIDE : AREA_FIRST_SIDE);
	const uint8_t *side = e->at;
	if (heat)
		emit_count(e, &heat->taken, 1);
	emit_direct(e, taken);
	emit_aside_end(e, &main);
	emit_condition(e, taken, side);
}

void emit_side_exit(struct emitter *e)
{
	emit_side(e, !e->insn->taken, NULL);
}

/* Falls through, with RCX given back, if the thread's target is `pc`. Otherwise jumps to `otherwise`. */
static void emit_target_test(struct emitter *e, uint64_t pc, const uint8_t *otherwise)
{
	e->borrowed = 1 << RCX;
	emit_memory(e, WIDE | OP_LOAD, RCX, IN_THREAD(target));
	if (pc <= INT32_MAX) {
		emit_memory(e, WIDE | OP_LEA, RCX, BASED(RCX, -(int32_t)pc));
	} else {
		emit_borrow(e, RAX);
		emit_constant(e, RAX, -pc);
		emit_memory(e, WIDE | OP_LEA, RCX, (struct place){ .base = RCX, .index = RAX });
		emit_give_back(e, 1 << RAX);
	}
	uint8_t *equal = emit_short_jump(e, JUMP_IF_RCX_ZERO);
	emit_jump(e, ALWAYS, otherwise);
	emit_land_short(e, equal);
	emit_give_back(e, 1 << RCX);
}

void emit_lookup(struct emitter *e)
{
	emit_memory(e, OP_LOAD_WORD, RCX, IN_THREAD(target));
	emit_memory(e, OP_GROUP, EXTENSION_JUMP,
		    (struct place){ .base = NO_REG,
				    .index = RCX,
				    .shift = 3,
				    .offset = (int32_t)(uintptr_t)cache_sieve() });
}

static void publish(uint64_t pc, const uint8_t *entry)
{
	__atomic_store_n(&cache_sieve()[(uint16_t)pc], entry, __ATOMIC_RELEASE);
}

/* The entry ends in a link, which outlives any one translation of the address. */
void sieve_add(struct trace *trace)
{
	uint64_t pc = trace->shown.pc;
	struct emitter e = cache_emitter(AREA_FIRST_SIDE);
	const uint8_t *entry = e.at;
	emit_target_test(&e, pc, cache_sieve()[(uint16_t)pc]);
	emit_link(&e, ALWAYS, pc, 0);
	cache_commit(&e);
	publish(pc, entry);
	trace->in_sieve = true;
}

void emit_sieve_entry(struct emitter *e, uint64_t pc)
{
	emit_target_test(e, pc, cache_sieve()[(uint16_t)pc]);
}

void sieve_publish(struct trace *trace, uint8_t *entry)
{
	trace->sieve_entry = entry;
	publish(trace->shown.pc, entry);
}

/* Takes away the branch by which the entry accepts its address. A jump of no distance lands on the next. */
void sieve_bypass(struct trace *trace)
{
	enum {
		JUMP_SIZE = 5,
		GIVE_BACK_SIZE = 9
	};
	uint8_t *branch_end = (uint8_t *)trace->code - GIVE_BACK_SIZE - JUMP_SIZE;
	__atomic_store_n(branch_end - 1, 0, __ATOMIC_RELEASE);
}

static void emit_fetch_target(struct emitter *e)
{
	const ZydisDecodedOperand *operand = &e->insn->operands[0];
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		emit_give_back(e, 1 << reg_of(operand->reg.value));
		emit_memory(e, WIDE | OP_STORE, reg_of(operand->reg.value), IN_THREAD(target));
		return;
	}
	struct place place = place_of(e->insn, operand);
	emit_give_back(e, e->insn->registers);
	emit_borrow(e, RCX);
	if (insn_is_rip_relative(e->insn)) {
		emit_constant(e, RCX, insn_target(e->insn));
		place.base = RCX;
		place.offset = 0;
	}
	emit_memory(e, WIDE | OP_LOAD, RCX, place);
	emit_memory(e, WIDE | OP_STORE, RCX, IN_THREAD(target));
}

static void keep_only_rcx(struct emitter *e)
{
	emit_give_back(e, UINT16_MAX & ~(1 << RCX));
	emit_borrow(e, RCX);
}

static struct place return_slot(enum reg index, uint8_t slot)
{
	struct place place = FROM_GS(NO_REG, offsetof(struct thread, returns) + slot * sizeof(void *));
	place.index = index;
	place.shift = index == NO_REG ? 0 : 3;
	return place;
}

/* A real call, so that the processor predicts the return. What it pushes is moved to the thread's `returns`,
 * and the client's address takes its place. */
static void emit_call(struct emitter *e)
{
	bool direct = insn_is_direct(e->insn);
	uint64_t back = insn_end(e->insn);
	if (!direct)
		emit_fetch_target(e);
	/* If the stack is full, the fault must come before the tool counts the call. */
	emit_memory(e, OP_STORE, RSP, BASED(RSP, -8));
	uint8_t version = tell_way(e, (struct dbt_way){ .transfer = TRANSFER_CALL,
							.target = direct ? insn_target(e->insn) : 0,
							.indirect = !direct });
	if (direct)
		emit_give_back(e, UINT16_MAX);
	else
		keep_only_rcx(e);
	EMIT(e, 0xe8, 0, 0, 0, 0);
	uint8_t *call = e->at;
	emit_target_test(e, back, cache_lookup_code());
	emit_link(e, ALWAYS, back, 0);

	emit_land(e, call);
	emit_memory(e, OP_POP, 0, return_slot(NO_REG, back));
	EMIT(e, 0x68); /* push */
	emit_u32(e, back);
	if (back > INT32_MAX) {
		emit_memory(e, OP_STORE_IMMEDIATE, 0, BASED(RSP, 4));
		emit_u32(e, back >> 32);
	}
	if (direct)
		emit_link(e, ALWAYS, insn_target(e->insn), version);
	else
		emit_lookup(e);
}

static void emit_return(struct emitter *e)
{
	emit_borrow(e, RCX);
	emit_memory(e, WIDE | OP_LOAD, RCX, BASED(RSP, 0));
	emit_memory(e, WIDE | OP_STORE, RCX, IN_THREAD(target));
	tell_way(e, (struct dbt_way){ .transfer = TRANSFER_RETURN, .indirect = true });
	keep_only_rcx(e);
	emit_memory(e, OP_LOAD_BYTE, RCX, BASED(RSP, 0));
	emit_memory(e, WIDE | OP_LOAD, RCX, return_slot(RCX, 0));
	emit_memory(e, WIDE | OP_STORE, RCX, BASED(RSP, 0));
	emit_bytes(e, e->insn->bytes, e->insn->decoded.length);
}

void emit_ending(struct emitter *e, struct heat *heat)
{
	switch (insn_flow(e->insn)) {
	case FLOW_BRANCH:
		/* In a hot trace the likelier way is the straight one. */
		emit_side(e, !e->insn->taken, heat);
		return emit_direct(e, e->insn->taken);
	case FLOW_JUMP:
		if (insn_is_direct(e->insn))
			return emit_direct(e, true);
		emit_fetch_target(e);
		tell_way(e, (struct dbt_way){ .transfer = TRANSFER_JUMP, .indirect = true });
		keep_only_rcx(e);
		return emit_lookup(e);
	case FLOW_CALL:
		return emit_call(e);
	case FLOW_RETURN:
		return emit_return(e);
	case FLOW_HOST:
		tell_way(e, (struct dbt_way){ .transfer = TRANSFER_HOST });
		return emit_exit(e, (struct exit){ .kind = insn_service(e->insn), .pc = insn_end(e->insn) });
	default:
		emit_copy(e);
		return emit_direct(e, false);
	}
}
