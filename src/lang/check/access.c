/* Fields, elements, pointers and casts. */
#include "lang/check/checker.h"

static void offer_fields(const struct type *type, struct nearest *nearest, struct buffer *all)
{
	for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++) {
		const struct field *field = &type->fields[i];
		if (!field->name) {
			offer_fields(field->type, nearest, all);
			continue;
		}
		nearest_offer(nearest, field->name);
		buffer_printf(all, "%s%s", all->size ? ", " : "", field->name);
	}
}

static const struct expr *no_such_field(struct checker *c, const struct node *node, const struct type *type)
{
	enum {
		LIST_BYTES_MAX = 200
	};
	struct where name = { node->where.end - MIN(strlen(node->text), node->where.end - node->where.start),
			      node->where.end };
	const char *owner = type->name;
	if (type == c->program->arguments)
		owner = c->hook->name;
	unit_fail(c->unit, name, "%s has no field '%s'", owner, node->text);
	struct nearest nearest = { .typed = node->text };
	SCOPED(buffer_free) struct buffer all = { 0 };
	if (failure_is_shown(c))
		offer_fields(type, &nearest, &all);
	if (all.size > LIST_BYTES_MAX)
		unit_hint(c->unit, "sonde bpf -lv '%s' lists its fields", owner);
	else if (all.size)
		unit_hint(c->unit, "it has: %s", buffer_text(&all));
	unit_suggest(c->unit, &nearest);
	return make_number(c, 0, &type_int64);
}

/* The kernel lets a program load its arguments directly if they are aligned, but fentry's pointers come with
 * types that would forbid arithmetic. */
const struct expr *part_of(struct checker *c, const struct expr *whole, uint32_t offset,
			   const struct type *type)
{
	bool in_context = whole->kind == EXPR_FETCH && whole->a->kind == EXPR_CONTEXT_ADDRESS;
	bool is_plain =
		type->kind == TYPE_INTEGER || (type->kind == TYPE_POINTER && c->hook->kind < HOOK_FENTRY);
	if (in_context && is_plain && offset % type->size == 0)
		return make_expr(c, (struct expr){ EXPR_CONTEXT, type, .number = offset });
	return make_fetch(c, make_with(c, OP_ADD, make_address(c, whole), offset), type);
}

static const struct expr *bit_field(struct checker *c, const struct expr *whole, const struct field *field)
{
	uint32_t size = 1;
	while (size < sizeof(uint64_t) && size * 8 < field->first_bit + field->bits)
		size *= 2;
	const struct expr *bits =
		make_convert(c, part_of(c, whole, field->offset, type_integer(size, false)), &type_uint64);
	bits = make_with(c, OP_LEFT, bits, 64 - field->first_bit - field->bits);
	bits = make_convert(c, bits, type_integer(sizeof(uint64_t), field->type->is_signed));
	/* As in C, one that an int can hold takes part in arithmetic as an int. */
	return make_convert(c, make_with(c, OP_RIGHT, bits, 64 - field->bits),
			    field->bits < 32 && field->type->size >= 4 ? type_integer(4, true) : field->type);
}

static const struct expr *dynamic_field(struct checker *c, const struct expr *whole,
					const struct field *field)
{
	const struct expr *offset = part_of(c, whole, field->offset, type_integer(sizeof(uint16_t), false));
	if (field->form == FIELD_RELATIVE)
		offset = make_with(c, OP_ADD, offset, field->offset + (int64_t)sizeof(uint32_t));
	return make_convert(c, make_binary(c, OP_ADD, make_address(c, whole), offset), field->type);
}

const struct expr *check_field(struct checker *c, const struct node *node)
{
	const struct expr *whole = check_any(c, node->a);
	if (whole->type->kind == TYPE_POINTER && whole->type->target->kind == TYPE_STRUCT)
		whole = make_fetch(c, whole, whole->type->target);
	if (whole->type->kind != TYPE_STRUCT || !c->program) {
		const struct expr *failed =
			fail_at(c, node->a, "%s has no fields", type_text(c->arena, whole->type));
		if (type_is_number(whole->type))
			unit_hint(c->unit, "cast it first: ((struct NAME *)...)->%s", node->text);
		return failed;
	}
	struct field field;
	if (!require_complete(c, node->a, whole->type) || !type_find_field(whole->type, node->text, &field))
		return no_such_field(c, node, whole->type);
	if (field.form != FIELD_FIXED)
		return dynamic_field(c, whole, &field);
	return field.bits ? bit_field(c, whole, &field) : part_of(c, whole, field.offset, field.type);
}

