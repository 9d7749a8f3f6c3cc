#include <errno.h>

#include "lang/check/checker.h"

static const struct expr *integer_literal(struct checker *c, uint64_t value)
{
	return make_number(c, value, value > INT64_MAX ? &type_uint64 : &type_int64);
}

static const struct expr *check_numeral(struct checker *c, const struct node *node)
{
	return integer_literal(c, node->number);
}

static const struct expr *check_string(struct checker *c, const struct node *node)
{
	return make_text(c, node->text);
}

static const char *parameter_text(const struct checker *c, const struct node *node)
{
	const text_list *parameters = &c->unit->parameters;
	return node->number <= parameters->count ? parameters->items[node->number - 1] : "";
}

/* One that was not given is 0, and one that is no number is a string. */
static const struct expr *check_parameter(struct checker *c, const struct node *node)
{
	if (!node->number)
		return integer_literal(c, c->unit->parameters.count);
	const char *text = parameter_text(c, node);
	char *end;
	errno = 0;
	uint64_t value = strtoull(text, &end, 0);
	if (*end || errno)
		return make_text(c, text);
	return *text == '-' ? make_number(c, value, &type_int64) : integer_literal(c, value);
}

static const struct expr *check_tuple(struct checker *c, const struct node *node)
{
	SCOPED(vec_drop) VEC(const struct expr *) items = { 0 };
	NODE_EACH(item, node->a)
		VEC_PUSH(&items, check_value(c, item));
	return make_tuple(c, items.items, items.count);
}

static const struct expr *check_unary(struct checker *c, const struct node *node)
{
	if (node->op == OP_DEREFERENCE)
		return check_dereference(c, node);
	if (node->op == OP_NOT)
		return make_with(c, OP_EQUAL, check_condition(c, node->a), 0);
	const struct expr *value = check_number(c, node->a);
	if (node->op == OP_NEGATE)
		return make_binary(c, OP_SUBTRACT, make_number(c, 0, value->type), value);
	return make_binary(c, OP_BIT_XOR, value, make_number(c, -1, type_integer(sizeof(int32_t), true)));
}

static const struct expr *mismatch(struct checker *c, const struct node *node, const struct expr *a,
				   const struct expr *b)
{
	const struct expr *failed = fail_at(c, node, "this operator cannot take %s and %s",
					    type_text(c->arena, a->type), type_text(c->arena, b->type));
	if (a->type->kind == TYPE_STRING || b->type->kind == TYPE_STRING)
		unit_hint(c->unit, "strings are compared with == and !=; str() reads the one at an address");
	return failed;
}

static const struct expr *move_pointer(struct checker *c, const struct node *node, const struct expr *pointer,
				       const struct expr *other)
{
	const struct type *target = pointer->type->target;
	require_complete(c, node, target);
	int64_t size = MAX(target->size, 1);
	if (other->type->kind == TYPE_POINTER)
		return make_with(c, OP_DIVIDE,
				 make_convert(c, make_binary(c, node->op, pointer, other), &type_int64),
				 size);
	return make_convert(c, make_binary(c, node->op, pointer, make_with(c, OP_MULTIPLY, other, size)),
			    pointer->type);
}

static const struct expr *compare_memory(struct checker *c, const struct node *node, const struct expr *a,
					 const struct expr *b)
{
	const struct type *type = type_unify(c->arena, a->type, b->type);
	if (!type || (node->op != OP_EQUAL && node->op != OP_UNEQUAL))
		return mismatch(c, node, a, b);
	if (type_is_word(type))
		return make_binary(c, node->op, make_convert(c, a, &type_uint64),
				   make_convert(c, b, &type_uint64));
	/* The shorter string's NUL ends the comparison. */
	uint32_t size = type->kind == TYPE_STRING ? MIN(a->type->size, b->type->size) : type->size;
	if (type->kind != TYPE_STRING) {
		a = make_convert(c, a, type);
		b = make_convert(c, b, type);
	}
	return make_with(c, node->op,
			 make_expr(c, (struct expr){ EXPR_DIFFER, &type_int64, a, b, .number = size }), 0);
}

const struct expr *apply_operator(struct checker *c, const struct node *node, const struct expr *a,
				  const struct expr *b)
{
	if (!type_is_number(a->type) || !type_is_number(b->type))
		return compare_memory(c, node, a, b);
	bool a_points = a->type->kind == TYPE_POINTER, b_points = b->type->kind == TYPE_POINTER;
	if (a_points && (node->op == OP_SUBTRACT || (node->op == OP_ADD && !b_points)))
		return move_pointer(c, node, a, b);
	if (b_points && node->op == OP_ADD && !a_points)
		return move_pointer(c, node, b, a);
	if ((node->op == OP_DIVIDE || node->op == OP_REMAINDER) && node->b->kind == NODE_NUMBER &&
	    !node->b->number)
		return fail_at(c, node, "this divides by zero");
	return make_binary(c, node->op, a, b);
}

static const struct expr *check_binary(struct checker *c, const struct node *node)
{
	builder *operand = node->op >= OP_AND ? check_condition : check_value;
	const struct expr *a = operand(c, node->a);
	return apply_operator(c, node, a, operand(c, node->b));
}

