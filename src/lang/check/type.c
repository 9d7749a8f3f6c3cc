#include "lang/check/type.h"

#include "base/buffer.h"

#define INTEGER(bits, sign, text)                                                             \
	{                                                                                     \
		TYPE_INTEGER, (bits) / 8, (bits) / 8, .is_signed = (sign), .name = text #bits \
	}

const struct type type_void = { TYPE_VOID, .align = 1, .name = "void" };
const struct type type_char = { TYPE_INTEGER, 1, 1, .is_signed = true, .is_char = true, .name = "char" };
const struct type type_int64 = INTEGER(64, true, "int"), type_uint64 = INTEGER(64, false, "uint");

const struct type *type_integer(uint32_t size, bool is_signed)
{
	static const struct type narrow[][2] = {
		{ INTEGER(8, false, "uint"), INTEGER(8, true, "int") },
		{ INTEGER(16, false, "uint"), INTEGER(16, true, "int") },
		{ INTEGER(32, false, "uint"), INTEGER(32, true, "int") },
	};
	if (size > 4)
		return is_signed ? &type_int64 : &type_uint64;
	return &narrow[size / 2][is_signed];
}

uint64_t type_wrap(const struct type *type, uint64_t value)
{
	unsigned unused = 64 - 8 * type->size;
	return type->is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value << unused >> unused;
}

struct type *type_new(struct arena *arena, enum type_kind kind, uint32_t size)
{
	return arena_copy(arena, &(struct type){ kind, size, .align = sizeof(uint64_t) },
			  sizeof(struct type));
}

const struct type *type_pointer(struct arena *arena, const struct type *target)
{
	struct type *type = type_new(arena, TYPE_POINTER, sizeof(uint64_t));
	type->target = target;
	return type;
}

const struct type *type_array(struct arena *arena, const struct type *element, uint32_t count)
{
	struct type *type = type_new(arena, TYPE_ARRAY, element->size * count);
	type->align = element->align;
	type->target = element;
	type->depth = element->depth;
	type->count = count;
	return type;
}

const struct type *type_tuple(struct arena *arena, struct field *fields, uint32_t count)
{
	struct type *type = type_new(arena, TYPE_TUPLE, 0);
	for (uint32_t i = 0; i < count; i++) {
		fields[i].offset = type->size;
		type->depth = MAX(type->depth, fields[i].type->depth + 1);
		type->size = MIN(type->size + type_room(fields[i].type), 2 * VALUE_BYTES_MAX);
	}
	type->fields = fields;
	type->count = count;
	return type;
}

static const struct type *unify_numbers(const struct type *a, const struct type *b)
{
	if (a->kind != b->kind)
		return a->kind == TYPE_POINTER ? a : b;
	if (a->size == sizeof(uint64_t) || b->size == sizeof(uint64_t) || a->is_signed == b->is_signed)
		return a->size >= b->size ? a : b;
	return &type_int64;
}

static const struct type *unify_tuples(struct arena *arena, const struct type *a, const struct type *b)
{
	struct field *fields = NULL;
	if (a->count != b->count)
		return NULL;
	for (uint32_t i = 0; i < a->count; i++) {
		const struct type *type = type_unify(arena, a->fields[i].type, b->fields[i].type);
		if (!type)
			return NULL;
		if (type != a->fields[i].type && !fields)
			fields = arena_copy(arena, a->fields, a->count * sizeof *fields);
		if (fields)
			fields[i].type = type;
	}
	return fields ? type_tuple(arena, fields, a->count) : a;
}

const struct type *type_unify(struct arena *arena, const struct type *a, const struct type *b)
{
	if (type_is_number(a) && type_is_number(b))
		return unify_numbers(a, b);
	if (a->kind != b->kind)
		return NULL;
	if (a->kind == TYPE_STRING || a->kind == TYPE_BUFFER)
		return a->size >= b->size ? a : b;
	if (a->kind == TYPE_TUPLE)
		return unify_tuples(arena, a, b);
	bool same = a->size == b->size && a->count == b->count && a->style == b->style &&
		    strcmp(a->name ?: "", b->name ?: "") == 0;
	return same ? a : NULL;
}

bool type_names_code(const struct type *type)
{
	for (uint32_t i = 0; type->kind == TYPE_TUPLE && i < type->count; i++)
		if (type_names_code(type->fields[i].type))
			return true;
	return type->kind >= TYPE_KERNEL_SYMBOL && type->kind <= TYPE_USER_STACK;
}

bool type_find_field(const struct type *type, const char *name, struct field *out)
{
	for (uint32_t i = 0; type->kind == TYPE_STRUCT && i < type->count; i++) {
		const struct field *field = &type->fields[i];
		if (field->name && strcmp(field->name, name) == 0) {
			*out = *field;
			return true;
		}
		if (!field->name && type_find_field(field->type, name, out)) {
			out->offset += field->offset;
			return true;
		}
	}
	return false;
}

static void spell(struct buffer *into, const struct type *type)
{
	static const char *const words[] = {
		[TYPE_TIME] = "time",          [TYPE_USER] = "user name",   [TYPE_ERRNO] = "error text",
		[TYPE_KERNEL_SYMBOL] = "ksym", [TYPE_USER_SYMBOL] = "usym", [TYPE_KERNEL_STACK] = "kstack",
		[TYPE_USER_STACK] = "ustack",  [TYPE_STRING] = "string",    [TYPE_BUFFER] = "buffer",
		[TYPE_LIST] = "list",          [TYPE_IP] = "IP address",    [TYPE_MAC] = "MAC address",
		[TYPE_STRUCT] = NULL,
	};
	if (type->kind == TYPE_POINTER) {
		spell(into, type->target);
		buffer_printf(into, type->target->kind == TYPE_POINTER ? "*" : " *");
	} else if (type->kind == TYPE_ARRAY) {
		spell(into, type->target);
		buffer_printf(into, "[%u]", type->count);
	} else if (type->kind == TYPE_TUPLE) {
		for (uint32_t i = 0; i < type->count; i++) {
			buffer_printf(into, i ? ", " : "(");
			spell(into, type->fields[i].type);
		}
		buffer_printf(into, ")");
	} else {
		buffer_printf(into, "%s", words[type->kind] ?: type->name);
	}
}

const char *type_text(struct arena *arena, const struct type *type)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	spell(&text, type);
	return arena_printf(arena, "%.200s", buffer_text(&text));
}