const struct expr *check_element(struct checker *c, const struct node *node)
{
	const struct expr *tuple = check_any(c, node->a);
	if (tuple->type->kind != TYPE_TUPLE)
		return fail_at(c, node->a, "this is %s, not a tuple", type_text(c->arena, tuple->type));
	if (node->number >= tuple->type->count)
		return fail_at(c, node, "this tuple's elements are numbered from 0 to %u",
			       tuple->type->count - 1);
	const struct field *field = &tuple->type->fields[node->number];
	return make_expr(c, (struct expr){ EXPR_PART, field->type, tuple, .number = field->offset });
}

static const struct expr *fetch_target(struct checker *c, const struct node *node, const struct expr *address,
				       const struct type *type)
{
	if (type->kind == TYPE_VOID) {
		const struct expr *failed = fail_at(c, node, "nothing can be read through a void pointer");
		unit_hint(c->unit, "cast it first, as in *(uint64 *)...");
		return failed;
	}
	require_complete(c, node, type);
	return make_fetch(c, address, type);
}

const struct expr *check_index(struct checker *c, const struct node *node)
{
	const struct expr *whole = check_any(c, node->a), *index = check_number(c, node->b);
	const struct type *type = whole->type,
			  *element = type->kind == TYPE_STRING ? &type_char : type->target;
	if (!element)
		return fail_at(c, node->a, "this is %s, not an array or a pointer",
			       type_text(c->arena, type));
	uint32_t count = type->kind == TYPE_STRING ? type->size : type->count;
	if (count && index->kind == EXPR_NUMBER && index->number >= count)
		return fail_at(c, node->b, "the index must be from 0 to %u", count - 1);
	require_complete(c, node->a, element);
	const struct expr *start = type->kind == TYPE_POINTER ? whole : make_address(c, whole);
	return fetch_target(c, node->a,
			    make_binary(c, OP_ADD, start, make_with(c, OP_MULTIPLY, index, element->size)),
			    element);
}

/* A plain number is taken for the address of a word. */
const struct expr *check_dereference(struct checker *c, const struct node *node)
{
	const struct expr *address = check_any(c, node->a);
	const struct type *type = address->type;
	if (type->kind == TYPE_ARRAY)
		return fetch_target(c, node, make_address(c, address), type->target);
	if (!type_is_number(type))
		return fail_at(c, node->a, "this is %s, not a pointer", type_text(c->arena, type));
	return fetch_target(c, node, address, type->kind == TYPE_POINTER ? type->target : &type_uint64);
}

const struct expr *check_cast(struct checker *c, const struct node *node)
{
	const struct type *type = check_type(c, node->b);
	const struct expr *value = check_any(c, node->a);
	if (type->kind == TYPE_POINTER)
		require_complete(c, node->b, type->target);
	if (value->type->kind == TYPE_ARRAY && type->kind == TYPE_POINTER)
		value = make_address(c, value);
	else if (value->type->kind == TYPE_ARRAY && type->kind == TYPE_INTEGER &&
		 value->type->size == type->size)
		value = make_fetch(c, make_address(c, value), type);
	if (!type_is_number(type) || !type_is_number(value->type)) {
		const struct expr *failed =
			fail_at(c, node, "%s cannot be cast to %s", type_text(c->arena, value->type),
				type_text(c->arena, type));
		if (type->kind == TYPE_STRUCT)
			unit_hint(c->unit, "cast to a pointer: (%s *)", type->name);
		return failed;
	}
	if (!node->b->number && !node->b->type->tag && strcmp(node->b->type->name, "bool") == 0)
		value = make_with(c, OP_UNEQUAL, value, 0);
	return make_convert(c, value, type);
}
