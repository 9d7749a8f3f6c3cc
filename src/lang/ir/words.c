/* Values that fit in a register. An integer there is always extended to 64 bits as its type says. */
#include "lang/ir/lowering.h"

static struct operand extend(struct lowering *l, struct operand value, const struct type *type)
{
	struct operand unused = number(64 - 8 * (int64_t)type->size);
	return ir_compute(l, ir_compute(l, value, BPF_LSH, unused), type->is_signed ? BPF_ARSH : BPF_RSH,
			  unused);
}

static struct operand load_as(struct lowering *l, struct operand at, const struct type *type)
{
	struct operand value = ir_load(l, at, type->size);
	return type->is_signed ? extend(l, value, type) : value;
}

/* Negates the value if `sign` is all ones. */
static struct operand with_sign(struct lowering *l, struct operand value, struct operand sign)
{
	return ir_compute(l, ir_compute(l, value, BPF_XOR, sign), BPF_SUB, sign);
}

/* eBPF divides with a sign only from Linux 6.6 on. */
struct operand ir_divide(struct lowering *l, struct operand a, uint32_t operation, struct operand b,
			 bool is_signed)
{
	if (!is_signed)
		return ir_compute(l, a, operation, b);
	struct operand a_sign = ir_compute(l, a, BPF_ARSH, number(63));
	struct operand b_sign =
		b.kind == OPERAND_NUMBER ? number(-(b.value < 0)) : ir_compute(l, b, BPF_ARSH, number(63));
	b = with_sign(l, b, b_sign);
	struct operand size = ir_compute(l, with_sign(l, a, a_sign), operation, b);
	return with_sign(l, size, operation == BPF_DIV ? ir_compute(l, a_sign, BPF_XOR, b_sign) : a_sign);
}

static void lower_pair(struct lowering *l, const struct expr *expr, struct operand *a, struct operand *b)
{
	struct waiting first = wait_with(l, lower_word(l, expr->a));
	*b = lower_word(l, expr->b);
	*a = ir_resume(l, first);
}

void lower_branch(struct lowering *l, const struct expr *expr, bool truth, uint32_t label)
{
	/* If it holds and if it does not; unsigned, then signed. */
	static const uint8_t tests[][4] = {
		[OP_LESS] = { BPF_JLT, BPF_JGE, BPF_JSLT, BPF_JSGE },
		[OP_AT_MOST] = { BPF_JLE, BPF_JGT, BPF_JSLE, BPF_JSGT },
		[OP_GREATER] = { BPF_JGT, BPF_JLE, BPF_JSGT, BPF_JSLE },
		[OP_AT_LEAST] = { BPF_JGE, BPF_JLT, BPF_JSGE, BPF_JSLT },
		[OP_EQUAL] = { BPF_JEQ, BPF_JNE, BPF_JEQ, BPF_JNE },
		[OP_UNEQUAL] = { BPF_JNE, BPF_JEQ, BPF_JNE, BPF_JEQ },
	};
	if (expr->kind != EXPR_BINARY || expr->op < OP_LESS) {
		ir_branch(l, lower_word(l, expr), truth ? BPF_JNE : BPF_JEQ, number(0), label);
	} else if (expr->op < OP_AND) {
		struct operand a, b;
		lower_pair(l, expr, &a, &b);
		ir_branch(l, a, tests[expr->op][2 * expr->a->type->is_signed + !truth], b, label);
	} else {
		bool deciding = expr->op == OP_OR;
		uint32_t past = ir_new_label(l), mark = l->frame_used;
		lower_branch(l, expr->a, deciding, deciding == truth ? label : past);
		l->frame_used = mark;
		lower_branch(l, expr->b, truth, label);
		ir_label(l, past);
	}
}

static struct operand lower_truth(struct lowering *l, const struct expr *expr)
{
	uint32_t otherwise = ir_new_label(l), end = ir_new_label(l);
	struct operand result = new_temporary(l);
	lower_branch(l, expr, false, otherwise);
	ir_set(l, result, number(1));
	ir_jump(l, end);
	ir_label(l, otherwise);
	ir_set(l, result, number(0));
	ir_label(l, end);
	return result;
}

static struct operand lower_binary(struct lowering *l, const struct expr *expr)
{
	static const uint8_t operations[] = {
		[OP_MULTIPLY] = BPF_MUL, [OP_DIVIDE] = BPF_DIV,   [OP_REMAINDER] = BPF_MOD,
		[OP_ADD] = BPF_ADD,      [OP_SUBTRACT] = BPF_SUB, [OP_LEFT] = BPF_LSH,
		[OP_RIGHT] = BPF_RSH,    [OP_BIT_AND] = BPF_AND,  [OP_BIT_XOR] = BPF_XOR,
		[OP_BIT_OR] = BPF_OR,
	};
	if (expr->op >= OP_LESS)
		return lower_truth(l, expr);
	struct operand a, b;
	lower_pair(l, expr, &a, &b);
	uint32_t operation = expr->op == OP_RIGHT && expr->type->is_signed ? BPF_ARSH : operations[expr->op];
	if (expr->op == OP_LEFT || expr->op == OP_RIGHT)
		b = b.kind == OPERAND_NUMBER ? number(b.value & 63) : ir_compute(l, b, BPF_AND, number(63));
	bool divides = operation == BPF_DIV || operation == BPF_MOD;
	return extend(l,
		      divides ? ir_divide(l, a, operation, b, expr->type->is_signed)
			      : ir_compute(l, a, operation, b),
		      expr->type);
}

