/* A new frame starts undefined. So does the red zone below it, where the code may use that. */
#include "dbt/core/cache.h"
#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/plan.h"

enum {
	WORDS_UP_TO = 48,
	VECTORS_UP_TO = 512,
	SCAN_SIZE = 192,
	OP_VECTOR_LOAD = 0x0f10,
	OP_VECTOR_STORE = 0x0f11,
};

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool is_move(const struct dbt_insn *insn, ZydisRegister to, ZydisRegister from)
{
	return insn->decoded.mnemonic == ZYDIS_MNEMONIC_MOV && is_register(&insn->operands[0], to) &&
	       is_register(&insn->operands[1], from);
}

/* Only hot code is spared the work, and only if nothing in its bytes looks like [rsp - n]. */
static bool may_use_red_zone(const struct emitter *e, uint64_t pc)
{
	uint8_t bytes[SCAN_SIZE];
	if (e->area != AREA_HOT)
		return true;
	if (!pc || !dbt_read(bytes, pc, sizeof bytes))
		return false;
	for (size_t i = 0; i + 2 < sizeof bytes; i++)
		if ((bytes[i] & 0xc7) == 0x44 && bytes[i + 1] == 0x24 && bytes[i + 2] >= 0x80)
			return true;
	return false;
}

/* The function's start, which is where valgrind puts it. */
static uint32_t origin_at(uint64_t pc)
{
	struct site site = dbt_site(pc);
	struct code_extent extent;
	if (site.module->kind == MODULE_FILE && symbolizer_extent(dbt_symbolizer(), site, &extent))
		pc -= site.address - extent.start;
	return origin_make(ORIGIN_STACK, callers_at(pc));
}

static void emit_growth(struct emitter *e, struct operand amount, enum rule_variant variant, uint8_t skipped,
			uint64_t owner)
{
	struct step *step = step_new(e, run_stack_growth, 1);
	step->operands[0] = amount;
	step->variant = variant;
	step->lane = skipped;
	step->origin = step->with_origins ? origin_at(owner) : 0;
	emit_quick(e, &step->quick, report_troubles);
}

/* The `size` bytes that end `skipped` below the top. */
static void emit_paint(struct emitter *e, uint8_t skipped, uint64_t size, uint64_t owner)
{
	if (size > VECTORS_UP_TO || memcheck.config->track_origins)
		return emit_growth(e, (struct operand){ .value = (int64_t)size }, PLAIN, skipped, owner);
	struct place place = { .base = RSP,
			       .index = emit_shadow_distance(e),
			       .offset = -(int32_t)(size + skipped) };
	if (size > WORDS_UP_TO) {
		emit_memory(e, OP_VECTOR_STORE, 0, IN_TOOL(struct registers, kept_vector));
		EMIT(e, 0x66, 0x0f, 0x76, 0xc0); /* pcmpeqd xmm0, xmm0 */
		for (; place.offset + skipped <= -16; place.offset += 16)
			emit_memory(e, OP_VECTOR_STORE, 0, place);
		emit_memory(e, OP_VECTOR_LOAD, 0, IN_TOOL(struct registers, kept_vector));
	}
	for (; place.offset + skipped <= -8; place.offset += 8) {
		emit_memory(e, WIDE | OP_STORE_IMMEDIATE, 0, place);
		emit_u32(e, UINT32_MAX);
	}
}

static int64_t constant_growth(const struct dbt_insn *insn)
{
	const ZydisDecodedOperand *source = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->decoded.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_LEA)
		return source->mem.base == ZYDIS_REGISTER_RSP && !source->mem.index ? -source->mem.disp.value
										    : 0;
	if (source->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return 0;
	return mnemonic == ZYDIS_MNEMONIC_SUB   ? source->imm.value.s
	       : mnemonic == ZYDIS_MNEMONIC_ADD ? -source->imm.value.s
						: 0;
}

/* Assembly steps over the red zone with exactly its size, and a prologue may save registers there first. */
static bool red_zone_may_be_live(const struct emitter *e, int64_t growth)
{
	for (const struct dbt_insn *insn = e->insn; insn-- > e->insns;) {
		const ZydisDecodedOperand *first = &insn->operands[0];
		if (insn->decoded.mnemonic == ZYDIS_MNEMONIC_PUSH)
			return false;
		if (insn->decoded.operand_count && first->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    first->mem.base == ZYDIS_REGISTER_RSP && first->mem.disp.value < 0)
			return true;
	}
	return growth == RED_ZONE;
}

/* clang's alloca computes the new top in a copy of RSP. Any other move is a return, or a change of stacks. */
static bool is_copy_of_top(const struct emitter *e, ZydisRegister reg)
{
	bool lowered = false;
	for (const struct dbt_insn *insn = e->insn; insn-- > e->insns;) {
		ZydisMnemonic mnemonic = insn->decoded.mnemonic;
		if (!insn->decoded.operand_count || !is_register(&insn->operands[0], reg))
			continue;
		if (mnemonic != ZYDIS_MNEMONIC_SUB && mnemonic != ZYDIS_MNEMONIC_ADD &&
		    mnemonic != ZYDIS_MNEMONIC_AND)
			return lowered && is_move(insn, reg, ZYDIS_REGISTER_RSP);
		lowered = true;
	}
	return false;
}

static void emit_move_of_top(struct emitter *e)
{
	const struct dbt_insn *insn = e->insn;
	const ZydisDecodedOperand *source = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->decoded.mnemonic;
	int64_t growth = constant_growth(insn);
	if (growth > 0 && !red_zone_may_be_live(e, growth))
		emit_paint(e, 0, growth + (may_use_red_zone(e, insn->pc) ? RED_ZONE : 0), insn->pc);
	if (source->type != ZYDIS_OPERAND_TYPE_REGISTER || reg_of(source->reg.value) == NO_REG)
		return;
	struct operand amount = { .kind = OPERAND_GENERAL, .number = reg_of(source->reg.value), .size = 8 };
	if (mnemonic == ZYDIS_MNEMONIC_SUB)
		emit_growth(e, amount, PLAIN, 0, insn->pc);
	else if (mnemonic == ZYDIS_MNEMONIC_MOV && is_copy_of_top(e, source->reg.value))
		emit_growth(e, amount, INVERTED, 0, insn->pc);
}

/* Unoptimised code reaches the red zone through RBP, in a function that calls nothing. */
static bool starts_leaf_frame(const struct emitter *e)
{
	if (e->insn == e->insns || e->insn[-1].decoded.mnemonic != ZYDIS_MNEMONIC_PUSH ||
	    !is_move(e->insn, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_RSP))
		return false;
	const struct dbt_insn *next = e->insn + 1;
	return next < e->insns + e->trace->count && !(next->registers & 1 << RSP);
}

void emit_new_frame(struct emitter *e)
{
	const struct dbt_insn *insn = e->insn;
	if (!(insn->registers & 1 << RSP))
		return;
	uint64_t callee = insn_is_direct(insn) ? insn_target(insn) : 0;
	if (insn->decoded.operand_count_visible == 2 && is_register(&insn->operands[0], ZYDIS_REGISTER_RSP))
		emit_move_of_top(e);
	else if (starts_leaf_frame(e) || (insn_flow(insn) == FLOW_RETURN && may_use_red_zone(e, 0)))
		emit_paint(e, 0, RED_ZONE, insn->pc);
	else if (insn_flow(insn) == FLOW_CALL && may_use_red_zone(e, callee))
		emit_paint(e, sizeof(uint64_t), RED_ZONE, callee ? callee : insn->pc);
}
