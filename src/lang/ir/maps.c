#include <errno.h>

#include "lang/ir/lowering.h"

static struct operand operand_of(struct lowering *l, const struct script_map *map)
{
	return map_operand(l, FIXED_MAPS + map->number);
}

/* Leaves the room for a bucket as it is. */
static struct operand lower_key(struct lowering *l, const struct expr *expr)
{
	struct operand key = ir_reserve(l, map_key_size(expr->map));
	if (expr->map->key->kind == TYPE_VOID)
		ir_store(l, key, number(0));
	else
		lower_into(l, expr->a, key);
	return key;
}

struct operand lower_find(struct lowering *l, const struct expr *expr)
{
	uint32_t mark = l->frame_used;
	struct operand key = lower_key(l, expr);
	l->frame_used = mark;
	return CALL(l, map_lookup_elem, operand_of(l, expr->map), key);
}

static void count_refusal(struct lowering *l, const struct script_map *map, struct operand result,
			  uint32_t end)
{
	uint32_t full = ir_new_label(l);
	ir_branch(l, ir_compute(l, result, BPF_AND, number(0xffff)), BPF_JEQ, number(-E2BIG & 0xffff), full);
	count_trouble(l, TROUBLE_MAP_BUSY, map);
	ir_jump(l, end);
	ir_label(l, full);
	count_trouble(l, TROUBLE_MAP_FULL, map);
	ir_jump(l, end);
}

/* The element's address. It is made if it is new, and if that fails the code goes on at `end`. */
static struct operand find_or_make(struct lowering *l, const struct script_map *map, struct operand key,
				   uint32_t end)
{
	uint32_t found = ir_new_label(l);
	struct operand element = CALL(l, map_lookup_elem, operand_of(l, map), key);
	if (map_is_counter(map)) {
		ir_branch(l, element, BPF_JEQ, number(0), end);
		return element;
	}
	ir_branch(l, element, BPF_JNE, number(0), found);
	struct operand zeros = ir_reserve(l, map_value_size(map));
	zero_memory(l, zeros, map_value_size(map));
	struct operand result = CALL(l, map_update_elem, operand_of(l, map), key, zeros, number(BPF_NOEXIST));
	ir_set(l, element, CALL(l, map_lookup_elem, operand_of(l, map), key));
	ir_branch(l, element, BPF_JNE, number(0), found);
	count_refusal(l, map, result, end);
	ir_label(l, found);
	return element;
}

/* Counts `count` values, which come to `value`, into the tally at `into`. */
static void merge(struct lowering *l, const struct script_map *map, struct operand into, struct operand count,
		  struct operand value)
{
	struct operand kept = plus(into, offsetof(struct map_tally, value));
	if (map->aggregate == AGGREGATE_MINIMUM || map->aggregate == AGGREGATE_MAXIMUM) {
		static const uint8_t no_better[2][2] = { { BPF_JGE, BPF_JSGE }, { BPF_JLE, BPF_JSLE } };
		uint32_t better = ir_new_label(l), end = ir_new_label(l);
		ir_branch(l, ir_load(l, into, WORD), BPF_JEQ, number(0), better);
		ir_branch(l, value, no_better[map->aggregate == AGGREGATE_MAXIMUM][map->value->is_signed],
			  ir_load(l, kept, WORD), end);
		ir_label(l, better);
		ir_store(l, kept, value);
		ir_label(l, end);
	} else if (map_value_size(map) == sizeof(struct map_tally)) {
		add_atomically(l, kept, value);
	}
	add_atomically(l, into, count);
}

static struct operand lower_total(struct lowering *l, const struct expr *expr)
{
	const struct script_map *map = expr->map;
	uint32_t mark = l->frame_used;
	struct operand key = lower_key(l, expr), total = ir_reserve(l, sizeof(struct map_tally));
	zero_memory(l, total, sizeof(struct map_tally));

	struct loop loop = loop_begin(l, false);
	uint32_t next = ir_new_label(l);
	struct operand part = CALL(l, map_lookup_percpu_elem, operand_of(l, map), key, loop.subject);
	ir_branch(l, part, BPF_JEQ, number(0), next);
	struct operand count = ir_load(l, part, WORD);
	ir_branch(l, count, BPF_JEQ, number(0), next);
	merge(l, map, total, count, ir_load(l, plus(part, map_value_size(map) - WORD), WORD));
	ir_label(l, next);
	loop_end(l, loop, number(l->context->cpus));

