#include "lang/unit.h"

#include "out/text.h"

enum {
	SHOWN_BEFORE = 70, /* Bytes of a long line that an excerpt shows around the caret. */
	SHOWN_AFTER = 50,
};

static size_t line_start(const struct unit *unit, size_t at)
{
	const char *newline = memrchr(unit->text, '\n', at);
	return newline ? (size_t)(newline - unit->text) + 1 : 0;
}

static const char *unit_position(struct unit *unit, struct where where)
{
	size_t line = 1;
	for (size_t i = 0; i < where.start; i++)
		line += unit->text[i] == '\n';
	return arena_printf(&unit->arena, "%s:%zu:%zu", unit->name, line,
			    where.start - line_start(unit, where.start) + 1);
}

/* Appends a part of a line, and returns its width. */
static size_t show(struct unit *unit, struct buffer *into, size_t from, size_t to)
{
	char *part = arena_strndup(&unit->arena, unit->text + from, to - from);
	for (char *tab = part; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	text_escape(into, part);
	return text_width(part);
}

static char *excerpt_of(struct unit *unit, struct where where)
{
	size_t first = line_start(unit, where.start);
	size_t last = where.start + strcspn(unit->text + where.start, "\r\n");
	size_t from = where.start - MIN(where.start - first, SHOWN_BEFORE);
	size_t to = MIN(last, where.start + SHOWN_AFTER), end = MIN(where.end, to);

	SCOPED(buffer_free) struct buffer text = { 0 };
	buffer_printf(&text, "    %s", from > first ? "..." : "");
	size_t indent = text.size;
	indent += show(unit, &text, from, where.start);
	size_t width = show(unit, &text, where.start, end);
	show(unit, &text, end, to);
	buffer_printf(&text, "%s\n%*s^", to < last ? "..." : "", (int)indent, "");
	for (; width > 1; width--)
		buffer_put(&text, "~", 1);
	return xstrdup(buffer_text(&text));
}

struct error *unit_locate(struct unit *unit, struct where where, struct error *err)
{
	err->usage = false;
	err->excerpt = excerpt_of(unit, where);
	return error_context(err, "%s", unit_position(unit, where));
}

bool unit_adopt(struct unit *unit, struct where where, struct error *err)
{
	if (!err)
		return false;
	if (unit->failures++)
		error_free(err);
	else
		unit->error = unit_locate(unit, where, err);
	return true;
}

void unit_fail(struct unit *unit, struct where where, const char *format, ...)
{
	SCOPED(memory_drop) char *message = FORMATTED(format);
	unit_adopt(unit, where, error_new("%s", message));
}

void unit_hint(struct unit *unit, const char *format, ...)
{
	SCOPED(memory_drop) char *hint = FORMATTED(format);
	if (unit->failures == 1)
		unit->error = error_hint(unit->error, "%s", hint);
}

void unit_suggest(struct unit *unit, const struct nearest *nearest)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	nearest_text(nearest, &text);
	if (text.size)
		unit_hint(unit, "%s", buffer_text(&text));
}

void unit_warn(struct unit *unit, struct where where, const char *format, ...)
{
	SCOPED(memory_drop) char *message = FORMATTED(format);
	VEC_PUSH(&unit->warnings, arena_printf(&unit->arena, "%s: %s", unit_position(unit, where), message));
}

void unit_release(struct unit *unit)
{
	error_free(unit->error);
	VEC_FREE(&unit->warnings);
	arena_free(&unit->arena);
}
