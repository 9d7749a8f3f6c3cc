/* Structure, numbers and constants. */
#include "syscall/emit.h"

#include <stdarg.h>

enum {
	WORD_MAX = 160
};

#define FORMATTED(text, format)                     \
	char text[WORD_MAX];                        \
	va_list args;                               \
	va_start(args, format);                     \
	vsnprintf(text, sizeof text, format, args); \
	va_end(args)

static inline void separate(struct printer *p)
{
	if (p->awaits_value && in_json(p))
		emit(p, "null");
	if (p->needs_comma && innermost(p) == ' ' && !in_json(p))
		emit(p, " ");
	else if (p->needs_comma)
		emit(p, ", ");
	p->needs_comma = true;
	p->awaits_value = false;
}

static void json_key(struct printer *p, const char *name, const char *ending)
{
	if (innermost(p) != '{')
		return;
	emit(p, "\"");
	emit(p, name);
	emit(p, ending);
	emit(p, "\": ");
}

void field_unlabelled(struct printer *p, const char *name)
{
	separate(p);
	if (in_json(p))
		json_key(p, name, "");
	p->key = name;
	p->awaits_value = true;
}

void field(struct printer *p, const char *name)
{
	field_unlabelled(p, name);
	if (in_json(p))
		return;
	emit(p, name);
	emit(p, p->options->notation == NOTATION_PERF && !p->depth ? ": " : "=");
}

void begin_value(struct printer *p)
{
	if (!p->awaits_value && in_json(p))
		field_unlabelled(p, "value");
	else if (!p->awaits_value)
		separate(p);
	p->awaits_value = false;
}

void put_changed(struct printer *p)
{
	if (in_json(p)) {
		separate(p);
		json_key(p, p->key ? p->key : "value", "_after");
	} else {
		emit(p, " => ");
	}
	p->awaits_value = true;
}

void put_more(struct printer *p)
{
	if (!in_json(p)) {
		separate(p);
		emit(p, "...");
	} else if (innermost(p) != '{') {
		put_word(p, "...");
	}
}

static void enter(struct printer *p, uint8_t kind)
{
	begin_value(p);
	emit(p, kind == '{' ? "{" : "[");
	p->open[++p->depth % PRINTER_DEPTH] = kind;
	p->needs_comma = false;
}

static void leave(struct printer *p, const char *bracket)
{
	p->needs_comma = false;
	separate(p);
	emit(p, bracket);
	p->depth--;
}

void struct_begin(struct printer *p)
{
	enter(p, '{');
}

void struct_end(struct printer *p)
{
	leave(p, "}");
}

void array_begin(struct printer *p)
{
	enter(p, '[');
}

void set_begin(struct printer *p)
{
	enter(p, ' ');
}

void array_end(struct printer *p)
{
	leave(p, "]");
}

void aside_begin(struct printer *p, const char *label)
{
	if (in_json(p)) {
		field(p, "detail");
		return;
	}
	emit(p, " (");
	if (label) {
		emit(p, label);
		emit(p, " ");
	}
	p->awaits_value = true;
}

void aside_end(struct printer *p)
{
	put_suffix(p, ")");
}

void put_prefix(struct printer *p, const char *text)
{
	if (in_json(p))
		return;
	begin_value(p);
	emit(p, text);
	p->awaits_value = true;
}

void put_suffix(struct printer *p, const char *text)
{
	if (!in_json(p))
		emit(p, text);
}

void put_comment(struct printer *p, const char *format, ...)
{
	if (in_json(p))
		return;
	FORMATTED(text, format);
	emit_colour(p, COLOUR_COMMENT);
	emit(p, " /* ");
	emit(p, text);
	emit(p, " */");
	emit_colour(p, COLOUR_OFF);
}

static inline void emit_digits(struct printer *p, uint64_t value, unsigned base)
{
	size_t count = 1;
	for (uint64_t rest = value; rest >= base; rest /= base)
		count++;
	char *digits = emit_room(p, count);
	emit_done(p, digits + count);
	for (; count; value /= base)
		digits[--count] = "0123456789abcdef"[value % base];
}

