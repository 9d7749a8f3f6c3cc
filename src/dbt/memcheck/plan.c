#include "dbt/memcheck/plan.h"

#include "dbt/core/cache.h"
#include "dbt/memcheck/internal.h"

enum {
	XSAVE_SIZE = 832, /* With AVX. */
};

static struct arena steps;

static bool touches_nothing(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_CLFLUSHOPT:
	case ZYDIS_CATEGORY_CLWB:
	case ZYDIS_CATEGORY_CET:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_SYSCALL:
		return true;
	default:
		return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
	}
}

static struct operand register_operand(ZydisRegister reg)
{
	static const ZydisRegister firsts[] = { ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0,
						ZYDIS_REGISTER_ZMM0 };
	if (reg_of(reg) != NO_REG)
		return (struct operand){ .kind = OPERAND_GENERAL,
					 .number = reg_of(reg),
					 .high = reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH };
	for (size_t i = 0; i < COUNT_OF(firsts); i++)
		if (reg >= firsts[i] && reg < firsts[i] + VECTOR_COUNT)
			return (struct operand){ .kind = OPERAND_VECTOR, .number = reg - firsts[i] };
	return (struct operand){ .kind = OPERAND_CONSTANT };
}

static struct operand memory_operand(const struct dbt_insn *insn, const ZydisDecodedOperand *given)
{
	struct place place = place_of(insn, given);
	bool touched = given->mem.type == ZYDIS_MEMOP_TYPE_MEM || given->mem.type == ZYDIS_MEMOP_TYPE_VSIB;
	struct operand operand = {
		.kind = touched ? OPERAND_MEMORY : OPERAND_CONSTANT,
		.fs = place.segment,
		.narrow = place.narrow,
		.base = (int8_t)place.base,
		.index = (int8_t)place.index,
		.shift = place.shift,
		.value = given->mem.base == ZYDIS_REGISTER_RIP ? (int64_t)insn_target(insn)
							       : given->mem.disp.value,
	};
	bool pushes = given->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && place.base == RSP &&
		      (given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
	if (pushes)
		operand.value = -given->size / 8;
	return operand;
}

struct operand operand_of(const struct dbt_insn *insn, const ZydisDecodedOperand *given)
{
	struct operand operand = { .kind = OPERAND_CONSTANT };
	if (given->type == ZYDIS_OPERAND_TYPE_REGISTER)
		operand = register_operand(given->reg.value);
	else if (given->type == ZYDIS_OPERAND_TYPE_MEMORY)
		operand = memory_operand(insn, given);
	else
		operand.value = given->imm.value.s;
	bool saves_state = insn->decoded.meta.category == ZYDIS_CATEGORY_XSAVE ||
			   insn->decoded.meta.category == ZYDIS_CATEGORY_XSAVEOPT;
	operand.size = saves_state && operand.kind == OPERAND_MEMORY ? XSAVE_SIZE : given->size / 8;
	operand.written = given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	operand.read = given->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE);
	return operand;
}

bool insn_read(struct dbt_insn *insn, uint64_t pc)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	return dbt_read(bytes, pc, sizeof bytes) &&
	       insn_decode(insn, pc, (struct bytes){ bytes, sizeof bytes }, true) == DECODED;
}

uint64_t address_in(struct dbt_thread *thread, const struct operand *operand)
{
	return work_address(&(struct work){ .thread = thread, .step = &(struct step){ .borrowed = 0 } },
			    operand);
}

static bool is_in_class(const ZydisDecodedOperand *given, ZydisRegisterClass class)
{
	return given->type == ZYDIS_OPERAND_TYPE_REGISTER && ZydisRegisterGetClass(given->reg.value) == class;
}

