/* The code that runs before each instruction. A trace has two versions. The clean one assumes that the
 * registers it uses are defined, and only tests that the shadow of the memory it uses is zero. Where either
 * is not so it switches to the tracking one, which runs an instruction's step if any of its shadows is not
 * zero. */
#include "dbt/core/cache.h"
#include "dbt/memcheck/internal.h"
#include "dbt/memcheck/plan.h"

enum version {
	CLEAN,
	TRACKING
};

enum {
	OP_COMPARE_BYTE = 0x80,
	OP_COMPARE_SMALL = 0x83,
	OP_STORE_BYTE_IMMEDIATE = 0xc6,
	OP_TEST_IMMEDIATE = 0xf7,
	EXTENSION_COMPARE = 7,
	PREFIX_16_BITS = 0x66,
	KNOWN_MAX = 16,
	THREAD_HEADER_SIZE = 0x40, /* At FS, where the stack's canary is. */
};

static struct {
	struct footprint prints[TRACE_LENGTH_MAX];
	uint32_t slots_from[TRACE_LENGTH_MAX + 1];
	bool flags_live[TRACE_LENGTH_MAX];
	enum reg distance;
	struct operand known[KNOWN_MAX]; /* Memory that has been found clean. */
	unsigned known_count;
	bool unsure; /* Whether the registers are clean must be tested. */
	bool scans;
} trace;

static uint16_t flags_killed(const ZydisDecodedInstruction *decoded)
{
	ZydisInstructionCategory category = decoded->meta.category;
	bool may_not = category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_SYSCALL ||
		       ((category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE) &&
			!(decoded->raw.imm[0].value.u & 31));
	return may_not ? 0 : flags_changed(decoded);
}

static uint16_t flags_live_after(const struct emitter *e, const struct dbt_insn *last)
{
	enum flow flow = insn_flow(last);
	struct dbt_way way = { .target = flow == FLOW_ON ? insn_end(last) : insn_target(last) };
	bool goes_one_way = flow == FLOW_ON || (flow != FLOW_BRANCH && insn_is_direct(last));
	return goes_one_way && emit_flags_are_dead(e, &way) ? 0 : STATUS_FLAGS;
}

static bool compares_bytes(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);
	name += *name == 'v';
	return *name == 'p' && (strstr(name, "pcmp") || strstr(name, "pminu"));
}

void instrument_trace(struct emitter *e)
{
	unsigned count = e->trace->count;
	uint16_t live = flags_live_after(e, &e->insns[count - 1]);
	trace.slots_from[count] = trace.known_count = 0;
	trace.distance = NO_REG;
	trace.unsure = true;
	trace.scans = false;
	for (unsigned i = count; i--;) {
		const ZydisDecodedInstruction *decoded = &e->insns[i].decoded;
		trace.prints[i] = footprint_of(&e->insns[i]);
		if (!memcheck.config->undefined_values)
			trace.prints[i].slots = 0;
		memcheck.outcome.met_avx512 |= decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
		trace.slots_from[i] = trace.slots_from[i + 1] | trace.prints[i].slots;
		if (decoded->meta.category == ZYDIS_CATEGORY_COND_BR)
			live = STATUS_FLAGS;
		live = (live & ~flags_killed(decoded)) | (decoded->cpu_flags->tested & STATUS_FLAGS);
		trace.flags_live[i] = live;
		trace.scans |= trace.prints[i].uses_vectors && compares_bytes(decoded->mnemonic);
	}
	/* The string functions that have no symbol to be replaced by read whole vectors past the end. */
	trace.scans = trace.scans && is_system_code(e->trace->pc);
}

/* The one that the client will need last. */
static enum reg spare_register(const struct emitter *e, uint16_t taken)
{
	uint16_t spare = (uint16_t) ~(taken | e->insn->registers | 1 << RSP | 1 << RCX);
	for (const struct dbt_insn *insn = e->insn;
	     insn < e->insns + e->trace->count && (spare & ~insn->registers); insn++)
		spare &= ~insn->registers;
	return 31 - __builtin_clz(spare & e->borrowed ? spare & e->borrowed : spare);
}

enum reg emit_shadow_distance(struct emitter *e)
{
	if (trace.distance == NO_REG) {
		trace.distance = spare_register(e, 0);
		emit_borrow(e, trace.distance);
		emit_constant(e, trace.distance, SHADOW_DISTANCE);
	}
	return trace.distance;
}

static bool flags_are_live(const struct emitter *e)
{
	return trace.flags_live[emitter_index(e)];
}

