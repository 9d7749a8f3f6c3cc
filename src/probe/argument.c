/* value = root {"->" member | "." member | "[" index "]"} | ["+"|"-"] ["u"] offset "(" value ")"
 * root  = variable | "%" register | "@" symbol [offset] | "\" number | $retval | $argN | $stack[N] | $comm */
#include "probe/argument.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "base/nearest.h"
#include "out/text.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
	WORD = sizeof(uint64_t),
	WORD_BITS = WORD * CHAR_BIT,
	ELEMENTS_MAX = 64,
	NESTING_MAX = 16,
	NAMES_SHOWN = 12,
	COMM_BYTES = 16,
};

/* A value in the making. Members of a variable are summed up first, since each may be kept somewhere else. */
struct operand {
	struct fetching *f;
	struct variables *variables;
	const char *whole, *rest; /* Of the text. */
	struct variable *pending; /* No step has been added for it yet. */
	enum yield yield;
	struct type type;
	uint64_t bit_offset;
	uint32_t bits;    /* Of a bit field. */
	bool far_is_user; /* What pointers lead to is a process's memory. */
};

bool argument_is_variable(const struct spec_argument *argument)
{
	return !strchr("%@\\$+-", *argument->value);
}

static struct error *malformed(const struct operand *o)
{
	return error_hint(error_usage("'%s' is not a value to fetch", o->whole),
			  "write a variable, p->member, a[2], $retval, $vars, %%di or +8(%%di)");
}

static bool skip(struct operand *o, const char *text)
{
	bool there = text_starts(o->rest, text);
	o->rest += there ? strlen(text) : 0;
	return there;
}

static const char *take_name(struct operand *o)
{
	size_t length = strspn(o->rest, NAME_LETTERS);
	o->rest += length;
	return arena_strndup(&o->f->subject->arena, o->rest - length, length);
}

static bool take_number(struct operand *o, uint64_t *out)
{
	char *end;
	*out = strtoull(o->rest, &end, 0);
	bool there = end != o->rest;
	o->rest = end;
	return there;
}

static struct error *with_nearest(struct error *err, const char *typed, const text_list *names,
				  const char *noun)
{
	SCOPED(buffer_free) struct buffer hint = { 0 };
	struct nearest nearest = { .typed = typed };
	VEC_EACH(name, names)
		nearest_offer(&nearest, *name);
	nearest_text(&nearest, &hint);
	if (!hint.size && names->count) {
		buffer_printf(&hint, "its %s are", noun);
		for (size_t i = 0; i < MIN(names->count, NAMES_SHOWN); i++)
			buffer_printf(&hint, "%s %s", i ? "," : "", names->items[i]);
		buffer_printf(&hint, "%s", names->count > NAMES_SHOWN ? " and more" : "");
	}
	return hint.size ? error_hint(err, "%s", buffer_text(&hint)) : err;
}

/* Leaves the whole bytes of the offset applied. */
static void settle(struct operand *o, uint64_t size)
{
	uint64_t offset = o->bit_offset / CHAR_BIT;
	o->bit_offset %= CHAR_BIT;
	if (o->pending)
		o->yield = variable_locate(o->f, o->variables, TAKE(o->pending), offset, size);
	else if (o->yield == YIELD_ADDRESS)
		steps_offset(o->f, offset);
	else if (offset + size > WORD)
		o->yield = YIELD_NOTHING;
	else if (offset)
		steps_apply(o->f, FETCH_SHIFT_RIGHT, offset * CHAR_BIT);
}

/* Leaves the number on the stack, extended to a whole word as its type says. */
static void load_number(struct operand *o, uint64_t size)
{
	uint64_t bits = o->bits ? o->bits : size * CHAR_BIT;
	size = (o->bit_offset % CHAR_BIT + bits + CHAR_BIT - 1) / CHAR_BIT;
	settle(o, size);
	if (size > WORD || !size)
		o->yield = YIELD_NOTHING;
	if (o->yield == YIELD_NOTHING)
		return;
	if (o->yield == YIELD_ADDRESS)
		steps_load(o->f, size);
	if (bits < WORD_BITS) {
		steps_apply(o->f, FETCH_SHIFT_LEFT, WORD_BITS - bits - o->bit_offset);
		steps_apply(o->f, o->type.kind == TYPE_SIGNED ? FETCH_SHIFT_SIGNED : FETCH_SHIFT_RIGHT,
			    WORD_BITS - bits);
	}
	o->yield = YIELD_VALUE;
	o->bit_offset = o->bits = 0;
}

