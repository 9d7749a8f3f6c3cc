/* Instructions whose reach does not show in their operands. */
#include "dbt/memcheck/track/step.h"

static const union lanes defined;

/* No more than is mapped will be touched, but a wild count must not make the shadow's walk endless. */
static uint64_t reachable(uint64_t start, uint64_t size)
{
	enum {
		STRIDE = 64 << 10
	};
	uint8_t byte;
	for (uint64_t at = STRIDE; at < size; at += STRIDE)
		if (!dbt_read(&byte, start + at, 1))
			return at;
	return size;
}

static bool check_range(struct work *work, enum trouble_kind kind, uint64_t start, uint64_t size)
{
	uint64_t bad = shadow_find_forbidden(start, size);
	unsigned lane = work->step->lane;
	if (bad < size)
		work_trouble(work, kind, lane, start + bad / lane * lane);
	return bad == size;
}

/* An ascending move or store, all at once. False if it must go element by element. */
static bool run_in_bulk(struct work *work, uint64_t count)
{
	const struct step *step = work->step;
	uint64_t to = work_register(work, RDI), from = work_register(work, RSI);
	uint64_t size = reachable(to, MIN(count, DBT_WINDOW_END) * step->lane);
	if (!is_shadowed(to, size) || (step->variant == STRING_MOVE && !is_shadowed(from, size)))
		return true;
	if (step->variant == STRING_MOVE) {
		if (to - from < size)
			return false;
		check_range(work, TROUBLE_READ, from, size);
		check_range(work, TROUBLE_WRITE, to, size);
		shadow_copy(to, from, size, step->with_origins);
		return true;
	}
	if (work->registers->general[RAX] & mask_of(step->lane))
		return false;
	check_range(work, TROUBLE_WRITE, to, size);
	shadow_define(to, size);
	return true;
}

/* Tells whether the instruction goes on. */
static bool compare_elements(struct work *work, const union lanes *shadow, uint64_t value, uint64_t address)
{
	const struct step *step = work->step;
	union lanes other_shadow;
	uint64_t other = 0;
	work_load(work, address, step->lane, &other_shadow);
	dbt_read(&other, address, step->lane);
	uint64_t unknown = shadow->words[0] | other_shadow.words[0];
	if (unknown && !((value ^ other) & ~unknown)) {
		work_trouble(work, TROUBLE_CONDITION, 0, 0);
		return false;
	}
	return (value == other) == (step->variant == STRING_WHILE_EQUAL);
}

/* `source_lane` is 0 if the accumulator is the source. */
static bool run_element(struct work *work, uint64_t to, uint64_t from)
{
	const struct step *step = work->step;
	struct registers *registers = work->registers;
	uint64_t mask = mask_of(step->lane), value = work_register(work, RAX) & mask;
	union lanes shadow = { .words = { registers->general[RAX] & mask } };
	work->origin = step->source_lane ? 0 : registers->origins[RAX];
	if (step->source_lane && !dbt_read(&value, from, step->lane))
		return false;
	if (step->source_lane)
		work_load(work, from, step->lane, &shadow);
	if (step->variant == STRING_LOAD) {
		registers_set(registers, RAX,
			      (step->lane < 4 ? registers->general[RAX] & ~mask : 0) | shadow.words[0]);
		registers->origins[RAX] = work->origin;
		return true;
	}
	if (!dbt_read(&(uint8_t){ 0 }, to, 1))
		return false;
	if (step->variant != STRING_MOVE && step->variant != STRING_STORE)
		return compare_elements(work, &shadow, value, to);
	work_store(work, to, step->lane, &shadow);
	return true;
}

bool run_string(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	struct work work;
	work_begin(&work, thread, quick);
	const struct step *step = work.step;
	work_require(&work, step->repeated ? RCX : NO_REG, TROUBLE_CONDITION);
	work_require(&work, step->source_lane ? RSI : NO_REG, TROUBLE_VALUE);
	work_require(&work, step->variant != STRING_LOAD ? RDI : NO_REG, TROUBLE_VALUE);
	uint64_t count = step->repeated ? work_register(&work, RCX) : 1;
	int64_t stride = thread->flags & FLAG_DIRECTION ? -step->lane : step->lane;
	bool writes = step->variant == STRING_MOVE || step->variant == STRING_STORE;
	if (step->computed)
		registers_set_flags(work.registers, 0);
	if (writes && stride > 0 && run_in_bulk(&work, count))
		return work.registers->trouble_count;
	uint64_t to = work_register(&work, RDI), from = work_register(&work, RSI);
	for (; count-- && run_element(&work, to, from); to += stride)
		from += stride;
	return work.registers->trouble_count;
}