/* If the flags are live, the result does not use RCX, which the tests then need. */
static struct place emit_shadow_place(struct emitter *e, const struct operand *access, uint16_t *taken)
{
	enum reg distance = emit_shadow_distance(e);
	struct place place = { access->base,   access->index,         access->shift, 0,
			       access->narrow, (int32_t)access->value };
	emit_give_back(e, ((place.base == NO_REG ? 0 : 1 << place.base) |
			   (place.index == NO_REG ? 0 : 1 << place.index)));
	bool far = place.offset != access->value || place.offset > INT32_MAX - access->size;
	if (!far && !access->fs && !place.narrow && place.index == NO_REG &&
	    !(place.base == RCX && flags_are_live(e)))
		return place.base == NO_REG ? BASED(distance, place.offset)
					    : (struct place){ .base = place.base,
							      .index = distance,
							      .offset = place.offset };
	enum reg address = spare_register(e, *taken | 1 << distance);
	*taken |= 1 << address;
	emit_borrow(e, address);
	if (place.offset != access->value)
		emit_constant(e, address, access->value);
	else
		emit_memory(e, WIDE | OP_LEA, address, place);
	if (access->fs) {
		enum reg base = spare_register(e, *taken | 1 << distance);
		emit_borrow(e, base);
		emit_memory(e, WIDE | OP_LOAD, base, IN_THREAD(fs));
		emit_memory(e, WIDE | OP_LEA, address, (struct place){ .base = address, .index = base });
	}
	return (struct place){ .base = address, .index = distance };
}

static void emit_sized(struct emitter *e, unsigned size, unsigned byte_opcode, unsigned opcode, int reg,
		       struct place place)
{
	if (size == 2)
		EMIT(e, PREFIX_16_BITS);
	emit_memory(e, size == 1 ? byte_opcode : (size == 8 ? WIDE : 0) | opcode, reg, place);
}

static void emit_clear(struct emitter *e, struct place place, unsigned size)
{
	emit_sized(e, size, OP_STORE_BYTE_IMMEDIATE, OP_STORE_IMMEDIATE, 0, place);
	emit_bytes(e, &(uint32_t){ 0 }, MIN(size, sizeof(uint32_t)));
}

static uint8_t *emit_jump_unless_rcx_zero(struct emitter *e, const uint8_t *target)
{
	uint8_t *zero = emit_short_jump(e, JUMP_IF_RCX_ZERO), *jump = emit_jump(e, ALWAYS, target);
	emit_land_short(e, zero);
	return jump;
}

/* Jumps unless each byte is `byte`, which is DEFINED or UNDEFINED. */
static uint8_t *emit_jump_unless(struct emitter *e, struct place place, unsigned size, uint8_t byte,
				 const uint8_t *target)
{
	static const unsigned signed_loads[] = { [1] = 0x0fbe, [2] = 0x0fbf, [4] = 0x63, [8] = OP_LOAD };
	if (!flags_are_live(e)) {
		emit_sized(e, size, OP_COMPARE_BYTE, OP_COMPARE_SMALL, EXTENSION_COMPARE, place);
		EMIT(e, byte);
		return emit_jump(e, IF_NOT_ZERO, target);
	}
	emit_memory(e, WIDE | signed_loads[size], RCX, place);
	if (byte)
		emit_memory(e, WIDE | OP_LEA, RCX, BASED(RCX, 1));
	return emit_jump_unless_rcx_zero(e, target);
}

/* RCX must be borrowed if the flags are live. */
static void emit_jump_if_dirty(struct emitter *e, uint32_t slots, const uint8_t *target)
{
	struct place dirty = IN_TOOL(struct registers, dirty);
	if (!flags_are_live(e)) {
		emit_memory(e, OP_TEST_IMMEDIATE, 0, dirty);
		emit_u32(e, slots);
		emit_jump(e, IF_NOT_ZERO, target);
		return;
	}
	if (__builtin_cpu_supports("bmi2")) {
		emit_constant(e, RCX, slots);
		EMIT(e, SEGMENT_GS, 0xc4, 0xe2, 0x72, 0xf5, 0x0c, 0x25); /* pext ecx, ecx, gs:[offset] */
		emit_u32(e, dirty.offset);
	} else {
		emit_memory(e, OP_LOAD, RCX, dirty);
	}
	emit_jump_unless_rcx_zero(e, target);
}

/* The first store to a new block or frame is common enough to need no step. */
static void emit_store_test(struct emitter *e, struct place place, unsigned size, const uint8_t *slow)
{
	uint8_t *jump = emit_jump_unless(e, place, size, DEFINED, NULL);
	struct emitter main = emit_aside(e);
	emit_land(e, jump);
	emit_jump_unless(e, place, size, UNDEFINED, slow);
	emit_clear(e, place, size);
	emit_jump(e, ALWAYS, main.at);
	emit_aside_end(e, &main);
}

static bool is_plain_stack_store(const struct operand *access)
{
	return access->base == RSP && access->index == NO_REG && !access->read;
}