static struct operand lower_convert(struct lowering *l, const struct expr *expr)
{
	const struct type *from = expr->a->type, *to = expr->type;
	struct operand value = lower_word(l, expr->a);
	bool fits = from->is_signed == to->is_signed ? from->size <= to->size
						     : !from->is_signed && from->size < to->size;
	return fits ? value : extend(l, value, to);
}

static struct operand lower_fetch(struct lowering *l, const struct expr *expr)
{
	uint32_t mark = l->frame_used;
	struct operand address = lower_word(l, expr->a), place = ir_reserve(l, WORD);
	CALL(l, probe_read, place, number(expr->type->size), address);
	l->frame_used = mark;
	return load_as(l, place, expr->type);
}

static struct operand lower_routine(struct lowering *l, const struct expr *expr)
{
	bool walks = expr->number == ROUTINE_KERNEL_STACK;
	struct operand argument = expr->a ? lower_word(l, expr->a) : number(0);
	uint32_t mark = l->frame_used;
	struct operand call =
		ir_reserve(l, walks ? sizeof(struct routine_frames) : sizeof(struct routine_call));
	if (walks)
		argument = CALL(l, get_stack, (struct operand){ .kind = OPERAND_CONTEXT },
				plus(call, offsetof(struct routine_frames, frames)), argument, number(0));
	ir_store(l, call, argument);
	add_step(l, (struct step){ STEP_ROUTINE, expr->number, .in = { call } });
	l->needs_map = true;
	l->frame_used = mark;
	return ir_load(l, call, WORD);
}

static struct operand lower_has_key(struct lowering *l, const struct expr *expr)
{
	struct operand element = lower_find(l, expr), result = new_temporary(l);
	uint32_t end = ir_new_label(l);
	ir_set(l, result, number(0));
	ir_branch(l, element, BPF_JEQ, number(0), end);
	ir_set(l, result, number(1));
	ir_label(l, end);
	return result;
}

static struct operand forget(struct lowering *l, struct operand pointer)
{
	return result_of(l, (struct step){ STEP_FORGET, .in = { pointer } });
}

static struct operand word_of(struct lowering *l, const struct expr *expr)
{
	switch (expr->kind) {
	case EXPR_NUMBER:
		return number((int64_t)expr->number);
	case EXPR_FETCH:
		return lower_fetch(l, expr);
	case EXPR_ADDRESS:
		return forget(l, lower_place(l, expr->a));
	case EXPR_CONTEXT:
		return load_as(l, (struct operand){ OPERAND_CONTEXT, .value = (int64_t)expr->number },
			       expr->type);
	case EXPR_CONTEXT_ADDRESS:
		return forget(l, (struct operand){ .kind = OPERAND_CONTEXT });
	case EXPR_GLOBAL:
		return ir_load(l, (struct operand){ OPERAND_GLOBALS, .value = (int64_t)expr->number }, WORD);
	case EXPR_HELPER:
		return result_of(l, (struct step){ STEP_HELPER, expr->number,
						   .in = { expr->a ? lower_word(l, expr->a)
								   : (struct operand){ 0 } } });
	case EXPR_ROUTINE:
		return lower_routine(l, expr);
	case EXPR_BINARY:
		return lower_binary(l, expr);
	case EXPR_CONVERT:
		return lower_convert(l, expr);
	case EXPR_SWAP:
		return result_of(
			l, (struct step){ STEP_SWAP, expr->type->size, .in = { lower_word(l, expr->a) } });
	case EXPR_DIFFER:
		return lower_differ(l, expr);
	case EXPR_LOOKUP:
		return lower_lookup(l, expr);
	case EXPR_HAS_KEY:
		return lower_has_key(l, expr);
	case EXPR_DELETE:
		return lower_delete(l, expr);
	case EXPR_ADD:
		return lower_add(l, expr);
	case EXPR_SEQUENCE:
		return lower_word(l, lower_all_but_last(l, expr));
	default:
		return ir_load(l, lower_place(l, expr), WORD);
	}
}

struct operand lower_word(struct lowering *l, const struct expr *expr)
{
	struct where outer = l->where;
	l->where = expr->where;
	struct operand word = word_of(l, expr);
	l->where = outer;
	return word;
}