static void follow_pointer(struct operand *o)
{
	load_number(o, WORD);
	o->yield = o->yield == YIELD_NOTHING ? YIELD_NOTHING : YIELD_ADDRESS;
	o->type = o->type.kind == TYPE_POINTER ? type_reader(o->type)->target(o->f->subject, o->type)
					       : (struct type){ 0 };
}

static struct error *wrong_type(const struct operand *o, const char *complaint, const char *name)
{
	SCOPED(buffer_free) struct buffer type = { 0 };
	type_reader(o->type)->spell(o->type, &type, 0);
	return error_new("in %s: '%s' %s%s", o->whole, buffer_text(&type), complaint, name);
}

static struct error *take_member(struct operand *o)
{
	SCOPED(vec_drop) text_list seen = { 0 };
	const char *name = take_name(o);
	struct member member;
	if (!*name)
		return malformed(o);
	if (o->type.kind == TYPE_POINTER)
		follow_pointer(o);
	if (!type_reader(o->type)->member(o->type, name, &member, &seen, 0))
		return with_nearest(wrong_type(o, "has no member ", name), name, &seen, "members");
	o->type = member.type;
	o->bit_offset += member.bit_offset;
	o->bits = member.bits;
	return NULL;
}

static struct error *take_element(struct operand *o)
{
	uint64_t index;
	if (!take_number(o, &index) || !skip(o, "]"))
		return malformed(o);
	if (o->type.kind != TYPE_POINTER && o->type.kind != TYPE_ARRAY)
		return wrong_type(o, "has no elements", "");
	if (o->type.kind == TYPE_ARRAY) {
		o->type = type_reader(o->type)->target(o->f->subject, o->type);
		o->bit_offset += index * o->type.size * CHAR_BIT;
	} else {
		follow_pointer(o);
		steps_offset(o->f, index * o->type.size);
	}
	return NULL;
}

static struct error *take_variable(struct operand *o)
{
	struct subject *subject = o->f->subject;
	const struct place *place = o->f->place;
	const char *name = take_name(o), *function = place_function_name(subject, place);
	if (!*name)
		return malformed(o);
	if (!variables_find(o->variables, name))
		variables_add_globals(subject, place, name, o->variables);
	o->pending = variables_find(o->variables, name);
	if (o->pending) {
		o->type = o->pending->type;
		return NULL;
	}
	SCOPED(vec_drop) text_list names = { 0 };
	VEC_EACH(variable, &o->variables->each)
		VEC_PUSH(&names, variable->name);
	struct error *err = NULL;
	if (!o->variables->known)
		err = subject_lacks_dwarf(subject, arena_printf(&subject->arena, "the variable %s", name));
	else if (place->kind >= PLACE_RETURN)
		err = error_hint(error_new("after a return there is no variable %s", name),
				 "fetch $retval here, and the parameters at a second probe on %s", function);
	else
		err = with_nearest(error_new("%s has no variable %s there", function, name), name, &names,
				   "variables");
	err->code = ENOENT;
	return err;
}

static struct error *take_symbol(struct operand *o)
{
	const char *name = take_name(o);
	uint64_t offset = 0;
	if (*o->rest == '+' || *o->rest == '-')
		take_number(o, &offset);
	VEC_EACH(symbol, &o->f->subject->symbols) {
		if (strcmp(symbol->name, name) != 0)
			continue;
		steps_address(o->f, symbol->start + offset);
		o->yield = YIELD_ADDRESS;
		o->type.size = !offset && symbol->size < WORD ? symbol->size : 0;
		return NULL;
	}
	return error_new("%s has no symbol %s", o->f->subject->title, name);
}

