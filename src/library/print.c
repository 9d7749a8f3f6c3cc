#include "library/print.h"

#include <ctype.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>

#include "syscall/copied.h"
#include "syscall/emit.h"
#include "syscall/row.h"

enum {
	SMALL_GUESS = 1000000
};

static const struct names dlopen_flags = NAMES("RTLD_???", N(RTLD_LAZY), N(RTLD_NOW), N(RTLD_NOLOAD),
					       N(RTLD_DEEPBIND), N(RTLD_GLOBAL), N(RTLD_NODELETE));

struct printing {
	struct printer p;
	const struct library_call *call;
	struct bytes words;
	bool like_ltrace, at_result;
	uint64_t previous; /* The value of the argument before. */
};

static bool read_value(const struct printing *printing, size_t offset, void *into, size_t size)
{
	size_t word = offset / sizeof(uint64_t);
	bool in_vector =
		printing->at_result ? word >= RESULT_FLOAT : word >= WORD_FLOATS && word < WORD_STACK;
	if (offset + size > printing->words.size || (in_vector && printing->call->flags & LIBRARY_BLIND))
		return false;
	memcpy(into, printing->words.data + offset, size);
	return true;
}

static uint64_t number_of(const struct printing *printing, const struct value *value)
{
	uint64_t number = 0;
	if (value && value->type->size)
		read_value(printing, value->offset, &number, MIN(value->type->size, sizeof number));
	return number;
}

static int64_t widened(uint64_t value, size_t size)
{
	size_t spare = 64 - 8 * size;
	return (int64_t)(value << spare) >> spare;
}

static void put_bare(struct printer *p, const char *text, const char *json)
{
	begin_value(p);
	emit(p, in_json(p) ? json : text);
}

static void put_pointer(struct printing *printing, uint64_t address)
{
	if (!address && printing->like_ltrace)
		put_bare(&printing->p, "nil", "null");
	else
		put_address(&printing->p, address);
}

/* With the fewest digits that give the same number back. */
static void put_float(struct printing *printing, size_t offset, size_t size)
{
	union {
		float narrow;
		double wide;
		long double longest;
	} bits = { 0 };
	if (!read_value(printing, offset, &bits, size))
		return put_bare(&printing->p, "?", "null");
	double value = size == sizeof(float)    ? bits.narrow
		       : size == sizeof(double) ? bits.wide
						: (double)bits.longest;
	char text[40];
	bool fixed = printing->like_ltrace && !in_json(&printing->p) && fabs(value) < 1e20;
	if (fixed)
		snprintf(text, sizeof text, "%f", value);
	for (int digits = 6; digits <= 17 && !fixed; digits++) {
		snprintf(text, sizeof text, "%.*g", digits, value);
		if (size == sizeof(float) ? strtof(text, NULL) == bits.narrow : strtod(text, NULL) == value)
			break;
	}
	if (isfinite(value))
		put_bare(&printing->p, text, text);
	else
		put_word(&printing->p, text);
}

static void put_character(struct printer *p, int64_t value)
{
	static const char controls[] = "\n\t\r\\'", letters[] = "ntr\\'";
	if (in_json(p) || value < 0 || value > UINT8_MAX)
		return put_int(p, value);
	const char *control = value ? strchr(controls, (int)value) : NULL;
	char text[8];
	if (control)
		snprintf(text, sizeof text, "'\\%c'", letters[control - controls]);
	else
		snprintf(text, sizeof text, value < 127 && isprint((int)value) ? "'%c'" : "'\\%o'",
			 (int)value);
	put_bare(p, text, text);
}

static void look_in(struct printing *printing, const struct library_side *side)
{
	printing->p.memory[0] = side->data;
	printing->p.search_from = 0;
}

/* With `limit`, the text need have no end. */
static void put_text(struct printing *printing, uint64_t address, uint64_t limit)
{
	struct bytes text = peek_bytes(&printing->p, address, limit);
	if (!address)
		put_pointer(printing, address);
	else if (text.size == limit && !(limit && memchr(text.data, 0, limit)))
		put_data_at(&printing->p, address, limit);
	else
		put_text_at(&printing->p, address);
}

