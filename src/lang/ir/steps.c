#include "lang/ir/lowering.h"

enum {
	INLINE_BYTES_MAX = 256, /* Beyond this, a helper copies faster than single words do. */
	WAITING_MAX = 2,
	MAPS_IN_PROBE_MAX = 52, /* The kernel allows 64, and the routines have their own. */
};

void add_step(struct lowering *l, struct step step)
{
	step.where = l->where;
	if (++l->steps <= 2 * (size_t)PROGRAM_STEPS_MAX)
		VEC_PUSH(&l->out->functions.items[l->function].steps, step);
}

struct operand new_temporary(struct lowering *l)
{
	return (struct operand){ OPERAND_TEMPORARY, .id = ++l->out->temporaries };
}

struct operand result_of(struct lowering *l, struct step step)
{
	struct operand result = new_temporary(l);
	step.result = result.id;
	add_step(l, step);
	return result;
}

uint32_t ir_new_label(struct lowering *l)
{
	return l->out->labels++;
}

void ir_label(struct lowering *l, uint32_t label)
{
	add_step(l, (struct step){ STEP_LABEL, .label = label });
}

void ir_jump(struct lowering *l, uint32_t label)
{
	add_step(l, (struct step){ STEP_JUMP, .label = label });
}

void ir_branch(struct lowering *l, struct operand a, uint32_t test, struct operand b, uint32_t label)
{
	add_step(l, (struct step){ STEP_BRANCH, test, label, .in = { a, b } });
}

void ir_set(struct lowering *l, struct operand temporary, struct operand value)
{
	add_step(l, (struct step){ STEP_COPY, .result = temporary.id, .in = { value } });
}

struct operand ir_compute(struct lowering *l, struct operand a, uint32_t operation, struct operand b)
{
	bool zero_is_neutral = operation != BPF_MUL && operation != BPF_DIV && operation != BPF_AND;
	if (b.kind == OPERAND_NUMBER && !b.value)
		return zero_is_neutral ? a : b;
	return result_of(l, (struct step){ STEP_COMPUTE, operation, .in = { a, b } });
}

struct operand ir_limit(struct lowering *l, struct operand value, int64_t most)
{
	if (value.kind == OPERAND_NUMBER)
		return (uint64_t)value.value < (uint64_t)most ? value : number(most);
	return result_of(l, (struct step){ STEP_LIMIT, .in = { value, number(most) } });
}

struct operand ir_load(struct lowering *l, struct operand at, uint32_t size)
{
	return result_of(l, (struct step){ STEP_LOAD, size, .in = { at } });
}

void ir_store(struct lowering *l, struct operand at, struct operand word)
{
	add_step(l, (struct step){ STEP_STORE, WORD, .in = { at, word } });
}

void add_atomically(struct lowering *l, struct operand at, struct operand amount)
{
	add_step(l, (struct step){ STEP_ATOMIC, BPF_ADD, .in = { at, amount } });
}

void ir_leave(struct lowering *l, int64_t result)
{
	add_step(l, (struct step){ STEP_RETURN, .in = { number(result) } });
}

struct operand map_operand(struct lowering *l, uint32_t id)
{
	map_put(&l->maps_used, &id, NULL);
	if (l->maps_used.count > MAPS_IN_PROBE_MAX)
		unit_fail(l->context->unit, l->where, "one probe may use %d maps",
			  MAPS_IN_PROBE_MAX - FIXED_MAPS);
	return (struct operand){ OPERAND_MAP, .id = id };
}

struct operand ir_reserve(struct lowering *l, uint32_t size)
{
	struct operand place = { OPERAND_FRAME, .value = l->frame_used };
	l->frame_used = MIN(l->frame_used + round_up(size, WORD), FRAME_BYTES_MAX + WORD);
	l->out->frame_bytes = MAX(l->out->frame_bytes, l->frame_used);
	if (l->frame_used > FRAME_BYTES_MAX)
		unit_fail(l->context->unit, l->where, "here the probe's values take more than %d bytes",
			  FRAME_BYTES_MAX);
	return place;
}

void zero_memory(struct lowering *l, struct operand at, uint32_t size)
{
	/* A read that fails leaves zeros. */
	if (size > INLINE_BYTES_MAX)
		CALL(l, probe_read_kernel, at, number(size), number(0));
	for (uint32_t done = 0; size <= INLINE_BYTES_MAX && done < size; done += WORD)
		ir_store(l, plus(at, done), number(0));
}

void copy_memory(struct lowering *l, struct operand to, struct operand from, uint32_t size)
{
	if (size > INLINE_BYTES_MAX)
		CALL(l, probe_read_kernel, to, number(size), from);
	for (uint32_t done = 0; size <= INLINE_BYTES_MAX && done < size; done += WORD)
		ir_store(l, plus(to, done), ir_load(l, plus(from, done), WORD));
}

size_t trouble_number(struct lowering_context *context, struct trouble trouble)
{
	bool fresh;
	size_t *number =
		map_put(&context->trouble_numbers,
			(uint64_t[]){ trouble.kind, trouble.where.start, (uintptr_t)trouble.map }, &fresh);
	if (fresh) {
		*number = context->troubles.count;
		VEC_PUSH(&context->troubles, trouble);
	}
	return *number;
}

void count_trouble(struct lowering *l, enum trouble_kind kind, const struct script_map *map)
{
	struct trouble trouble = { kind, map || kind < TROUBLE_LOOP_CUT ? (struct where){ 0 } : l->where,
				   map };
	size_t counter = l->context->checked->maps.count + trouble_number(l->context, trouble);
	add_atomically(l, plus(IN_GLOBALS(counters), (int64_t)(counter * WORD)), number(1));
}

struct waiting wait_with(struct lowering *l, struct operand word)
{
	if (l->waiting++ < WAITING_MAX || word.kind == OPERAND_NUMBER)
		return (struct waiting){ word, false };
	struct operand place = ir_reserve(l, WORD);
	ir_store(l, place, word);
	return (struct waiting){ place, true };
}

struct operand ir_resume(struct lowering *l, struct waiting waiting)
{
	l->waiting--;
	return waiting.in_frame ? ir_load(l, waiting.operand, WORD) : waiting.operand;
}