static struct error *take_special(struct operand *o)
{
	enum place_kind kind = o->f->place->kind;
	uint64_t number = 0;
	if (skip(o, "retval")) {
		o->type = o->variables->result;
		o->yield = steps_result(o->f, o->type);
		return kind >= PLACE_RETURN ? NULL : error_usage("$retval needs a probe on FUNCTION%%return");
	}
	if (skip(o, "arg")) {
		if (!take_number(o, &number) || !number || number > FETCH_ARGUMENTS_MAX)
			return malformed(o);
		o->yield = kind == PLACE_ENTRY ? steps_parameter_word(o->f, number - 1) : YIELD_NOTHING;
		return NULL;
	}
	if (!skip(o, "stack"))
		return malformed(o);
	steps_stack_pointer(o->f);
	o->yield = take_number(o, &number) ? YIELD_ADDRESS : YIELD_VALUE;
	steps_offset(o->f, number * WORD);
	return NULL;
}

static struct error *take_value(struct operand *o, unsigned depth);

static struct error *take_dereference(struct operand *o, unsigned depth)
{
	bool negative = *o->rest++ == '-', in_user = skip(o, "u");
	uint64_t offset;
	if (!take_number(o, &offset) || !skip(o, "(") || depth > NESTING_MAX)
		return malformed(o);
	TRY(take_value(o, depth + 1));
	follow_pointer(o);
	o->type = (struct type){ 0 };
	o->f->in_user = in_user || !subject_is_kernel(o->f->subject);
	steps_offset(o->f, negative ? -offset : offset);
	return skip(o, ")") ? NULL : malformed(o);
}

static struct error *take_root(struct operand *o, unsigned depth)
{
	uint64_t number;
	o->yield = YIELD_VALUE;
	if (*o->rest == '+' || *o->rest == '-')
		return take_dereference(o, depth);
	if (skip(o, "$"))
		return take_special(o);
	if (skip(o, "@"))
		return take_symbol(o);
	if (skip(o, "%"))
		return steps_named_register(o->f, take_name(o))
			       ? NULL
			       : error_usage("'%s' names no register", o->whole);
	if (!skip(o, "\\"))
		return take_variable(o);
	if (!take_number(o, &number))
		return malformed(o);
	steps_add(o->f, FETCH_CONSTANT, number);
	return NULL;
}

static struct error *take_value(struct operand *o, unsigned depth)
{
	TRY(take_root(o, depth));
	for (;;) {
		bool member = skip(o, "->") || skip(o, ".");
		if (!member && !skip(o, "["))
			return NULL;
		bool far = o->type.kind == TYPE_POINTER;
		TRY(member ? take_member(o) : take_element(o));
		o->f->in_user |= far && o->far_is_user;
	}
}

static struct field_shape shape_of_number(struct type type)
{
	bool real = type.kind == TYPE_FLOAT;
	return (struct field_shape){
		.style = type.kind == TYPE_SIGNED ? FIELD_STYLE_SIGNED
			 : real                   ? FIELD_STYLE_FLOAT
						  : FIELD_STYLE_HEX,
		.size = type.size ? type.size : WORD,
		.is_pointer = type.kind == TYPE_POINTER,
	};
}

static struct error *natural_shape(const struct operand *o, struct field_shape *shape)
{
	struct type type = o->type;
	if (type.kind == TYPE_ARRAY)
		type = type_reader(type)->target(o->f->subject, type);
	*shape = shape_of_number(type);
	if (o->type.kind == TYPE_ARRAY && type.is_char)
		shape->style = FIELD_STYLE_STRING;
	else if (o->type.kind == TYPE_ARRAY)
		shape->count = MAX(MIN(o->type.size / shape->size, ELEMENTS_MAX), 1);
	if (strcmp(o->whole, "$retval") == 0 && shape->style == FIELD_STYLE_SIGNED) /* As in perf. */
		shape->style = FIELD_STYLE_HEX;
	if (shape->size <= WORD && !(shape->size & (shape->size - 1)))
		return NULL;
	SCOPED(vec_drop) text_list members = { 0 };
	type_reader(type)->member(type, " ", &(struct member){ 0 }, &members, 0);
	return with_nearest(wrong_type(o, "is too large for a field; name a part of it", ""), " ", &members,
			    "members");
}