static const struct expr *check_branch(struct checker *c, const struct node *node)
{
	const struct expr *expr = check_any(c, node);
	return expr->type->kind == TYPE_VOID ? expr : as_value(c, node, expr);
}

static const struct expr *check_choice(struct checker *c, const struct node *node)
{
	const struct expr *test = check_condition(c, node->a), *b = check_branch(c, node->b);
	const struct expr *other = check_branch(c, node->c);
	bool integers = b->type->kind == TYPE_INTEGER && other->type->kind == TYPE_INTEGER;
	const struct type *type =
		integers ? common_integer(b->type, other->type) : type_unify(c->arena, b->type, other->type);
	if (!type)
		return fail_at(c, node, "one branch gives %s and the other %s", type_text(c->arena, b->type),
			       type_text(c->arena, other->type));
	if (type->kind != TYPE_VOID) {
		b = make_convert(c, b, type);
		other = make_convert(c, other, type);
	}
	if (test->kind == EXPR_NUMBER)
		return test->number ? b : other;
	return make_expr(c, (struct expr){ EXPR_CHOICE, type, test, b, .c = other });
}

static const struct expr *check_stray_type(struct checker *c, const struct node *node)
{
	return fail_at(c, node, "a value is needed here, not a type");
}

const struct expr *check_any(struct checker *c, const struct node *node)
{
	static builder *const builders[NODE_PROBE] = {
		[NODE_NUMBER] = check_numeral,    [NODE_STRING] = check_string,
		[NODE_NAME] = check_name,         [NODE_PARAMETER] = check_parameter,
		[NODE_VARIABLE] = check_variable, [NODE_MAP] = check_lookup,
		[NODE_CALL] = check_call,         [NODE_TUPLE] = check_tuple,
		[NODE_UNARY] = check_unary,       [NODE_BINARY] = check_binary,
		[NODE_CHOICE] = check_choice,     [NODE_FIELD] = check_field,
		[NODE_ELEMENT] = check_element,   [NODE_INDEX] = check_index,
		[NODE_CAST] = check_cast,         [NODE_ASSIGN] = check_assignment,
		[NODE_TYPE] = check_stray_type,
	};
	if (++c->nodes > SCRIPT_NODES_MAX)
		return fail_at(c, node, "with unroll and wildcards, the script has more than %d terms",
			       SCRIPT_NODES_MAX);
	if (!c->program &&
	    (node->kind == NODE_VARIABLE || node->kind == NODE_MAP || node->kind == NODE_ASSIGN))
		return fail_at(c, node, "this has no value outside a probe");
	struct where outer = c->where;
	c->where = node->where;
	const struct expr *expr = (builders[node->kind] ?: check_statement)(c, node);
	c->where = outer;
	return expr;
}

const struct expr *as_value(struct checker *c, const struct node *node, const struct expr *expr)
{
	const struct type *type = expr->type;
	if (type_is_chars(type) && !type->size)
		return string_at_pointer(c, make_address(c, expr));
	if (type->kind == TYPE_VOID || !type->size)
		return fail_at(c, node, "this has no value");
	if (type->size > VALUE_BYTES_MAX)
		return fail_at(c, node, "this takes %u bytes, and a value may take %d", type->size,
			       VALUE_BYTES_MAX);
	if (!type_is_chars(type))
		return expr;
	return make_expr(c, (struct expr){ EXPR_STRING, type_new(c->arena, TYPE_STRING, type->size + 1),
					   .a = make_address(c, expr) });
}

const struct expr *check_value(struct checker *c, const struct node *node)
{
	return as_value(c, node, check_any(c, node));
}

const struct expr *check_number(struct checker *c, const struct node *node)
{
	const struct expr *value = check_value(c, node);
	if (!type_is_number(value->type))
		return fail_at(c, node, "a number is needed here, not %s", type_text(c->arena, value->type));
	return value;
}

const struct expr *check_condition(struct checker *c, const struct node *node)
{
	const struct expr *value = check_value(c, node);
	if (value->type->kind == TYPE_STRING)
		return make_expr(
			c, (struct expr){ EXPR_DIFFER, &type_int64, value, make_text(c, ""), .number = 1 });
	if (!type_is_number(value->type))
		return fail_at(c, node, "a condition is a number or a string, not %s",
			       type_text(c->arena, value->type));
	return value;
}

int64_t check_constant(struct checker *c, const struct node *node, int64_t low, int64_t high)
{
	const struct expr *value = check_number(c, node);
	int64_t number = (int64_t)value->number;
	if (value->kind != EXPR_NUMBER)
		fail_at(c, node, "this must be a constant");
	else if (number < low || number > high)
		fail_at(c, node, "this must be from %jd to %jd", (intmax_t)low, (intmax_t)high);
	else
		return number;
	return low;
}

const char *check_literal(struct checker *c, const struct node *node)
{
	if (node->kind == NODE_PARAMETER && node->number)
		return parameter_text(c, node);
	const struct expr *value = check_any(c, node);
	if (value->kind == EXPR_TEXT)
		return value->text;
	fail_at(c, node, "this must be a string in quotes");
	return "";
}