static void put_conversion(struct printing *printing, const struct format_scan *scan, char letter,
			   uint64_t precision)
{
	struct printer *p = &printing->p;
	size_t offset = scan->word * sizeof(uint64_t), size = scan->wide ? sizeof(long) : sizeof(int);
	uint64_t value = 0;
	if (strchr("aAeEfFgG", letter))
		put_float(printing, offset, scan->longest ? sizeof(long double) : sizeof(double));
	else if (!read_value(printing, offset, &value, strchr("spnS", letter) ? sizeof value : size))
		put_bare(p, "?", "null");
	else if (letter == 's' && !scan->wide)
		put_text(printing, value, precision);
	else if (strchr("spnS", letter))
		put_pointer(printing, value);
	else if (letter == 'c')
		put_character(p, widened(value, size));
	else if (letter == 'u')
		put_uint(p, value);
	else if (letter == 'o')
		put_octal(p, value);
	else if (letter == 'x' || letter == 'X')
		put_hex(p, value);
	else
		put_int(p, widened(value, size));
}

static void put_conversions(struct printing *printing, struct bytes format, unsigned format_word)
{
	struct format_scan scan = format_scan_after(format_word);
	uint64_t precision = UINT64_MAX;
	for (size_t i = 0; i < format.size; i++) {
		char letter = (char)format.data[i];
		if (!letter)
			return;
		if (scan.inside && letter == '.')
			precision = 0;
		else if (scan.inside && isdigit((unsigned char)letter) && precision < INT32_MAX)
			precision = precision * 10 + letter - '0';
		enum format_find find = format_feed(&scan, letter);
		if (find == FOUND_TROUBLE)
			break;
		if (find == FOUND_ARGUMENT)
			put_conversion(printing, &scan, letter, precision);
		if (letter == '*' && !precision && find == FOUND_ARGUMENT)
			read_value(printing, scan.word * sizeof(uint64_t), &precision, sizeof(int));
		else if (!scan.inside)
			precision = UINT64_MAX;
	}
	put_more(&printing->p);
}

static void put_format(struct printing *printing, const struct value *value, uint64_t address)
{
	struct printer *p = &printing->p;
	put_text(printing, address, UINT64_MAX);
	if (in_json(p)) {
		field(p, "values");
		array_begin(p);
	}
	put_conversions(printing, peek_bytes(p, address, UINT64_MAX), value->offset / sizeof(uint64_t));
	if (in_json(p))
		array_end(p);
}

static int64_t result_of(const struct library_call *call)
{
	struct printing printing = { .call = call, .words = call->exit.words, .at_result = true };
	const struct value *result = &call->prototype->result;
	size_t size = MIN(result->type->size, sizeof(int64_t));
	return size ? widened(number_of(&printing, result), size) : 0;
}

static bool has_failed(const struct library_call *call)
{
	enum value_class class = call->prototype->result.type->class;
	int64_t result = result_of(call);
	return result == -1 || (!result && (class == VALUE_POINTER || class == VALUE_STRING));
}

static void put_output(struct printing *printing, enum value_class class, uint64_t address)
{
	struct printer *p = &printing->p;
	size_t size = class == VALUE_INT_OUT ? sizeof(int) : sizeof(void *);
	uint64_t pointed = 0;
	look_in(printing, &printing->call->exit);
	bool filled = address && printing->call->returned && !has_failed(printing->call);
	if (filled && class == VALUE_STRING_OUT) {
		put_text_at(p, address);
	} else if (filled && class == VALUE_DATA_OUT) {
		put_data_at(p, address, result_of(printing->call));
	} else if (filled && peek(p, address, &pointed, size)) {
		array_begin(p);
		if (class == VALUE_INT_OUT)
			put_int(p, (int)pointed);
		else
			put_pointer(printing, pointed);
		array_end(p);
	} else {
		put_pointer(printing, address);
	}
	look_in(printing, &printing->call->entry);
}

static void put_as_system_call(struct printer *p, const struct value_type *type, uint64_t number)
{
	p->arg = &row_of(type->call)->args[type->argument];
	p->arg->print(p, number);
}

static void put_values(struct printing *printing, const struct value *first, const struct value *end,
		       bool named);