/* Not the flags, the masks, nor the pointers that an instruction moves on the side. */
static bool is_data(const ZydisDecodedOperand *given)
{
	if (is_in_class(given, ZYDIS_REGCLASS_MASK))
		return false;
	if (given->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    given->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		return true;
	return given->reg.value != ZYDIS_REGISTER_RSP &&
	       register_operand(given->reg.value).kind != OPERAND_CONSTANT;
}

uint16_t flags_changed(const ZydisDecodedInstruction *decoded)
{
	const ZydisAccessedFlags *flags = decoded->cpu_flags;
	return (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & STATUS_FLAGS;
}

static bool is_bit_string(const struct dbt_insn *insn, const struct rule_row *row)
{
	return row->rule == rule_bit && insn->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       insn->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
}

struct footprint footprint_of(const struct dbt_insn *insn)
{
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	struct footprint print = { 0 };
	if (touches_nothing(decoded))
		return print;
	const struct rule_row *row = rule_row_of(decoded);
	print.slots = insn->registers & ~(1U << RSP);
	if ((decoded->cpu_flags->tested & STATUS_FLAGS) || flags_changed(decoded))
		print.slots |= 1U << SLOT_FLAGS;
	if (row->rule == rule_x87)
		print.slots |= 1U << SLOT_X87;
	if (row->run == run_state_change)
		return (struct footprint){ .slots = UINT32_MAX << SLOT_VECTORS };
	enum spread_kind spread = spread_of(insn).kind;
	print.always = row->run || is_bit_string(insn, row) || spread > SPREAD_WHOLE;
	for (const ZydisDecodedOperand *given = insn->operands;
	     given < insn->operands + decoded->operand_count; given++) {
		if (given->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
		    (given->type == ZYDIS_OPERAND_TYPE_REGISTER && given->reg.value < ZYDIS_REGISTER_XMM0))
			continue;
		struct operand operand = operand_of(insn, given);
		print.uses_vectors |= operand.kind == OPERAND_VECTOR;
		if (operand.kind == OPERAND_VECTOR)
			print.slots |= 1U << (SLOT_VECTORS + operand.number);
		if (operand.kind != OPERAND_MEMORY || print.count == COUNT_OF(print.accesses))
			continue;
		if (operand.size <= VECTOR_SIZE || spread)
			print.accesses[print.count++] = operand;
		else
			print.always |= operand.written;
	}
	return print;
}

struct step *step_new(const struct emitter *e, step_runner *run, unsigned operand_count)
{
	struct step *step = arena_alloc(&steps, sizeof *step + operand_count * sizeof *step->operands);
	step->quick.run = run;
	step->borrowed = e->borrowed;
	step->with_origins = memcheck.config->track_origins;
	return step;
}

void steps_free(void)
{
	arena_free(&steps);
}

static void add_operand(struct step *step, struct operand operand)
{
	if (step->count < OPERANDS_MAX)
		step->operands[step->count++] = operand;
}

static void add_constant(struct step *step, int64_t value)
{
	add_operand(step, (struct operand){ .size = 8, .read = true, .value = value });
}

static void add_address_parts(struct step *step)
{
	struct operand address = step->operands[--step->count];
	const int8_t parts[] = { address.base, address.index };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		add_operand(step,
			    (struct operand){ .kind = parts[i] == NO_REG ? OPERAND_CONSTANT : OPERAND_GENERAL,
					      .number = parts[i] == NO_REG ? 0 : parts[i],
					      .size = 8,
					      .read = true,
					      .shift = address.shift });
	add_constant(step, address.value);
}

static void find_roles(struct step *step)
{
	unsigned sources = 0;
	for (unsigned i = step->count; i--;)
		if (step->operands[i].written)
			step->target = i;
	for (unsigned i = 0; i < step->count && sources < COUNT_OF(step->sources); i++)
		if (step->operands[i].read)
			step->sources[sources++] = i;
}

static bool is_idiom(const struct step *step)
{
	const struct operand *a = &step->operands[step->sources[0]], *b = &step->operands[step->sources[1]];
	return a->kind == b->kind && (a->kind == OPERAND_GENERAL || a->kind == OPERAND_VECTOR) &&
	       a->number == b->number && a->high == b->high;
}

static void plan_x87(struct step *step, const struct dbt_insn *insn)
{
	const char *name = ZydisMnemonicGetString(insn->decoded.mnemonic), *end = strchr(name, 0);
	for (const ZydisDecodedOperand *given = insn->operands;
	     given < insn->operands + insn->decoded.operand_count; given++) {
		unsigned number = given->reg.value - ZYDIS_REGISTER_ST0;
		if (given->type != ZYDIS_OPERAND_TYPE_REGISTER || number >= 8)
			continue;
		step->x87_read |=
			!!(given->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
			<< number;
		step->x87_written |= !!(given->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) << number;
	}
	bool splits = !strcmp(name, "fptan") || !strcmp(name, "fsincos") || !strcmp(name, "fxtract");
	if (strstr(name, "ld") || splits) {
		step->x87_pushed = 1;
		step->x87_written = splits ? 3 : 1;
	} else if (end[-1] == 'p' || !strcmp(name, "fpatan") || strstr(name, "fyl2x")) {
		step->x87_pushed = end[-2] == 'p' && end[-1] == 'p' ? -2 : -1;
	}
}

/* Compilers copy structs with such, once AVX-512 is allowed. */
static bool is_narrow_evex_move(const ZydisDecodedInstruction *decoded)
{
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && !insn_is_masked(decoded) &&
	       decoded->avx.vector_length <= 8 * VECTOR_SIZE &&
	       strncmp(ZydisMnemonicGetString(decoded->mnemonic), "vmovdq", strlen("vmovdq")) == 0;
}

/* The results of MMX and of the rest of AVX-512 count as defined. */
static bool is_untracked(const struct dbt_insn *insn)
{
	for (unsigned i = 0; i < insn->decoded.operand_count; i++)
		if (is_in_class(&insn->operands[i], ZYDIS_REGCLASS_MMX) ||
		    is_in_class(&insn->operands[i], ZYDIS_REGCLASS_MASK))
			return !is_narrow_evex_move(&insn->decoded);
	return insn->decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
}

static bool is_plain_move(const struct step *step)
{
	const struct operand *target = &step->operands[step->target],
			     *source = &step->operands[step->sources[0]];
	bool copies =
		step->rule == rule_copy || (step->rule == rule_shuffle && target->size >= VECTOR_SIZE / 2);
	for (unsigned i = 0; step->rule == rule_shuffle && i < target->size; i++)
		copies &= step->order[i] == 1 + VECTOR_SIZE + i;
	return copies && step->count == 2 && !step->with_origins && target->size == source->size &&
	       target->size >= sizeof(uint64_t) && source->kind != OPERAND_CONSTANT &&
	       target->kind != OPERAND_CONSTANT &&
	       !(target->kind == OPERAND_GENERAL && target->number == RSP);
}

static void adjust_to_rule(struct step *step, const struct dbt_insn *insn)
{
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	step_rule *rule = step->rule;
	if (rule == rule_set || rule == rule_choose || rule == rule_branch)
		step->lane = decoded->opcode & 0xf;
	if (rule == rule_add && step->variant == PLAIN && is_idiom(step)) {
		step->rule = rule_shift;
		step->variant = SHIFT_LEFT;
		step->operands[1] = (struct operand){ .size = 1, .read = true, .value = 1 };
	}
	if (rule == rule_x87)
		plan_x87(step, insn);
	if (rule == rule_multiply && decoded->operand_count_visible == 1)
		step->rule = rule_whole;
	if (rule == rule_shuffle && is_narrow_evex_move(decoded))
		for (unsigned i = 0; i < step->operands[0].size; i++)
			step->order[i] = 1 + VECTOR_SIZE + i;
	else if (rule == rule_shuffle && !shuffle_learn(insn, step))
		step->rule = rule_whole;
	if (step->quick.run == run_string) {
		step->lane = decoded->operand_width / 8;
		step->repeated = decoded->attributes &
				 (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
		if (step->variant == STRING_WHILE_EQUAL && (decoded->attributes & ZYDIS_ATTRIB_HAS_REPNE))
			step->variant = STRING_WHILE_UNEQUAL;
	}
}

struct step *step_of(const struct emitter *e, const struct footprint *footprint, bool unchecked)
{
	const struct dbt_insn *insn = e->insn;
	const ZydisDecodedInstruction *decoded = &insn->decoded;
	const struct rule_row *row = rule_row_of(decoded);
	struct step *step =
		step_new(e, row->run ? row->run : run_step, MIN(decoded->operand_count + 2, OPERANDS_MAX));
	step->rule = is_untracked(insn) || !memcheck.config->undefined_values ? rule_defined : row->rule;
	step->slots = footprint->slots;
	step->unchecked = unchecked;
	step->spread = spread_of(insn);
	step->variant = is_bit_string(insn, row) ? BIT_STRING : row->variant;
	step->lane = row->lane;
	step->source_lane = row->source_lane;
	step->vex = decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	step->tested = decoded->cpu_flags->tested & STATUS_FLAGS;
	step->computed = decoded->cpu_flags->modified & STATUS_FLAGS;
	step->cleared = flags_changed(decoded) & ~step->computed;
	for (const ZydisDecodedOperand *given = insn->operands;
	     given < insn->operands + decoded->operand_count; given++)
		if (is_data(given))
			add_operand(step, operand_of(insn, given));
	if (flags_changed(decoded) & (FLAG_SIGN | FLAG_OVERFLOW))
		step->computed |= ORDER_IS_KNOWN;
	if (row->rule == rule_address)
		add_address_parts(step);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_INC || decoded->mnemonic == ZYDIS_MNEMONIC_DEC)
		add_constant(step, 1);
	find_roles(step);
	if (row->idiom && is_idiom(step) && step->rule != rule_defined) {
		step->operands[step->sources[0]].read = step->operands[step->sources[1]].read = false;
		step->rule = rule_whole;
	}
	adjust_to_rule(step, insn);
	if (!step->unchecked && is_plain_move(step))
		step->quick.run = run_move;
	return step;
}
