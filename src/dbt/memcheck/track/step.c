/* Fetches the shadows of a step's operands, applies its rule, and puts them back. */
#include "dbt/memcheck/track/step.h"

void work_begin(struct work *work, struct dbt_thread *thread, const struct dbt_quick *quick)
{
	work->thread = thread;
	work->registers = dbt_tool_area(thread);
	work->registers->trouble_count = 0;
	work->step = (const struct step *)quick;
	work->flags = 0;
	work->origin = 0;
}

uint64_t work_register(const struct work *work, enum reg reg)
{
	return work->step->borrowed & 1 << reg ? work->thread->spill[reg] : work->thread->regs[reg];
}

#define FETCH_VECTOR(n)                                                             \
	case n:                                                                     \
		if (wide)                                                           \
			__asm__ volatile("vmovdqu %%ymm" #n ", %0" : "+m"(*value)); \
		else                                                                \
			__asm__ volatile("movdqu %%xmm" #n ", %0" : "+m"(*value));  \
		break;

void vector_fetch(unsigned number, bool wide, union lanes *value)
{
	/* clang-format off */
	switch (number) {
	FETCH_VECTOR(0) FETCH_VECTOR(1) FETCH_VECTOR(2) FETCH_VECTOR(3)
	FETCH_VECTOR(4) FETCH_VECTOR(5) FETCH_VECTOR(6) FETCH_VECTOR(7)
	FETCH_VECTOR(8) FETCH_VECTOR(9) FETCH_VECTOR(10) FETCH_VECTOR(11)
	FETCH_VECTOR(12) FETCH_VECTOR(13) FETCH_VECTOR(14) FETCH_VECTOR(15)
	}
	/* clang-format on */
}

union lanes work_value(const struct work *work, unsigned index)
{
	const struct operand *operand = &work->step->operands[index];
	union lanes value = { .words = { 0 } };
	if (operand->kind == OPERAND_GENERAL)
		value.words[0] =
			work_register(work, operand->number) >> 8 * operand->high & mask_of(operand->size);
	else if (operand->kind == OPERAND_VECTOR)
		vector_fetch(operand->number, work->step->vex, &value);
	else if (operand->kind == OPERAND_MEMORY)
		dbt_read(&value, work->addresses[index], MIN(operand->size, VECTOR_SIZE));
	else
		value.words[0] = operand->value;
	return value;
}

uint64_t work_address(const struct work *work, const struct operand *operand)
{
	uint64_t address = operand->value;
	if (operand->base != NO_REG)
		address += work_register(work, operand->base);
	if (operand->index != NO_REG)
		address += work_register(work, operand->index) << operand->shift;
	return (operand->narrow ? (uint32_t)address : address) + (operand->fs ? work->thread->fs : 0);
}

void work_trouble(struct work *work, enum trouble_kind kind, unsigned size, uint64_t address)
{
	struct registers *registers = work->registers;
	if (registers->trouble_count < TROUBLES_MAX)
		registers->troubles[registers->trouble_count++] =
			(struct trouble){ kind, size, work->origin, address };
}

static void set_dirty(struct registers *registers, unsigned slot, bool dirty)
{
	registers->dirty = (registers->dirty & ~(1U << slot)) | (uint32_t)dirty << slot;
}

static bool is_dirty(const union lanes *lanes)
{
	return lanes->words[0] | lanes->words[1] | lanes->words[2] | lanes->words[3];
}

void registers_set(struct registers *registers, enum reg reg, uint64_t shadow)
{
	if (reg == RSP)
		return;
	registers->general[reg] = shadow;
	set_dirty(registers, reg, shadow);
}

void registers_note_x87(struct registers *registers)
{
	set_dirty(registers, SLOT_X87,
		  registers->x87 || registers->x87_status || is_dirty(&registers->vectors[VECTOR_COUNT - 1]));
}

static void note_vector(struct registers *registers, unsigned number)
{
	if (SLOT_VECTORS + number == SLOT_X87)
		registers_note_x87(registers);
	else
		set_dirty(registers, SLOT_VECTORS + number, is_dirty(&registers->vectors[number]));
}

void registers_set_vector(struct registers *registers, unsigned number, const union lanes *shadow)
{
	registers->vectors[number] = *shadow;
	note_vector(registers, number);
}

void registers_set_flags(struct registers *registers, uint16_t shadow)
{
	registers->flags = shadow;
	set_dirty(registers, SLOT_FLAGS, shadow);
}

void work_require(struct work *work, enum reg reg, enum trouble_kind kind)
{
	if (reg == NO_REG || !work->registers->general[reg])
		return;
	work->origin = work->registers->origins[reg];
	work_trouble(work, kind, sizeof(uint64_t), 0);
	work->origin = 0;
	registers_set(work->registers, reg, 0);
}

static union lanes peek(uint64_t address, unsigned size)
{
	const loose_word *words = (const loose_word *)shadow_of(address);
	union lanes shadow = { .words = { 0 } };
	for (unsigned at = 0; at < size; at += 8)
		shadow.words[at / 8] = words[at / 8] & mask_of(size - at);
	return shadow;
}

static bool has_forbidden(const union lanes *shadow, unsigned size)
{
	for (unsigned at = 0; at < size; at += 8)
		if (has_forbidden_byte(shadow->words[at / 8]))
			return true;
	return false;
}

/* An aligned word that is partly allowed cannot fault, so compilers and libraries load such. */
static void load_forbidden(struct work *work, uint64_t address, unsigned size, union lanes *shadow)
{
	unsigned forbidden = 0;
	for (unsigned i = 0; i < size; i++)
		forbidden += shadow->bytes[i] == FORBIDDEN;
	bool tolerated = forbidden < size && size >= 4 && !(size & (size - 1)) && address % size == 0;
	for (unsigned i = 0; i < size; i++)
		if (shadow->bytes[i] == FORBIDDEN)
			shadow->bytes[i] = tolerated ? UNDEFINED : DEFINED;
	if (!tolerated)
		work_trouble(work, TROUBLE_READ, size, address);
}

void work_load(struct work *work, uint64_t address, unsigned size, union lanes *shadow)
{
	bool checked = size <= VECTOR_SIZE && !work->step->unchecked && is_shadowed(address, VECTOR_SIZE);
	*shadow = peek(address, checked ? size : 0);
	if (!is_dirty(shadow))
		return;
	if (has_forbidden(shadow, size))
		load_forbidden(work, address, size, shadow);
	for (unsigned i = 0; work->step->with_origins && !work->origin && i < size; i++)
		if (shadow->bytes[i])
			work->origin = *origin_of(address + i);
}

void work_store(struct work *work, uint64_t address, unsigned size, const union lanes *shadow)
{
	if (!is_shadowed(address, size + sizeof(uint64_t)))
		return;
	if (size > VECTOR_SIZE)
		return shadow_define(address, size);
	union lanes before = peek(address, size);
	bool forbidden = has_forbidden(&before, size);
	uint8_t *bytes = shadow_of(address);
	if (forbidden)
		work_trouble(work, TROUBLE_WRITE, size, address);
	unsigned at = 0;
	if (!forbidden && !has_forbidden(shadow, size))
		for (; at + 8 <= size; at += 8)
			*(loose_word *)(bytes + at) = shadow->words[at / 8];
	for (; at < size; at++)
		if (before.bytes[at] != FORBIDDEN)
			bytes[at] = storable(shadow->bytes[at]);
	for (at = 0; work->step->with_origins && at < size; at++)
		if (shadow->bytes[at])
			*origin_of(address + at) = work->origin;
}

static void fetch_memory(struct work *work, unsigned index)
{
	const struct step *step = work->step;
	const struct operand *operand = &step->operands[index];
	work_require(work, operand->base, TROUBLE_VALUE);
	work_require(work, operand->index, TROUBLE_VALUE);
	work->addresses[index] = work_address(work, operand);
	if (step->variant == BIT_STRING) {
		int64_t bit = (int64_t)sign_extend(work_value(work, 1).words[0], operand->size);
		work->addresses[index] += (bit >> __builtin_ctz(8 * operand->size)) * operand->size;
	}
	if (step->spread.kind)
		work_spread(work, operand, work->addresses[index]);
	else if (operand->read)
		work_load(work, work->addresses[index], operand->size, &work->in[index]);
}

static void fetch(struct work *work, unsigned index)
{
	const struct operand *operand = &work->step->operands[index];
	const struct registers *registers = work->registers;
	union lanes *in = &work->in[index], *out = &work->out[index];
	unsigned slot = operand->number;
	*in = *out = (union lanes){ .words = { 0 } };
	if (operand->kind == OPERAND_MEMORY)
		return fetch_memory(work, index);
	if (operand->kind == OPERAND_GENERAL)
		in->words[0] = registers->general[slot] >> 8 * operand->high & mask_of(operand->size);
	if (operand->kind == OPERAND_VECTOR) {
		*in = registers->vectors[slot];
		slot += SLOT_VECTORS;
		for (unsigned at = 0; operand->written && !work->step->vex && at < VECTOR_SIZE; at += 8)
			out->words[at / 8] =
				in->words[at / 8] & ~mask_of(operand->size - MIN(at, operand->size));
	}
	if (work->step->with_origins && !work->origin && operand->read && is_dirty(in))
		work->origin = registers->origins[slot];
}

static void put_back(struct work *work, unsigned index)
{
	const struct operand *operand = &work->step->operands[index];
	struct registers *registers = work->registers;
	const union lanes *out = &work->out[index];
	unsigned slot = operand->number;
	if (operand->kind == OPERAND_CONSTANT || (operand->kind == OPERAND_MEMORY && work->step->spread.kind))
		return;
	if (operand->kind == OPERAND_MEMORY)
		return work_store(work, work->addresses[index], operand->size, out);
	if (operand->kind == OPERAND_VECTOR) {
		registers_set_vector(registers, slot, out);
		slot += SLOT_VECTORS;
	} else {
		uint64_t mask = mask_of(operand->size) << 8 * operand->high;
		uint64_t kept = operand->size < 4 ? registers->general[slot] & ~mask : 0;
		registers_set(registers, slot, kept | (out->words[0] << 8 * operand->high & mask));
	}
	if (work->origin && slot != SLOT_FLAGS)
		registers->origins[slot] = work->origin;
}

bool run_step(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	struct work work;
	work_begin(&work, thread, quick);
	const struct step *step = work.step;
	struct registers *registers = work.registers;
	bool undefined = registers->dirty & step->slots;
	for (unsigned i = 0; i < step->count; i++) {
		fetch(&work, i);
		undefined |= is_dirty(&work.in[i]);
	}
	if (!work.origin && (registers->flags & step->tested))
		work.origin = registers->origins[SLOT_FLAGS];
	if (undefined)
		step->rule(&work);
	for (unsigned i = 0; i < step->count; i++)
		if (step->operands[i].written)
			put_back(&work, i);
	registers_set_flags(registers, (registers->flags & ~(step->computed | step->cleared)) |
					       (work.flags & step->computed));
	if (work.flags & step->computed)
		registers->origins[SLOT_FLAGS] = work.origin;
	return registers->trouble_count;
}

/* NULL if the operand is memory that may need a report. */
static loose_word *plain_shadow(const struct work *work, const struct operand *operand)
{
	struct registers *registers = work->registers;
	if (operand->kind == OPERAND_GENERAL)
		return &registers->general[operand->number];
	if (operand->kind == OPERAND_VECTOR)
		return registers->vectors[operand->number].words;
	uint64_t address = work_address(work, operand);
	if ((operand->base != NO_REG && registers->general[operand->base]) ||
	    (operand->index != NO_REG && registers->general[operand->index]) ||
	    !is_shadowed(address, VECTOR_SIZE))
		return NULL;
	return (loose_word *)shadow_of(address);
}

bool run_move(struct dbt_thread *thread, const struct dbt_quick *quick)
{
	struct work work;
	work_begin(&work, thread, quick);
	const struct operand *target = &work.step->operands[work.step->target];
	const loose_word *from = plain_shadow(&work, &work.step->operands[work.step->sources[0]]);
	loose_word *to = plain_shadow(&work, target);
	unsigned count = target->size / sizeof *to;
	bool plain = from && to;
	for (unsigned i = 0; plain && i < count; i++)
		plain = !has_forbidden_byte(from[i]) && !has_forbidden_byte(to[i]);
	if (!plain)
		return run_step(thread, quick);
	for (unsigned i = 0; i < count; i++)
		to[i] = from[i];
	if (target->kind == OPERAND_GENERAL)
		set_dirty(work.registers, target->number, *to);
	if (target->kind != OPERAND_VECTOR)
		return false;
	if (work.step->vex && target->size < VECTOR_SIZE)
		to[2] = to[3] = 0;
	note_vector(work.registers, target->number);
	return false;
}

bool work_reads_undefined(const struct work *work)
{
	const struct step *step = work->step;
	uint64_t undefined = work->registers->flags & step->tested;
	for (unsigned i = 0; i < step->count; i++)
		for (unsigned at = 0; step->operands[i].read && at < MIN(step->operands[i].size, VECTOR_SIZE);
		     at += 8)
			undefined |= work->in[i].words[at / 8] & mask_of(step->operands[i].size - at);
	return undefined;
}

/* For an instruction that has no better rule: one undefined bit spoils all that it writes. */
void rule_whole(struct work *work)
{
	const struct step *step = work->step;
	if (!work_reads_undefined(work))
		return;
	work->flags = STATUS_FLAGS;
	for (unsigned i = 0; i < step->count; i++)
		for (unsigned at = 0; at < MIN(step->operands[i].size, VECTOR_SIZE); at += 8)
			work->out[i].words[at / 8] |= mask_of(step->operands[i].size - at);
}

void rule_defined(struct work *work)
{
	(void)work;
}
