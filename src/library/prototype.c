#include "library/prototype.h"

#include <ctype.h>
#include <sys/syscall.h>

#include "base/vec.h"

enum {
	NESTING_MAX = 8,
	UNPLACED = UINT16_MAX,
	WORD_BYTES = sizeof(uint64_t),
};

#define TYPE(name, class, size)         \
	{                               \
		name, class, size, 0, 0 \
	}
#define AS_IN(name, call, argument)                         \
	{                                                   \
		name, VALUE_SYSTEM, 4, SYS_##call, argument \
	}

static const struct value_type types[] = {
	TYPE("void", VALUE_VOID, 0),
	TYPE("int8", VALUE_SIGNED, 1),
	TYPE("short", VALUE_SIGNED, 2),
	TYPE("int", VALUE_SIGNED, 4),
	TYPE("long", VALUE_SIGNED, 8),
	TYPE("uint8", VALUE_UNSIGNED, 1),
	TYPE("ushort", VALUE_UNSIGNED, 2),
	TYPE("uint", VALUE_UNSIGNED, 4),
	TYPE("size", VALUE_UNSIGNED, 8),
	TYPE("hex", VALUE_HEX, 4),
	TYPE("guess", VALUE_GUESS, 8),
	TYPE("bool", VALUE_BOOL, 1),
	TYPE("char", VALUE_CHAR, 1),
	TYPE("letter", VALUE_CHAR, 4),
	TYPE("float", VALUE_FLOAT, 4),
	TYPE("double", VALUE_FLOAT, 8),
	TYPE("long_double", VALUE_FLOAT, 16),
	TYPE("ptr", VALUE_POINTER, 8),
	TYPE("str", VALUE_STRING, 8),
	TYPE("data", VALUE_DATA, 8),
	TYPE("format", VALUE_FORMAT, 8),
	TYPE("str_out", VALUE_STRING_OUT, 8),
	TYPE("data_out", VALUE_DATA_OUT, 8),
	TYPE("int_out", VALUE_INT_OUT, 8),
	TYPE("ptr_out", VALUE_POINTER_OUT, 8),
	TYPE("create_mode", VALUE_CREATE_MODE, 4),
	TYPE("dlopen_flags", VALUE_DLOPEN_FLAGS, 4),
	TYPE("enum", VALUE_ENUM, 4),
	TYPE("", VALUE_STRUCT, 0),
	TYPE("vector", VALUE_OPAQUE, 0),
	TYPE("opaque", VALUE_OPAQUE, 0),
	TYPE("...", VALUE_MORE, 0),
	AS_IN("open_flags", open, 1),
	AS_IN("mode", chmod, 1),
	AS_IN("access_mode", access, 1),
	AS_IN("at_flags", newfstatat, 3),
	AS_IN("dirfd", openat, 0),
	AS_IN("whence", lseek, 2),
	AS_IN("protection", mmap, 2),
	AS_IN("map_flags", mmap, 3),
	AS_IN("advice", madvise, 2),
	AS_IN("signal", kill, 1),
	AS_IN("mask_change", rt_sigprocmask, 0),
	AS_IN("wait_flags", wait4, 2),
	AS_IN("clock", clock_gettime, 0),
	AS_IN("resource", getrlimit, 0),
	AS_IN("family", socket, 0),
	AS_IN("socket_type", socket, 1),
	AS_IN("message_flags", sendto, 3),
	AS_IN("lock", flock, 1),
};

struct parser {
	const char *at;
	struct arena *arena;
	bool failed;
};

static bool accept(struct parser *p, char c)
{
	bool found = *p->at == c;
	p->at += found;
	return found;
}

static void expect(struct parser *p, char c)
{
	p->failed |= !accept(p, c);
}

static const char *take_word(struct parser *p)
{
	const char *start = p->at;
	while (isalnum((unsigned char)*p->at) || *p->at == '_' || *p->at == '.')
		p->at++;
	return arena_strndup(p->arena, start, p->at - start);
}

static int64_t take_number(struct parser *p)
{
	return strtoll(p->at, (char **)&p->at, 10);
}

static struct names take_enumerators(struct parser *p)
{
	SCOPED(vec_drop) VEC(struct name) list = { 0 };
	expect(p, '{');
	do {
		const char *name = take_word(p);
		expect(p, '=');
		VEC_PUSH(&list, { (uint32_t)take_number(p), name, 0 });
	} while (accept(p, ','));
	expect(p, '}');
	return (struct names){ arena_copy(p->arena, list.items, list.count * sizeof *list.items), list.count,
			       NULL };
}

static struct value *take_values(struct parser *p, char closer, unsigned depth);

