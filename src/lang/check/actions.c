/* The functions whose effect is outside the probe. */
#include <linux/bpf.h>

#include "lang/check/checker.h"
#include "syscall/names.h"

const struct expr *make_action(struct checker *c, struct action action, const struct expr *const *arguments,
			       size_t count)
{
	const struct expr *tuple = make_tuple(c, arguments, count);
	action.arguments = tuple->type;
	action.where = c->where;
	action.number = c->out->actions.count;
	VEC_PUSH(&c->out->actions, arena_copy(&c->out->expressions, &action, sizeof action));
	return make_expr(
		c, (struct expr){ EXPR_SEND, &type_void, tuple, .action = *VEC_LAST(&c->out->actions) });
}

static void require_unsafe(struct checker *c, const struct node *node)
{
	if (c->out->settings.unsafe)
		return;
	fail_at(c, node, "%s() can change the machine, so it needs --unsafe", node->text);
}

static const struct expr *check_converted(struct checker *c, const struct node *node, char conversion)
{
	bool is_parameter = node->kind == NODE_PARAMETER && node->number;
	const struct expr *value = is_parameter && conversion == 's' ? make_text(c, check_literal(c, node))
								     : check_value(c, node);
	const struct type *type = value->type;
	if (conversion == 's' && type->kind == TYPE_POINTER && type->target->is_char)
		return string_at_pointer(c, value);
	bool for_buffer = strchr("rRH", conversion);
	if (conversion == 's' ? !type_is_number(type)
	    : for_buffer      ? type->kind == TYPE_BUFFER
			      : type_is_number(type))
		return value;
	fail_at(c, node, "%%%c cannot print %s", for_buffer ? 'r' : conversion, type_text(c->arena, type));
	unit_hint(c->unit, "%s",
		  for_buffer          ? "%r is for buf()"
		  : conversion == 's' ? "%d prints a number, and str() reads the string at an address"
				      : "use %s");
	return value;
}

const struct expr *check_formatted(struct checker *c, const struct node *node)
{
	struct action action = { *node->text == 'p'   ? ACTION_PRINTF
				 : *node->text == 'c' ? ACTION_CAT
						      : ACTION_SYSTEM,
				 .format = check_format(c, node->a) };
	if (action.kind == ACTION_SYSTEM)
		require_unsafe(c, node);
	size_t wanted = 0, given = node_count(node->a->next);
	while (action.format[wanted].conversion)
		wanted++;
	if (wanted != given)
		return fail_at(c, node, "the format needs %zu value%s, and is given %zu", wanted,
			       plural(wanted), given);
	SCOPED(vec_drop) VEC(const struct expr *) values = { 0 };
	NODE_EACH(value, node->a->next)
		VEC_PUSH(&values, check_converted(c, value, action.format[values.count].conversion));
	return make_action(c, action, values.items, values.count);
}

static bool mentions(const struct node *node, const char *map)
{
	const struct node *lists[] = { node->a, node->b, node->c };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		NODE_EACH(child, lists[i])
			if (mentions(child, map))
				return true;
	return node->kind == NODE_MAP && strcmp(node->text, map) == 0;
}

/* Takes on a clear() of the map that follows among the next plain calls. */
static bool take_on_clear(struct checker *c, const struct node *print, const char *map)
{
	enum {
		DISTANCE_MAX = 32
	};
	const struct node *next = c->statement == print ? print->next : NULL;
	for (int i = 0;
	     i < DISTANCE_MAX && next && next->kind == NODE_CALL && strcmp(next->text, "exit") != 0;
	     i++, next = next->next) {
		if (!mentions(next, map))
			continue;
		if (strcmp(next->text, "clear") != 0)
			return false;
		map_put(&c->done_clears, &next, NULL);
		return true;
	}
	return false;
}

const struct expr *check_print(struct checker *c, const struct node *node)
{
	const struct node *what = node->a;
	const struct expr *zero = make_number(c, 0, &type_int64);
	if (what->kind != NODE_MAP || what->a) {
		if (what->next)
			return fail_at(c, what->next, "a count and a divisor go only with a whole map");
		return make_action(c, (struct action){ .kind = ACTION_VALUE }, ITEMS(check_value(c, what)));
	}
	struct action action = { ACTION_PRINT, .map = check_whole_map(c, what),
				 .clears = take_on_clear(c, node, what->text) };
	const struct expr *top = what->next ? check_number(c, what->next) : zero;
	return make_action(
		c, action,
		ITEMS(top, what->next && what->next->next ? check_number(c, what->next->next) : zero));
}

const struct expr *check_clear(struct checker *c, const struct node *node)
{
	struct action action = { *node->text == 'c' ? ACTION_CLEAR : ACTION_ZERO,
				 .map = check_whole_map(c, node->a) };
	return map_find(&c->done_clears, &node) ? make_sequence(c, NULL, 0) : make_action(c, action, NULL, 0);
}

static const struct expr *make_time(struct checker *c, const char *format, const struct expr *nanoseconds)
{
	struct type *type = type_new(c->arena, TYPE_TIME, sizeof(uint64_t));
	type->name = format;
	return make_convert(c, nanoseconds, type);
}

const struct expr *check_strftime(struct checker *c, const struct node *node)
{
	return make_time(c, check_literal(c, node->a), check_number(c, node->a->next));
}

const struct expr *check_time(struct checker *c, const struct node *node)
{
	const char *format = node->a ? check_literal(c, node->a) : "%H:%M:%S\n";
	return make_action(c, (struct action){ .kind = ACTION_TIME },
			   ITEMS(make_time(c, format, make_helper(c, BPF_FUNC_ktime_get_boot_ns))));
}

const struct expr *check_join(struct checker *c, const struct node *node)
{
	struct type *type = type_new(c->arena, TYPE_LIST, LIST_BYTES);
	type->name = node->a->next ? check_literal(c, node->a->next) : " ";
	room_for_loop(c, node);
	return make_action(
		c, (struct action){ .kind = ACTION_JOIN },
		ITEMS(make_expr(c, (struct expr){ EXPR_LIST, type, .a = check_number(c, node->a) })));
}

const struct expr *check_exit(struct checker *c, const struct node *node)
{
	return make_expr(
		c, (struct expr){ EXPR_EXIT, &type_void,
				  .a = node->a ? check_number(c, node->a) : make_number(c, 0, &type_int64) });
}

const struct expr *check_signal(struct checker *c, const struct node *node)
{
	require_unsafe(c, node);
	if (c->hook->kind <= HOOK_INTERVAL)
		return fail_at(c, node, "%s runs in no particular process, so it has none to signal",
			       c->hook->name);
	const struct expr *number = node->a->kind == NODE_STRING
					    ? make_number(c, signal_parse(node->a->text), &type_int64)
					    : check_number(c, node->a);
	if (number->kind == EXPR_NUMBER && number->number - 1 >= SIGNAL_MAX)
		return fail_at(c, node->a, "there is no such signal");
	return make_expr(c, (struct expr){ EXPR_HELPER, &type_void, number, .number = BPF_FUNC_send_signal });
}