/* The one operand is how much the stack grows, or, if INVERTED, its new top. The first `lane` bytes are
 * skipped. */
bool run_stack_growth(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	enum {
		GROWTH_MAX = 1 << 30
	};
	struct work work;
	work_begin(&work, thread, quick);
	const struct step *step = work.step;
	uint64_t top = thread->regs[RSP], size = work_value(&work, 0).words[0];
	if (step->variant == INVERTED)
		size = top - size;
	top -= step->lane;
	if (size > GROWTH_MAX || !is_shadowed(top - size, size))
		return false;
	shadow_fill(top - size, size, UNDEFINED);
	if (step->with_origins)
		origins_fill(top - size, size, step->origin);
	return false;
}

/* The operands are the target, the mask and the source. */
bool run_masked_move(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	struct work work;
	work_begin(&work, thread, quick);
	const struct operand *target = &work.step->operands[0], *source = &work.step->operands[2];
	bool loads = source->kind == OPERAND_MEMORY;
	unsigned lane = work.step->lane;
	uint64_t address = work_address(&work, loads ? source : target);
	union lanes mask = work_value(&work, 1), piece = defined;
	union lanes shadow = loads ? defined : work.registers->vectors[source->number];
	work.origin = loads ? 0 : work.registers->origins[SLOT_VECTORS + source->number];
	for (unsigned at = 0; at < work.step->operands[1].size; at += lane) {
		if (!(mask.bytes[at + lane - 1] >> 7))
			continue;
		piece.words[0] = lane_get(&shadow, at, lane);
		if (loads)
			work_load(&work, address + at, lane, &piece);
		else
			work_store(&work, address + at, lane, &piece);
		lane_put(&shadow, at, lane, piece.words[0]);
	}
	if (loads) {
		registers_set_vector(work.registers, target->number, &shadow);
		work.registers->origins[SLOT_VECTORS + target->number] = work.origin;
	}
	return work.registers->trouble_count;
}

bool run_state_change(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	struct registers *registers = dbt_tool_area(thread);
	bool all = ((const struct step *)quick)->variant == STATE_ALL;
	if (all)
		registers->x87 = registers->x87_status = 0;
	for (uint32_t left = registers->dirty >> SLOT_VECTORS; left; left &= left - 1) {
		unsigned number = __builtin_ctz(left);
		const uint64_t *words = registers->vectors[number].words;
		registers_set_vector(registers, number,
				     all ? &defined : &(union lanes){ .words = { words[0], words[1] } });
	}
	return false;
}

/* An x87 register is known or unknown as a whole. */
void rule_x87(struct work *work)
{
	const struct step *step = work->step;
	struct registers *registers = work->registers;
	uint8_t stack = registers->x87, both = step->x87_read | step->x87_written;
	bool undefined = step->variant == X87_STATUS ? registers->x87_status : (stack & step->x87_read) != 0;
	if (undefined)
		work->origin = registers->origins[SLOT_X87];
	undefined |= work_reads_undefined(work);
	if (step->x87_pushed > 0)
		stack = (uint8_t)(stack << 1 & ~step->x87_written) | (undefined ? step->x87_written : 0);
	else if (step->variant == X87_EXCHANGE)
		stack ^= (stack & both) == both || !(stack & both) ? 0 : both;
	else
		stack = (stack & ~step->x87_written) | (undefined ? step->x87_written : 0);
	registers->x87 = step->x87_pushed < 0 ? stack >> -step->x87_pushed : stack;
	registers->x87_status = undefined;
	registers_note_x87(registers);
	if (!undefined)
		return;
	registers->origins[SLOT_X87] = work->origin;
	work->flags = STATUS_FLAGS;
	for (unsigned i = 0; i < step->count; i++)
		work->out[i].words[0] = work->out[i].words[1] = UINT64_MAX;
}
