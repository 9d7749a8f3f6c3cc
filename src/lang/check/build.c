#include "lang/check/checker.h"

const struct expr *make_expr(struct checker *c, struct expr expr)
{
	expr.where = c->where;
	return arena_copy(&c->out->expressions, &expr, sizeof expr);
}

const struct expr *fail_at(struct checker *c, const struct node *node, const char *format, ...)
{
	SCOPED(memory_drop) char *message = FORMATTED(format);
	unit_fail(c->unit, node->where, "%s", message);
	return make_number(c, 0, &type_int64);
}

const struct expr *make_number(struct checker *c, uint64_t value, const struct type *type)
{
	return make_expr(c, (struct expr){ EXPR_NUMBER, type, .number = type_wrap(type, value) });
}

const struct expr *make_text(struct checker *c, const char *text)
{
	return make_expr(c, (struct expr){ EXPR_TEXT, type_new(c->arena, TYPE_STRING, strlen(text) + 1),
					   .text = text });
}

const struct expr *make_helper(struct checker *c, uint32_t helper)
{
	return make_expr(c, (struct expr){ EXPR_HELPER, &type_uint64, .number = helper });
}

const struct expr *make_convert(struct checker *c, const struct expr *value, const struct type *type)
{
	if (value->type == type)
		return value;
	if (value->kind == EXPR_NUMBER)
		return make_number(c, value->number, type);
	return make_expr(c, (struct expr){ EXPR_CONVERT, type, .a = value });
}

static const struct type *promoted(const struct type *type)
{
	return type_integer(MAX(type->size, sizeof(int32_t)),
			    type->is_signed || type->size < sizeof(int32_t));
}

const struct type *common_integer(const struct type *a, const struct type *b)
{
	a = promoted(a);
	b = promoted(b);
	if (a->size != b->size)
		return a->size > b->size ? a : b;
	return a->is_signed ? b : a;
}

/* As the generated code divides: x / 0 is 0, and x % 0 is x. */
static uint64_t divide(enum operator_kind op, bool is_signed, uint64_t a, uint64_t b)
{
	bool a_negative = is_signed && (int64_t)a < 0, b_negative = is_signed && (int64_t)b < 0;
	uint64_t dividend = a_negative ? -a : a, divisor = b_negative ? -b : b;
	uint64_t quotient = divisor ? dividend / divisor : 0;
	if (a_negative != b_negative)
		quotient = -quotient;
	return op == OP_DIVIDE ? quotient : a - quotient * b;
}

static uint64_t evaluate(enum operator_kind op, bool is_signed, uint64_t a, uint64_t b)
{
	int order = is_signed ? COMPARE((int64_t)a, (int64_t)b) : COMPARE(a, b);
	const uint64_t results[] = {
		[OP_MULTIPLY] = a * b,
		[OP_DIVIDE] = divide(OP_DIVIDE, is_signed, a, b),
		[OP_REMAINDER] = divide(OP_REMAINDER, is_signed, a, b),
		[OP_ADD] = a + b,
		[OP_SUBTRACT] = a - b,
		[OP_LEFT] = a << b % 64,
		[OP_RIGHT] = is_signed ? (uint64_t)((int64_t)a >> b % 64) : a >> b % 64,
		[OP_BIT_AND] = a & b,
		[OP_BIT_XOR] = a ^ b,
		[OP_BIT_OR] = a | b,
		[OP_LESS] = (order < 0),
		[OP_AT_MOST] = (order <= 0),
		[OP_GREATER] = (order > 0),
		[OP_AT_LEAST] = (order >= 0),
		[OP_EQUAL] = !order,
		[OP_UNEQUAL] = (order != 0),
		[OP_AND] = a && b,
		[OP_OR] = a || b,
	};
	return results[op];
}

/* Shifting 32 bits by 32 or more has no meaning in C, and in scripts it is the way to join two halves. */
static const struct type *shift_type(const struct expr *a, const struct expr *b)
{
	const struct type *type = promoted(a->type);
	return b->kind == EXPR_NUMBER && b->number >= 32 ? type_integer(sizeof(uint64_t), type->is_signed)
							 : type;
}

const struct expr *make_binary(struct checker *c, enum operator_kind op, const struct expr *a,
			       const struct expr *b)
{
	bool shifts = op == OP_LEFT || op == OP_RIGHT;
	const struct type *type = shifts ? shift_type(a, b) : common_integer(a->type, b->type);
	if (op < OP_AND) {
		a = make_convert(c, a, type);
		b = shifts ? b : make_convert(c, b, type);
	}
	const struct type *result = op >= OP_LESS ? &type_int64 : type;
	if (a->kind == EXPR_NUMBER && b->kind == EXPR_NUMBER)
		return make_number(c, evaluate(op, type->is_signed, a->number, b->number), result);
	return make_expr(c, (struct expr){ EXPR_BINARY, result, a, b, .op = op });
}

const struct expr *make_with(struct checker *c, enum operator_kind op, const struct expr *a, int64_t b)
{
	return make_binary(c, op, a, make_number(c, b, &type_int64));
}

const struct expr *make_fetch(struct checker *c, const struct expr *address, const struct type *type)
{
	return make_expr(c, (struct expr){ EXPR_FETCH, type, .a = address });
}

const struct expr *make_address(struct checker *c, const struct expr *value)
{
	if (value->kind == EXPR_FETCH)
		return make_convert(c, value->a, &type_uint64);
	return make_expr(c, (struct expr){ EXPR_ADDRESS, &type_uint64, .a = value });
}

static const struct expr *make_list(struct checker *c, struct expr list, const struct expr *const *items,
				    size_t count)
{
	list.items = count ? arena_copy(&c->out->expressions, items, count * sizeof *items) : NULL;
	list.number = count;
	return make_expr(c, list);
}

const struct expr *make_tuple(struct checker *c, const struct expr *const *items, size_t count)
{
	struct field *fields = arena_alloc(c->arena, count * sizeof *fields);
	for (size_t i = 0; i < count; i++)
		fields[i].type = items[i]->type;
	const struct type *type = type_tuple(c->arena, fields, count);
	if (type->size > VALUE_BYTES_MAX || type->depth > SCRIPT_DEPTH_MAX) {
		unit_fail(c->unit, c->where, "values that go together may take %d bytes, and nest %d deep",
			  VALUE_BYTES_MAX, SCRIPT_DEPTH_MAX);
		return make_number(c, 0, &type_int64);
	}
	return make_list(c, (struct expr){ EXPR_TUPLE, .type = type }, items, count);
}

const struct expr *make_sequence(struct checker *c, const struct expr *const *items, size_t count)
{
	return make_list(c,
			 (struct expr){ EXPR_SEQUENCE, .type = count ? items[count - 1]->type : &type_void },
			 items, count);
}

const struct expr *make_variable(struct checker *c, const struct variable *variable)
{
	return make_expr(c, (struct expr){ EXPR_VARIABLE, variable->type, .variable = variable });
}

const struct expr *make_assign(struct checker *c, const struct variable *variable, const struct expr *value)
{
	return make_expr(c, (struct expr){ EXPR_ASSIGN, &type_void, value, .variable = variable });
}
