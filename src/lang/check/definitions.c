/* The types that a script writes, laid out as the C compiler would. */
#include <linux/btf.h>

#include "lang/check/checker.h"
#include "out/text.h"

enum {
	TYPE_BYTES_MAX = 1 << 28,
	INDIRECTIONS_MAX = 16,
};

static void fail_unknown(struct checker *c, const struct node *node, const char *shown, const char *name,
			 uint32_t kind)
{
	fail_at(c, node, "neither the script nor the kernel defines %s", shown);
	struct nearest nearest = { .typed = name };
	if (failure_is_shown(c))
		catalog_offer(c->catalog, kind, &nearest);
	unit_hint(c->unit, "define it above the probes, as in C");
	unit_suggest(c->unit, &nearest);
}

bool require_complete(struct checker *c, const struct node *node, const struct type *type)
{
	if (catalog_complete(c->catalog, type))
		return true;
	fail_unknown(c, node, type->name, strchr(type->name, ' ') + 1,
		     text_starts(type->name, "union") ? BTF_KIND_UNION : BTF_KIND_STRUCT);
	return false;
}

/* Returns the bit after the field. A bit-field does not cross a boundary of its type, unless packed. */
static uint64_t place_field(struct checker *c, const struct node *member, struct field *field, uint64_t bit,
			    bool packed)
{
	uint64_t unit = 8 * (uint64_t)field->type->align, bits = 8 * (uint64_t)field->type->size;
	if (member->b && field->type->kind != TYPE_INTEGER)
		fail_at(c, member, "a bit-field must be an integer");
	else if (member->b)
		bits = field->bits = check_constant(c, member->b, member->text ? 1 : 0, (int64_t)bits);
	if (packed && (field->bits || !member->b))
		unit = field->bits ? 1 : 8;
	if (!field->bits || bit % unit + bits > unit)
		bit = (bit + unit - 1) / unit * unit;
	field->offset = bit / 8;
	field->first_bit = bit % 8;
	if (field->first_bit + field->bits > 64)
		fail_at(c, member, "this bit-field spans more than 8 bytes");
	return bit + bits;
}

static void define_record(struct checker *c, const struct node *node, struct type *type)
{
	const struct type_name *written = node->type;
	struct field *fields = arena_alloc(c->arena, node_count(written->members) * sizeof *fields);
	uint32_t count = 0, align = 1;
	uint64_t bit = 0, end = 0;
	NODE_EACH(member, written->members) {
		struct field field = { member->text, .type = check_type(c, member->a) };
		if (field.type->kind == TYPE_VOID || !require_complete(c, member->a, field.type))
			field.type = fail_at(c, member, "a field cannot be void")->type;
		bit = place_field(c, member, &field, written->tag == TAG_UNION ? 0 : bit, written->packed);
		end = MAX(end, bit);
		if (end / 8 > TYPE_BYTES_MAX || field.type->depth >= SCRIPT_DEPTH_MAX) {
			fail_at(c, member, "a type may take %d bytes, and nest %d deep", TYPE_BYTES_MAX,
				SCRIPT_DEPTH_MAX);
			return;
		}
		type->depth = MAX(type->depth, field.type->depth + 1);
		if (!field.name && (field.type->kind != TYPE_STRUCT || member->a->type->name))
			continue;
		align = written->packed ? 1 : MAX(align, field.type->align);
		fields[count++] = field;
	}
	*type = (struct type){ TYPE_STRUCT,
			       round_up((end + 7) / 8, align),
			       align,
			       .name = type->name,
			       .count = count,
			       .fields = fields,
			       .depth = type->depth };
}

static void define_enumerators(struct checker *c, const struct node *members)
{
	uint64_t value = 0;
	NODE_EACH(member, members) {
		if (member->b)
			value = check_constant(c, member->b, INT64_MIN, INT64_MAX);
		catalog_add_constant(c->catalog, member->text, value++);
	}
}

static const struct type *check_base(struct checker *c, const struct node *node)
{
	const struct type_name *written = node->type;
	if (written->defined && c->program)
		return fail_at(c, node, "types are defined outside the probes")->type;
	if (written->tag == TAG_ENUM) {
		define_enumerators(c, written->members);
		return type_integer(sizeof(int32_t), true);
	}
	if (!written->tag) {
		const struct type *type = catalog_typedef(c->catalog, written->name);
		if (!type)
			fail_unknown(c, node, arena_printf(c->arena, "a type '%s'", written->name),
				     written->name, BTF_KIND_TYPEDEF);
		return type ? type : &type_int64;
	}
	/* The declarators of one declaration share their base. */
	struct type **known = map_find(&c->defined, &written);
	struct type *type = known ? *known : catalog_record(c->catalog, written->tag, written->name);
	if (!written->defined || known)
		return type;
	*(struct type **)map_put(&c->defined, &written, NULL) = type;
	if (type->incomplete)
		define_record(c, node, type);
	else
		fail_at(c, node, "%s is already defined", type->name);
	return type;
}

static const struct type *add_lengths(struct checker *c, const struct node *length, const struct type *type)
{
	if (!length)
		return type;
	type = add_lengths(c, length->next, type);
	if (type->kind == TYPE_VOID || !require_complete(c, length, type))
		return fail_at(c, length, "an array's elements cannot be void")->type;
	return type_array(c->arena, type, check_constant(c, length, 0, TYPE_BYTES_MAX / MAX(type->size, 1)));
}

const struct type *check_type(struct checker *c, const struct node *node)
{
	const struct type *type = check_base(c, node);
	size_t depth = node->number + node_count(node->a);
	for (const struct type *inner = type; inner->target; inner = inner->target)
		depth++;
	if (depth > INDIRECTIONS_MAX)
		return fail_at(c, node, "a type may have %d stars and lengths", INDIRECTIONS_MAX)->type;
	for (uint64_t i = 0; i < node->number; i++)
		type = type_pointer(c->arena, type);
	return add_lengths(c, node->a, type);
}

void check_definition(struct checker *c, const struct node *node)
{
	if (node->kind == NODE_TYPEDEF)
		catalog_add_typedef(c->catalog, node->text, check_type(c, node->a));
	else
		check_type(c, node);
}