static void emit_access(struct emitter *e, const struct operand *access, struct place place,
			const uint8_t *slow)
{
	for (unsigned left = access->size, size; left; left -= size, place.offset += (int32_t)size) {
		size = 1U << (31 - __builtin_clz(MIN(left, 8)));
		if (is_plain_stack_store(access))
			emit_clear(e, place, size);
		else if (access->read || !memcheck.config->undefined_values)
			emit_jump_unless(e, place, size, DEFINED, slow);
		else
			emit_store_test(e, place, size, slow);
	}
}

static bool is_known_clean(const struct operand *access)
{
	for (const struct operand *known = trace.known; known < trace.known + trace.known_count; known++)
		if (known->base == access->base && known->index == access->index &&
		    known->shift == access->shift && known->fs == access->fs &&
		    known->narrow == access->narrow && known->value <= access->value &&
		    access->value + access->size <= known->value + known->size)
			return true;
	return false;
}

static bool is_unchecked(const struct emitter *e, const struct operand *access)
{
	return trace.scans && !access->written && trace.prints[emitter_index(e)].uses_vectors;
}

static bool needs_test(const struct emitter *e, const struct operand *access)
{
	bool direct = access->index == NO_REG && access->base == NO_REG;
	if (direct && access->fs && (uint64_t)access->value < THREAD_HEADER_SIZE)
		return false;
	if (!memcheck.config->undefined_values && (direct || access->base == RSP))
		return false;
	return !is_unchecked(e, access) && !is_known_clean(access);
}

static void emit_step(struct emitter *e)
{
	const struct footprint *print = &trace.prints[emitter_index(e)];
	struct step *step = step_of(e, print, print->count && is_unchecked(e, &print->accesses[0]));
	emit_quick(e, &step->quick, report_troubles);
}

/* Returns where it starts. `back` is set to the jump that returns from it, if it does. */
static const uint8_t *emit_slow_way(struct emitter *e, uint8_t **back)
{
	struct emitter main = emit_aside(e);
	const uint8_t *start = e->at;
	if (e->trace->version == TRACKING) {
		emit_step(e);
		*back = emit_jump(e, ALWAYS, NULL);
	} else {
		emit_switch(e, TRACKING);
	}
	emit_aside_end(e, &main);
	return start;
}

/* Of two accesses the second is the stack's. */
static void emit_tests(struct emitter *e, uint32_t slots, const struct footprint *print)
{
	struct place places[COUNT_OF(print->accesses)];
	const struct operand *tested[COUNT_OF(print->accesses)];
	unsigned count = 0;
	uint16_t taken = 0;
	bool may_fail = slots;
	for (const struct operand *access = print->accesses; access < print->accesses + print->count;
	     access++)
		if (needs_test(e, access)) {
			places[count] = emit_shadow_place(e, access, &taken);
			tested[count++] = access;
			may_fail |= !is_plain_stack_store(access);
		}
	if (may_fail && flags_are_live(e))
		emit_borrow(e, RCX);
	uint8_t *back = NULL;
	const uint8_t *slow = may_fail ? emit_slow_way(e, &back) : NULL;
	if (slots)
		emit_jump_if_dirty(e, slots, slow);
	for (unsigned i = 0; i < count; i++) {
		emit_access(e, tested[i], places[i], slow);
		if (e->trace->version == CLEAN && trace.known_count < KNOWN_MAX)
			trace.known[trace.known_count++] = *tested[i];
	}
	if (back)
		emit_land(e, back);
}

/* What is known of memory and of the borrowed register does not outlast a change of the registers. */
static void forget_after(const struct emitter *e, const struct dbt_insn *insn)
{
	bool may_borrow =
		insn_is_rip_relative(insn) && (insn_target(insn) > INT32_MAX || (uintptr_t)e->at > INT32_MAX);
	if (trace.distance != NO_REG && (may_borrow || (e->insn->registers & 1 << trace.distance)))
		trace.distance = NO_REG;
	for (const ZydisDecodedOperand *given = insn->operands;
	     given < insn->operands + insn->decoded.operand_count; given++) {
		bool written = given->type == ZYDIS_OPERAND_TYPE_REGISTER &&
			       (given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
		enum reg reg = written ? reg_of(given->reg.value) : NO_REG;
		for (unsigned i = trace.known_count; reg != NO_REG && i--;)
			if (reg == RSP || trace.known[i].base == reg || trace.known[i].index == reg)
				trace.known[i] = trace.known[--trace.known_count];
	}
}

void instrument_instruction(struct emitter *e)
{
	unsigned index = emitter_index(e);
	const struct footprint *print = &trace.prints[index];
	if (index)
		forget_after(e, e->insn - 1);
	emit_replacement(e);
	if (print->always) {
		emit_step(e);
		trace.known_count = 0;
		trace.unsure = true;
	} else if (e->trace->version == TRACKING) {
		emit_tests(e, print->slots, print);
	} else {
		emit_tests(e, trace.unsure ? trace.slots_from[index] : 0, print);
		trace.unsure = false;
	}
	if (memcheck.config->undefined_values)
		emit_new_frame(e);
}