static void emit_hex(struct printer *p, uint64_t value)
{
	if (value)
		emit(p, "0x");
	emit_digits(p, value, 16);
}

void put_uint(struct printer *p, uint64_t value)
{
	begin_value(p);
	emit_digits(p, value, 10);
}

void put_int(struct printer *p, int64_t value)
{
	begin_value(p);
	if (value < 0)
		emit(p, "-");
	emit_digits(p, value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

void put_hex(struct printer *p, uint64_t value)
{
	begin_value(p);
	if (in_json(p))
		emit_digits(p, value, 10);
	else
		emit_hex(p, value);
}

void put_octal(struct printer *p, uint64_t value)
{
	begin_value(p);
	if (!in_json(p))
		emit(p, value < 8 ? "00" : "0");
	emit_digits(p, value, in_json(p) ? 10 : 8);
}

static void emit_json_quote(struct printer *p)
{
	if (in_json(p))
		emit(p, "\"");
}

void put_address(struct printer *p, uint64_t value)
{
	begin_value(p);
	if (!value) {
		emit(p, in_json(p) ? "null" : "NULL");
		return;
	}
	emit_json_quote(p);
	emit_hex(p, value);
	emit_json_quote(p);
}

static void emit_word(struct printer *p, const char *word)
{
	emit_colour(p, COLOUR_SYMBOL);
	emit_json_quote(p);
	emit(p, word);
	emit_json_quote(p);
	emit_colour(p, COLOUR_OFF);
}

void put_word(struct printer *p, const char *word)
{
	begin_value(p);
	emit_word(p, word);
}

void put_wordf(struct printer *p, const char *format, ...)
{
	FORMATTED(word, format);
	put_word(p, word);
}

void put_symbol(struct printer *p, const struct names *names, uint64_t value)
{
	const char *name = name_of(names, value);
	if (name) {
		put_word(p, name);
		return;
	}
	put_hex(p, value);
	if (names->unknown)
		put_comment(p, "%s", names->unknown);
}

void put_symbol_or_int(struct printer *p, const struct names *names, int64_t value)
{
	const char *name = name_of(names, value);
	if (name)
		put_word(p, name);
	else
		put_int(p, value);
}

void flags_begin(struct printer *p)
{
	begin_value(p);
	if (in_json(p))
		emit(p, "[");
	p->flags_shown = 0;
}

static void next_flag(struct printer *p)
{
	if (p->flags_shown++)
		emit(p, in_json(p) ? ", " : "|");
}

void flags_word(struct printer *p, const char *word)
{
	next_flag(p);
	emit_word(p, word);
}

void flags_wordf(struct printer *p, const char *format, ...)
{
	FORMATTED(word, format);
	flags_word(p, word);
}

uint64_t flags_known(struct printer *p, const struct names *names, uint64_t value)
{
	uint64_t named = 0;
	for (const struct name *name = names->list; name < names->list + names->count; name++) {
		uint64_t mask = name->mask ? name->mask : name->value;
		if (mask ? !(named & mask) && (value & mask) == name->value : !value) {
			flags_word(p, name->text);
			named |= mask;
		}
	}
	return value & ~named;
}

void flags_end(struct printer *p, uint64_t nameless)
{
	if (nameless || (!p->flags_shown && !in_json(p))) {
		next_flag(p);
		emit_json_quote(p);
		emit_hex(p, nameless);
		emit_json_quote(p);
	}
	if (in_json(p))
		emit(p, "]");
}

void put_flags(struct printer *p, const struct names *names, uint64_t value)
{
	flags_begin(p);
	uint64_t nameless = flags_known(p, names, value);
	bool all_nameless = nameless && !p->flags_shown;
	flags_end(p, nameless);
	if (all_nameless && names->unknown)
		put_comment(p, "%s", names->unknown);
}