static void take_value(struct parser *p, struct value *value, unsigned depth)
{
	const char *word = take_word(p);
	value->type = types;
	while (value->type < types + COUNT_OF(types) - 1 && strcmp(value->type->name, word) != 0)
		value->type++;
	p->failed |= strcmp(value->type->name, word) != 0 || depth > NESTING_MAX;
	if (p->failed)
		return;
	if (value->type->class == VALUE_ENUM) {
		value->enumerators = take_enumerators(p);
	} else if (value->type->class == VALUE_STRUCT) {
		expect(p, '{');
		value->members = take_values(p, '}', depth + 1);
	} else if (value->type->class == VALUE_DATA) {
		expect(p, '[');
		value->length_argument = take_number(p);
		expect(p, ']');
	}
	value->name = accept(p, ' ') ? take_word(p) : NULL;
	value->offset = accept(p, '@') ? take_number(p) : UNPLACED;
}

static struct value *take_values(struct parser *p, char closer, unsigned depth)
{
	struct value *first = NULL, **link = &first;
	for (unsigned number = 1; !p->failed && !accept(p, closer); number++) {
		if (first) {
			expect(p, ',');
			accept(p, ' ');
		}
		struct value *value = *link = ARENA_NEW(p->arena, struct value);
		take_value(p, value, depth);
		if (!value->name)
			value->name = arena_printf(p->arena, "arg%u", number);
		link = &value->next;
	}
	return first;
}

static bool is_output(const struct value *value)
{
	return value->type->class >= VALUE_STRING_OUT && value->type->class <= VALUE_POINTER_OUT;
}

static const struct value *argument_number(const struct prototype *prototype, unsigned number)
{
	const struct value *value = prototype->arguments;
	while (value && number--)
		value = value->next;
	return value;
}

static void place_values(struct prototype *prototype)
{
	struct format_scan next = { .floating = WORD_FLOATS, .stack = WORD_STACK };
	for (struct value *value = prototype->arguments; value; value = value->next) {
		if (value->offset == UNPLACED && value->type->size) {
			next.longest = value->type->size > WORD_BYTES;
			format_place(&next, value->type->class == VALUE_FLOAT);
			value->offset = next.word * WORD_BYTES;
		}
		if (value->type->class == VALUE_DATA)
			value->length = argument_number(prototype, value->length_argument);
		if (!prototype->late && is_output(value))
			prototype->late = value;
	}
	struct value *result = &prototype->result;
	if (result->offset == UNPLACED)
		result->offset =
			(result->type->class == VALUE_FLOAT ? RESULT_FLOAT : RESULT_INTEGER) * WORD_BYTES;
}

const struct prototype *prototype_parse(const char *text, struct arena *arena)
{
	struct parser p = { text, arena, false };
	struct prototype *prototype = ARENA_NEW(arena, struct prototype);
	take_value(&p, &prototype->result, 0);
	prototype->sets_errno = accept(&p, '!');
	expect(&p, '(');
	prototype->arguments = take_values(&p, ')', 0);
	if (p.failed || *p.at)
		return prototype_parse(UNKNOWN_PROTOTYPE, arena);
	place_values(prototype);
	return prototype;
}

static void add_take(struct take *takes, size_t count, struct take take)
{
	while (count && takes->kind) {
		takes++;
		count--;
	}
	if (count)
		*takes = take;
}

static void plan_values(struct library_plan *plan, const struct value *value)
{
	for (; value; value = value->next) {
		plan_values(plan, value->members);
		unsigned word = value->offset / WORD_BYTES;
		unsigned end = (value->offset + value->type->size + WORD_BYTES - 1) / WORD_BYTES;
		if (!value->type->size || end > WORDS_MAX)
			continue;
		plan->words = MAX(plan->words, end);
		enum value_class class = value->type->class;
		if (class == VALUE_STRING || class == VALUE_FORMAT)
			add_take(plan->at_entry, ENTRY_TAKES,
				 (struct take){ class == VALUE_STRING ? TAKE_STRING : TAKE_FORMAT, word, 0 });
		else if (class == VALUE_DATA && value->length)
			add_take(plan->at_entry, ENTRY_TAKES,
				 (struct take){ TAKE_BYTES, word, value->length->offset / WORD_BYTES });
		else if (class == VALUE_STRING_OUT || class == VALUE_DATA_OUT)
			add_take(plan->at_return, RETURN_TAKES,
				 (struct take){ class == VALUE_STRING_OUT ? TAKE_STRING : TAKE_BYTES, word,
						WORD_RESULT });
		else if (is_output(value))
			add_take(plan->at_return, RETURN_TAKES,
				 (struct take){ TAKE_BLOCK, word,
						class == VALUE_INT_OUT ? sizeof(int) : WORD_BYTES });
	}
}

struct library_plan prototype_plan(const struct prototype *prototype)
{
	struct library_plan plan = { 0 };
	if (prototype->result.type->class == VALUE_STRING)
		plan.at_return[0] = (struct take){ TAKE_STRING, WORD_RESULT, 0 };
	plan_values(&plan, prototype->arguments);
	return plan;
}