	l->frame_used = mark;
	count = ir_load(l, total, WORD);
	if (map->aggregate == AGGREGATE_COUNT)
		return ir_compute(l, count, BPF_SUB,
				  ir_load(l, plus(IN_GLOBALS(counters), (int64_t)map->number * WORD), WORD));
	struct operand value = ir_load(l, plus(total, offsetof(struct map_tally, value)), WORD);
	return map->aggregate == AGGREGATE_AVERAGE
		       ? ir_divide(l, value, BPF_DIV, count, map->value->is_signed)
		       : value;
}

struct operand lower_lookup(struct lowering *l, const struct expr *expr)
{
	if (expr->map->aggregate)
		return lower_total(l, expr);
	uint32_t end = ir_new_label(l);
	struct operand element = lower_find(l, expr), result = new_temporary(l);
	ir_set(l, result, number(0));
	ir_branch(l, element, BPF_JEQ, number(0), end);
	ir_set(l, result, ir_load(l, element, WORD));
	ir_label(l, end);
	return result;
}

struct operand lower_add(struct lowering *l, const struct expr *expr)
{
	uint32_t end = ir_new_label(l), mark = l->frame_used;
	struct operand key = lower_key(l, expr), amount = lower_word(l, expr->b), former = new_temporary(l);
	ir_set(l, former, number(0));
	struct operand element = find_or_make(l, expr->map, key, end);
	add_step(l, (struct step){ STEP_ATOMIC, BPF_ADD | BPF_FETCH, .result = former.id,
				   .in = { element, amount } });
	ir_label(l, end);
	l->frame_used = mark;
	return former;
}

void lower_store(struct lowering *l, const struct expr *expr)
{
	uint32_t end = ir_new_label(l);
	struct operand key = lower_key(l, expr), value = lower_place(l, expr->b);
	struct operand result =
		CALL(l, map_update_elem, operand_of(l, expr->map), key, value, number(BPF_ANY));
	ir_branch(l, ir_compute(l, result, BPF_AND, number(0xffff)), BPF_JEQ, number(0), end);
	count_refusal(l, expr->map, result, end);
	ir_label(l, end);
}

/* The place of the highest bit, for a value from 1 to 2^63 - 1. Branches here would be mispredicted. */
static struct operand highest_bit(struct lowering *l, struct operand value)
{
	struct operand place = number(0);
	for (int64_t width = 32; width; width /= 2) {
		struct operand above = ir_compute(
			l, ir_compute(l, number((1LL << width) - 1), BPF_SUB, value), BPF_ARSH, number(63));
		struct operand shift = ir_compute(l, above, BPF_AND, number(width));
		value = ir_compute(l, value, BPF_RSH, shift);
		place = ir_compute(l, shift, BPF_OR, place);
	}
	return place;
}

static void store_bucket(struct lowering *l, const struct script_map *map, struct operand value,
			 struct operand to)
{
	const struct buckets *buckets = &map->buckets;
	uint32_t end = ir_new_label(l);
	ir_store(l, to, number(0));
	ir_branch(l, value, BPF_JSLT, number(buckets->low), end);
	if (map->aggregate == AGGREGATE_LHIST) {
		ir_store(l, to, number(buckets->count - 1));
		ir_branch(l, value, BPF_JSGE, number(buckets->high), end);
		value = ir_compute(l, ir_compute(l, value, BPF_SUB, number(buckets->low)), BPF_DIV,
				   number(buckets->step));
	} else {
		struct operand bits = number(buckets->bits);
		struct operand shift =
			highest_bit(l, ir_compute(l, ir_compute(l, value, BPF_RSH, bits), BPF_OR, number(1)));
		value = ir_compute(l, value, BPF_RSH, shift);
		value = ir_compute(l, value, BPF_ADD, ir_compute(l, shift, BPF_LSH, bits));
	}
	ir_store(l, to, plus(value, 1));
	ir_label(l, end);
}

void lower_gather(struct lowering *l, const struct expr *expr)
{
	const struct script_map *map = expr->map;
	uint32_t end = ir_new_label(l);
	struct operand key = lower_key(l, expr), value = lower_word(l, expr->b);
	if (map->buckets.count)
		store_bucket(l, map, value, plus(key, type_room(map->key)));
	merge(l, map, find_or_make(l, map, key, end), number(1), value);
	ir_label(l, end);
}

struct operand lower_delete(struct lowering *l, const struct expr *expr)
{
	struct operand key = lower_key(l, expr);
	if (expr->b)
		lower_into(l, expr->b, plus(key, type_room(expr->map->key)));
	return CALL(l, map_delete_elem, operand_of(l, expr->map), key);
}