/* "s32", "x", "u8[4]", "string". Without a size, the value's own. */
static struct error *typed_shape(const struct operand *o, const char *type, struct field_shape *shape)
{
	*shape = shape_of_number(o->type);
	if (strcmp(type, "string") == 0 || strcmp(type, "ustring") == 0) {
		shape->style = FIELD_STYLE_STRING;
		return NULL;
	}
	char *end = (char *)type + (*type != 0);
	uint64_t bits = isdigit(*end) ? strtoull(end, &end, 10) : MIN((uint64_t)shape->size, WORD) * CHAR_BIT,
		 count = 0;
	bool array =
		*end == '[' && (count = strtoull(end + 1, &end, 10)) && count <= ELEMENTS_MAX && *end == ']';
	bool sized = bits == 32 || bits == 64 || ((bits == 8 || bits == 16) && *type != 'f');
	if (!*type || !strchr("suxf", *type) || !sized || end[array] || (count && !array))
		return error_hint(
			error_usage("'%s' is not a type that sonde knows", type),
			"the types are s, u and x with 8, 16, 32 or 64, f32, f64, arrays such as x8[16], "
			"string and ustring");
	*shape = (struct field_shape){ *type, bits / CHAR_BIT, count, false };
	return NULL;
}

/* In memory that has no type, such as +8(%di), the string or the array is there; anything else points to it.
 */
static enum fetch_op put_sequence(struct operand *o, const struct field_shape *shape, uint64_t *size)
{
	bool in_place = o->type.kind == TYPE_ARRAY || o->type.kind == TYPE_RECORD ||
			(o->type.kind == TYPE_UNKNOWN && o->yield == YIELD_ADDRESS && !o->pending);
	*size = shape->count ? (uint64_t)shape->count * shape->size : FETCH_ITEM_BYTES;
	if (!shape->count && o->type.kind == TYPE_ARRAY && o->type.size > 1)
		*size = MIN(*size, o->type.size + 1);
	if (in_place) {
		settle(o, MIN(*size, MAX(o->type.size, 1)));
	} else {
		follow_pointer(o);
		o->f->in_user |= o->far_is_user;
	}
	return o->yield != YIELD_ADDRESS ? FETCH_PUT_ABSENT
	       : shape->count            ? FETCH_PUT_ARRAY
					 : FETCH_PUT_STRING;
}

struct error *argument_compile(struct fetching *f, struct variables *variables,
			       const struct spec_argument *argument, struct field_shape *shape)
{
	struct operand o = { f, variables, argument->value, argument->value,
			     .far_is_user = argument->in_user };
	size_t first = f->steps->count;
	uint64_t size = COMM_BYTES;
	enum fetch_op put = FETCH_PUT_COMM;
	f->in_user = !subject_is_kernel(f->subject);
	*shape = (struct field_shape){ .style = FIELD_STYLE_STRING };
	if (strcmp(argument->value, "$comm") != 0) {
		TRY(take_value(&o, 0));
		TRY(*o.rest          ? malformed(&o)
		    : argument->type ? typed_shape(&o, argument->type, shape)
				     : natural_shape(&o, shape));
		o.far_is_user |= argument->type && strcmp(argument->type, "ustring") == 0;
		if (shape->count || shape->style == FIELD_STYLE_STRING) {
			put = put_sequence(&o, shape, &size);
		} else {
			load_number(&o, o.type.size && o.type.size <= WORD ? o.type.size : shape->size);
			put = o.yield == YIELD_NOTHING ? FETCH_PUT_ABSENT : FETCH_PUT_NUMBER;
		}
	}
	if (put == FETCH_PUT_ABSENT)
		f->steps->count = first;
	steps_add(f, put, 0);
	VEC_LAST(f->steps)->size = size;
	return NULL;
}