static void put_number(struct printing *printing, const struct value *value, uint64_t number)
{
	struct printer *p = &printing->p;
	const struct value_type *type = value->type;
	switch (type->class) {
	case VALUE_SIGNED:
		return put_int(p, widened(number, type->size));
	case VALUE_UNSIGNED:
		return put_uint(p, number);
	case VALUE_GUESS:
		return number + SMALL_GUESS < 2 * (uint64_t)SMALL_GUESS ? put_int(p, (int64_t)number)
									: put_address(p, number);
	case VALUE_BOOL:
		return put_bare(p, number ? "true" : "false", number ? "true" : "false");
	case VALUE_CHAR:
		return put_character(p, type->size == 1 ? (int64_t)number : widened(number, type->size));
	case VALUE_POINTER:
		return put_pointer(printing, number);
	case VALUE_STRING:
		return put_text(printing, number, UINT64_MAX);
	case VALUE_DATA:
		return put_data_at(p, number, number_of(printing, value->length));
	case VALUE_FORMAT:
		return put_format(printing, value, number);
	case VALUE_SYSTEM:
		return put_as_system_call(p, type, number);
	case VALUE_CREATE_MODE:
		return put_octal(p, number);
	case VALUE_DLOPEN_FLAGS:
		return put_flags(p, &dlopen_flags, number);
	case VALUE_ENUM:
		return name_of(&value->enumerators, number)
			       ? put_word(p, name_of(&value->enumerators, number))
			       : put_int(p, (int)number);
	case VALUE_HEX:
		return put_hex(p, number);
	default:
		return put_output(printing, type->class, number);
	}
}

static void put_value(struct printing *printing, const struct value *value)
{
	struct printer *p = &printing->p;
	const struct value_type *type = value->type;
	uint64_t number = 0;
	if (type->class == VALUE_STRUCT) {
		struct_begin(p);
		put_values(printing, value->members, NULL, true);
		struct_end(p);
	} else if (type->class == VALUE_VOID) {
		put_bare(p, "<void>", "null");
	} else if (!type->size) {
		put_wordf(p, "<%s>", type->name);
	} else if (type->class == VALUE_FLOAT) {
		put_float(printing, value->offset, type->size);
	} else if (read_value(printing, value->offset, &number, type->size)) {
		put_number(printing, value, number);
	} else {
		put_bare(p, "?", "null");
	}
	printing->previous = number;
}

static void put_values(struct printing *printing, const struct value *first, const struct value *end,
		       bool named)
{
	for (const struct value *value = first; value != end; value = value->next) {
		if (value->type->class == VALUE_CREATE_MODE && !(printing->previous & O_CREAT) &&
		    (printing->previous & O_TMPFILE) != O_TMPFILE)
			continue;
		if (value->type->class == VALUE_MORE) {
			put_more(&printing->p);
			continue;
		}
		(named ? field : field_unlabelled)(&printing->p, value->name);
		put_value(printing, value);
	}
}

static struct printing begin(struct buffer *out, const struct library_call *call,
			     const struct library_notation *notation, const struct library_side *side)
{
	static const struct call no_system_call;
	return (struct printing){
		.p = { .out = out,
		       .options = &notation->print,
		       .call = &no_system_call,
		       .memory = { side->data } },
		.call = call,
		.words = side->words,
		.like_ltrace = notation->like_ltrace,
		.at_result = side == &call->exit,
	};
}

void library_print_entry(struct buffer *out, const struct library_call *call,
			 const struct library_notation *notation)
{
	struct printing printing = begin(out, call, notation, &call->entry);
	put_values(&printing, call->prototype->arguments, call->prototype->late, false);
}

void library_print_exit(struct buffer *out, const struct library_call *call,
			const struct library_notation *notation)
{
	if (!call->prototype->late)
		return;
	struct printing printing = begin(out, call, notation, &call->entry);
	printing.p.needs_comma = call->prototype->late != call->prototype->arguments;
	put_values(&printing, call->prototype->late, NULL, false);
}

void library_print_result(struct buffer *out, const struct library_call *call,
			  const struct library_notation *notation)
{
	struct printing printing = begin(out, call, notation, &call->exit);
	struct printer *p = &printing.p;
	field_unlabelled(p, "result");
	put_value(&printing, &call->prototype->result);
	int code = 0;
	if (call->prototype->sets_errno && has_failed(call))
		read_value(&printing, RESULT_ERRNO * sizeof(uint64_t), &code, sizeof code);
	const char *name = code > 0 ? errno_name(code) : NULL;
	if (in_json(p)) {
		field(p, "errno");
		name ? put_word(p, name) : put_bare(p, "", "null");
	} else if (name && !notation->like_ltrace) {
		emit_colour(p, COLOUR_ERROR);
		buffer_printf(out, " %s (%s)", name, errno_meaning(code));
		emit_colour(p, COLOUR_OFF);
	}
}
