/* The types of a script's values. They never change once they are complete. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

enum {
	VALUE_BYTES_MAX = 16 << 10
};

enum type_kind {
	TYPE_VOID,
	/* These are words: 8 bytes in a variable, a tuple or a map, extended as their sign says. */
	TYPE_INTEGER,
	TYPE_POINTER,
	TYPE_TIME, /* `name` is its format. */
	TYPE_USER,
	TYPE_ERRNO,
	TYPE_KERNEL_SYMBOL,
	TYPE_USER_SYMBOL, /* This and the stacks are ids. */
	TYPE_KERNEL_STACK,
	TYPE_USER_STACK,
	/* These live in memory, with zeros up to a multiple of 8 bytes. */
	TYPE_STRING, /* `size` includes the NUL, and only zeros follow that. */
	TYPE_BUFFER, /* A word with the length, then the bytes. */
	TYPE_LIST,   /* A struct list_head, then strings back to back. `name` joins them. */
	TYPE_IP,     /* A word with the family, then 16 bytes. */
	TYPE_MAC,
	TYPE_TUPLE,
	TYPE_ARRAY,
	TYPE_STRUCT, /* Or a union. */
};

struct list_head {
	uint64_t size; /* Of the strings, with their NULs. Nothing defined follows them. */
	uint64_t cut;
};

enum stack_style {
	STACK_PLAIN,
	STACK_PERF,
	STACK_RAW,
};

enum field_form {
	FIELD_FIXED,
	FIELD_DYNAMIC,  /* In a tracepoint's record: 16 bits there say where in the record it is. */
	FIELD_RELATIVE, /* The same, counted from the end of the field. */
};

struct field {
	const char *name; /* NULL in a tuple, and for a struct whose own fields count as its parent's. */
	const struct type *type;
	uint32_t offset;
	uint8_t first_bit, bits; /* `bits` is 0 unless it is a bit-field. */
	enum field_form form;
};

struct type {
	enum type_kind kind;
	uint32_t size, align;
	bool is_signed, is_char;
	const char *name;          /* "struct path" */
	const struct type *target; /* Of a pointer or an array. */
	uint32_t count;            /* Of elements or fields; for a stack, the frames to show or 0 for all. */
	const struct field *fields;
	enum stack_style style;
	uint32_t depth; /* Of the structs and tuples in it that a script made. */

	/* A struct's size and fields are looked up when they are first needed; see catalog_complete. */
	bool incomplete;
	const struct btf *btf;
	uint32_t btf_id;
};

extern const struct type type_void, type_char, type_int64, type_uint64;

static inline bool type_is_word(const struct type *type)
{
	return type->kind >= TYPE_INTEGER && type->kind < TYPE_STRING;
}

static inline bool type_is_number(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

static inline bool type_is_chars(const struct type *type)
{
	return type->kind == TYPE_ARRAY && type->target->is_char;
}

static inline uint32_t round_up(uint32_t size, uint32_t unit)
{
	return (size + unit - 1) / unit * unit;
}

/* The bytes that a value takes in a variable, a tuple or a map. */
static inline uint32_t type_room(const struct type *type)
{
	return round_up(type->size, sizeof(uint64_t));
}

/* `size` is 1, 2, 4 or 8. */
const struct type *type_integer(uint32_t size, bool is_signed);
/* Cuts a number to an integer type's size, and extends it again. */
uint64_t type_wrap(const struct type *type, uint64_t value);
struct type *type_new(struct arena *arena, enum type_kind kind, uint32_t size);
const struct type *type_pointer(struct arena *arena, const struct type *target);
const struct type *type_array(struct arena *arena, const struct type *element, uint32_t count);
/* Takes fields that have only their types, and places them. */
const struct type *type_tuple(struct arena *arena, struct field *fields, uint32_t count);

/* A type that holds the values of both: `a` itself if that does. NULL if there is none. */
const struct type *type_unify(struct arena *arena, const struct type *a, const struct type *b);
/* Whether it holds a symbol or a stack. */
bool type_names_code(const struct type *type);
/* Also looks inside the members that have no name. */
bool type_find_field(const struct type *type, const char *name, struct field *out);
/* As a script would spell it, or in plain words. */
const char *type_text(struct arena *arena, const struct type *type);
