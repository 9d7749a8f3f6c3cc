/* Values in the frame. */
#include "lang/ir/lowering.h"

/* Fills the room of a value of type `wide` from one of a type that it includes. */
static void widen(struct lowering *l, struct operand to, const struct type *wide, struct operand from,
		  const struct type *narrow)
{
	if (wide->kind == TYPE_TUPLE && wide != narrow) {
		for (uint32_t i = 0; i < wide->count; i++)
			widen(l, plus(to, wide->fields[i].offset), wide->fields[i].type,
			      plus(from, narrow->fields[i].offset), narrow->fields[i].type);
		return;
	}
	copy_memory(l, to, from, type_room(narrow));
	zero_memory(l, plus(to, type_room(narrow)), type_room(wide) - type_room(narrow));
}

static void lower_widened(struct lowering *l, const struct expr *expr, struct operand to)
{
	const struct type *narrow = expr->a->type;
	if (expr->type->kind == TYPE_TUPLE && expr->type->size != narrow->size) {
		widen(l, to, expr->type, lower_place(l, expr->a), narrow);
		return;
	}
	lower_into(l, expr->a, to);
	zero_memory(l, plus(to, type_room(narrow)), type_room(expr->type) - type_room(narrow));
}

static void lower_text(struct lowering *l, const struct expr *expr, struct operand to)
{
	for (uint32_t at = 0; at < expr->type->size; at += WORD) {
		int64_t word = 0;
		memcpy(&word, expr->text + at, MIN(WORD, expr->type->size - at));
		ir_store(l, plus(to, at), number(word));
	}
}

static void lower_choice(struct lowering *l, const struct expr *expr, struct operand to)
{
	uint32_t otherwise = ir_new_label(l), end = ir_new_label(l);
	lower_branch(l, expr->a, false, otherwise);
	lower_into(l, expr->b, to);
	ir_jump(l, end);
	ir_label(l, otherwise);
	lower_into(l, expr->c, to);
	ir_label(l, end);
}

static void lower_fetched(struct lowering *l, const struct expr *expr, struct operand to)
{
	struct operand address = lower_word(l, expr->a);
	if (expr->type->size % WORD)
		ir_store(l, plus(to, type_room(expr->type) - WORD), number(0));
	CALL(l, probe_read, to, number(expr->type->size), address);
}

static void lower_element(struct lowering *l, const struct expr *expr, struct operand to)
{
	uint32_t absent = ir_new_label(l), end = ir_new_label(l);
	struct operand element = lower_find(l, expr);
	ir_branch(l, element, BPF_JEQ, number(0), absent);
	copy_memory(l, to, element, type_room(expr->type));
	ir_jump(l, end);
	ir_label(l, absent);
	zero_memory(l, to, type_room(expr->type));
	ir_label(l, end);
}

static void fill(struct lowering *l, const struct expr *expr, struct operand to)
{
	switch (expr->kind) {
	case EXPR_TEXT:
		return lower_text(l, expr, to);
	case EXPR_TUPLE:
		for (uint32_t i = 0; i < expr->number; i++)
			lower_into(l, expr->items[i], plus(to, expr->type->fields[i].offset));
		return;
	case EXPR_FETCH:
		return lower_fetched(l, expr, to);
	case EXPR_COMM:
		zero_memory(l, to, expr->type->size);
		CALL(l, get_current_comm, to, number(expr->type->size));
		return;
	case EXPR_HOOK_NAME:
		return lower_hook_name(l, expr, to);
	case EXPR_CONVERT:
		return lower_widened(l, expr, to);
	case EXPR_STRING:
		return lower_string(l, expr, to);
	case EXPR_BUFFER:
		return lower_buffer(l, expr, to);
	case EXPR_LIST:
		return lower_list(l, expr, to);
	case EXPR_LOOKUP:
		return lower_element(l, expr, to);
	case EXPR_SEQUENCE:
		return lower_into(l, lower_all_but_last(l, expr), to);
	default:
		return copy_memory(l, to, lower_place(l, expr), type_room(expr->type));
	}
}

void lower_into(struct lowering *l, const struct expr *expr, struct operand to)
{
	struct where outer = l->where;
	uint32_t mark = l->frame_used;
	l->where = expr->where;
	if (expr->kind == EXPR_CHOICE)
		lower_choice(l, expr, to);
	else if (type_is_word(expr->type))
		ir_store(l, to, lower_word(l, expr));
	else if (expr->type->kind != TYPE_VOID) /* As the key of a map that has none is. */
		fill(l, expr, to);
	l->frame_used = mark;
	l->where = outer;
}

struct operand lower_place(struct lowering *l, const struct expr *expr)
{
	if (expr->kind == EXPR_VARIABLE)
		return variable_place(l, expr->variable);
	if (expr->kind == EXPR_PART)
		return plus(lower_place(l, expr->a), (int64_t)expr->number);
	struct operand place = ir_reserve(l, expr->type->size);
	lower_into(l, expr, place);
	return place;
}

/* Without a branch, so the verifier has one path to follow. */
struct operand lower_differ(struct lowering *l, const struct expr *expr)
{
	uint32_t mark = l->frame_used;
	struct operand a = lower_place(l, expr->a), b = lower_place(l, expr->b), all = number(0);
	for (int64_t at = 0, left; (left = (int64_t)expr->number - at) > 0; at += WORD) {
		struct operand word = ir_load(l, plus(a, at), WORD);
		word = ir_compute(l, word, BPF_XOR, ir_load(l, plus(b, at), WORD));
		all = ir_compute(l, ir_compute(l, word, BPF_LSH, number(8 * (WORD - MIN(left, WORD)))),
				 BPF_OR, all);
	}
	l->frame_used = mark;
	return ir_compute(l, ir_compute(l, ir_compute(l, number(0), BPF_SUB, all), BPF_OR, all), BPF_RSH,
			  number(63));
}
