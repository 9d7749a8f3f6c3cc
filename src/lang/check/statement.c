#include "lang/check/checker.h"

enum {
	UNROLL_MAX = 100
};

const struct expr *check_assignment(struct checker *c, const struct node *node)
{
	const struct node *target = node->a;
	if (target->kind == NODE_MAP)
		return assign_map(c, node);
	if (target->kind != NODE_VARIABLE) {
		const struct expr *failed = fail_at(c, target, "only a variable or a map can be assigned");
		if (target->kind == NODE_NAME)
			unit_hint(c->unit, "a variable is written $%s, and a map @%s", target->text,
				  target->text);
		return failed;
	}
	unsigned failures = c->unit->failures;
	const struct expr *former = node->op ? check_variable(c, target) : NULL,
			  *value = check_value(c, node->b);
	if (former)
		value = apply_operator(c, node, former, value);
	if (c->unit->failures != failures)
		return value;
	if (!former)
		return assign_variable(c, target, value);

	const struct expr *assign = assign_variable(c, target, make_convert(c, value, former->type));
	if (!node->number)
		return make_sequence(c, ITEMS(assign, former));
	struct node undo = { .op = node->op == OP_ADD ? OP_SUBTRACT : OP_ADD, .where = node->where };
	return make_sequence(
		c, ITEMS(assign, make_convert(c, apply_operator(c, &undo, former, check_value(c, node->b)),
					      former->type)));
}

static const struct expr *check_block(struct checker *c, const struct node *node)
{
	SCOPED(vec_drop) VEC(const struct expr *) items = { 0 };
	for (const struct node *statement = node->a; statement && c->nodes <= SCRIPT_NODES_MAX;
	     statement = statement->next) {
		c->statement = statement;
		VEC_PUSH(&items, check_any(c, statement));
	}
	VEC_PUSH(&items, make_sequence(c, NULL, 0));
	return make_sequence(c, items.items, items.count);
}

static const struct expr *check_if(struct checker *c, const struct node *node)
{
	struct expr choice = { EXPR_CHOICE, &type_void, .a = check_condition(c, node->a) };
	choice.b = check_any(c, node->b);
	choice.c = node->c ? check_any(c, node->c) : NULL;
	return make_expr(c, choice);
}

static const struct expr *check_unroll(struct checker *c, const struct node *node)
{
	const struct expr *copies[UNROLL_MAX];
	int64_t count = check_constant(c, node->a, 1, UNROLL_MAX);
	for (int64_t i = 0; i < count; i++)
		copies[i] = check_any(c, node->b);
	return make_sequence(c, copies, count);
}

bool room_for_loop(struct checker *c, const struct node *node)
{
	if (c->loop_depth >= LOOP_DEPTH_MAX)
		fail_at(c, node, "loops may nest %d deep", LOOP_DEPTH_MAX);
	return c->loop_depth < LOOP_DEPTH_MAX;
}

const struct expr *make_while(struct checker *c, const struct node *node, const struct expr *test,
			      const struct expr *body)
{
	room_for_loop(c, node);
	return make_expr(c, (struct expr){ EXPR_WHILE, &type_void, test, .b = body });
}

const struct expr *check_loop(struct checker *c, const struct node *node, struct expr loop)
{
	room_for_loop(c, node);
	c->loop_depth++;
	if (loop.kind == EXPR_WHILE)
		loop.a = check_condition(c, node->a);
	const struct expr *body = check_any(c, node->b);
	loop.b = loop.b ? make_sequence(c, ITEMS(loop.b, body)) : body;
	loop.type = &type_void;
	if (--c->loop_depth || !c->stack_before_loop)
		return make_expr(c, loop);
	const struct variable *stack = TAKE(c->stack_before_loop);
	const struct expr *walk =
		make_expr(c, (struct expr){ EXPR_ROUTINE, stack->type, .number = ROUTINE_USER_STACK });
	return make_sequence(c, ITEMS(make_assign(c, stack, walk), make_expr(c, loop)));
}

const struct expr *check_statement(struct checker *c, const struct node *node)
{
	switch (node->kind) {
	case NODE_BLOCK:
		return check_block(c, node);
	case NODE_IF:
		return check_if(c, node);
	case NODE_UNROLL:
		return check_unroll(c, node);
	case NODE_WHILE:
		return check_loop(c, node, (struct expr){ .kind = EXPR_WHILE });
	case NODE_FOR:
		return check_each(c, node);
	default:
		if (node->kind != NODE_RETURN && !c->loop_depth)
			return fail_at(c, node, "this is not inside a while or a for");
		return make_expr(c,
				 (struct expr){ EXPR_BREAK + (node->kind - NODE_BREAK), .type = &type_void });
	}
}
