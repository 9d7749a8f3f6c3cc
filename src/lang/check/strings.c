/* The functions that read strings, bytes and network addresses. */
#include <sys/socket.h>

#include "lang/check/checker.h"

enum {
	IP_BYTES = 16,
	MAC_BYTES = 6,
};

static const struct expr *read_string(struct checker *c, const struct expr *address, uint32_t size,
				      const struct expr *limit)
{
	return make_expr(c, (struct expr){ EXPR_STRING, type_new(c->arena, TYPE_STRING, size), address, limit,
					   .number = true });
}

const struct expr *string_at_pointer(struct checker *c, const struct expr *address)
{
	return read_string(c, address, c->out->settings.string_bytes, NULL);
}

/* Of an array or a string, or else the value itself. */
static const struct expr *start_of(struct checker *c, const struct node *node, const struct expr *value)
{
	if (type_is_number(value->type))
		return value;
	if (value->type->kind != TYPE_ARRAY && value->type->kind != TYPE_STRING)
		return fail_at(c, node, "an address or an array is needed here, not %s",
			       type_text(c->arena, value->type));
	return make_address(c, value);
}

/* A length that is known now sets the room. Any other is held to the usual room. */
static uint32_t room_for(struct checker *c, const struct node *node, const struct expr *length,
			 uint32_t extra)
{
	if (length->kind != EXPR_NUMBER)
		return c->out->settings.string_bytes;
	if ((int64_t)length->number < 0)
		fail_at(c, node, "a length cannot be negative");
	return MIN(length->number, STRING_BYTES_MAX - extra) + extra;
}

const struct expr *check_str(struct checker *c, const struct node *node)
{
	bool is_parameter = node->a->kind == NODE_PARAMETER && node->a->number;
	const struct expr *value =
		is_parameter ? make_text(c, check_literal(c, node->a)) : check_any(c, node->a);
	if (!node->a->next && (value->type->kind == TYPE_STRING || type_is_chars(value->type)))
		return as_value(c, node, value);
	const struct expr *address = start_of(c, node->a, value);
	if (!node->a->next)
		return string_at_pointer(c, address);
	const struct expr *length = check_number(c, node->a->next);
	return read_string(c, address, room_for(c, node->a->next, length, 1), length);
}

const struct expr *check_buf(struct checker *c, const struct node *node)
{
	const struct expr *value = check_any(c, node->a), *address = start_of(c, node->a, value);
	if (!node->a->next && type_is_number(value->type))
		return fail_at(c, node, "buf() needs a length, unless it is given an array");
	const struct expr *length = node->a->next ? check_number(c, node->a->next)
						  : make_number(c, value->type->size, &type_uint64);
	uint32_t size = sizeof(uint64_t) + MAX(room_for(c, node, length, 0), 1);
	return make_expr(
		c, (struct expr){ EXPR_BUFFER, type_new(c->arena, TYPE_BUFFER, size), address, .b = length });
}

static const struct expr *check_string_value(struct checker *c, const struct node *node)
{
	if (node->kind == NODE_PARAMETER && node->number)
		return make_text(c, check_literal(c, node));
	const struct expr *value = check_value(c, node);
	if (value->type->kind == TYPE_STRING)
		return value;
	fail_at(c, node, "a string is needed here, not %s", type_text(c->arena, value->type));
	if (type_is_number(value->type))
		unit_hint(c->unit, "str() reads the string at an address");
	return make_text(c, "");
}

const struct expr *check_strncmp(struct checker *c, const struct node *node)
{
	const struct expr *a = check_string_value(c, node->a), *b = check_string_value(c, node->a->next);
	uint64_t count = check_constant(c, node->a->next->next, 0, INT64_MAX);
	return make_expr(c, (struct expr){ EXPR_DIFFER, &type_int64, a, b,
					   .number = MIN(count, MIN(a->type->size, b->type->size)) });
}

/* Moves along the text until the part is there, or the text ends. */
const struct expr *check_strcontains(struct checker *c, const struct node *node)
{
	const struct expr *text = check_string_value(c, node->a),
			  *part = make_text(c, check_literal(c, node->a->next));
	const struct variable *held = hidden_variable(c, text->type),
			      *cursor = hidden_variable(c, &type_uint64);
	const struct expr *at = make_variable(c, cursor);
	const struct expr *there = make_expr(c, (struct expr){ EXPR_STRING, part->type, .a = at });
	const struct expr *differs = make_expr(
		c, (struct expr){ EXPR_DIFFER, &type_int64, there, part, .number = part->type->size });
	const struct expr *search =
		make_while(c, node, make_binary(c, OP_AND, make_fetch(c, at, &type_char), differs),
			   make_assign(c, cursor, make_with(c, OP_ADD, at, 1)));
	return make_sequence(c, ITEMS(make_assign(c, held, text),
				      make_assign(c, cursor, make_address(c, make_variable(c, held))), search,
				      make_with(c, OP_EQUAL, differs, 0)));
}

const struct expr *check_ntop(struct checker *c, const struct node *node)
{
	const struct node *last = node->a->next ? node->a->next : node->a;
	const struct expr *family = last != node->a ? check_number(c, node->a) : NULL,
			  *address = check_any(c, last);
	const struct type *four_bytes = type_integer(sizeof(uint32_t), false);
	bool is_long = address->type->kind == TYPE_ARRAY && address->type->size == IP_BYTES;
	if (address->type->kind == TYPE_ARRAY && address->type->size == four_bytes->size)
		address = make_fetch(c, make_address(c, address), four_bytes);
	if (!is_long && address->type->kind != TYPE_INTEGER)
		return fail_at(c, last, "ntop() takes an integer, or an array of 4 or 16 bytes");
	if (!family)
		family = make_number(c, is_long ? AF_INET6 : AF_INET, &type_int64);
	const struct expr *parts = is_long ? make_tuple(c, ITEMS(family, address))
					   : make_tuple(c, ITEMS(family, make_convert(c, address, four_bytes),
								 make_number(c, 0, &type_int64)));
	return make_convert(c, parts, type_new(c->arena, TYPE_IP, sizeof(uint64_t) + IP_BYTES));
}

const struct expr *check_macaddr(struct checker *c, const struct node *node)
{
	return make_fetch(c, start_of(c, node->a, check_any(c, node->a)),
			  type_new(c->arena, TYPE_MAC, MAC_BYTES));
}
