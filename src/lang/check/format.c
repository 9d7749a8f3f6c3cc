/* The formats of printf(), cat() and system(). */
#include <ctype.h>

#include "lang/check/checker.h"

enum {
	WIDTH_MAX = 4096
};

static int read_width(const char **at)
{
	int width = isdigit((unsigned char)**at) ? 0 : -1;
	for (; isdigit((unsigned char)**at); ++*at)
		width = MIN(width * 10 + (**at - '0'), WIDTH_MAX);
	return width;
}

/* Reads what follows a %. The conversion is 0 if that is none. */
static const char *read_conversion(struct checker *c, const char *at, struct format_piece *piece)
{
	size_t flags = strspn(at, "-+ #0'");
	piece->flags = arena_strndup(c->arena, at, MIN(flags, 8));
	at += flags;
	piece->width = read_width(&at);
	piece->precision = -1;
	if (*at == '.') {
		at++;
		piece->precision = read_width(&at);
		piece->precision = MAX(piece->precision, 0);
	}
	size_t modifiers = strspn(at, "hlzjt");
	piece->size = !modifiers       ? sizeof(int)
		      : *at != 'h'     ? sizeof(uint64_t)
		      : modifiers == 1 ? sizeof(short)
				       : 1;
	at += modifiers;
	if (!*at || !strchr("diuxXocspr", *at))
		return at;
	piece->conversion = *at++;
	if (piece->conversion == 'r' && (*at == 'x' || *at == 'h'))
		piece->conversion = *at++ == 'x' ? 'R' : 'H';
	return at;
}

const struct format_piece *check_format(struct checker *c, const struct node *node)
{
	SCOPED(vec_drop) VEC(struct format_piece) pieces = { 0 };
	SCOPED(buffer_free) struct buffer text = { 0 };
	for (const char *at = check_literal(c, node);;) {
		bool converts = *at == '%';
		if (*at && (*at != '%' || *++at == '%')) {
			buffer_put(&text, at++, 1);
			continue;
		}
		struct format_piece piece = { .text = arena_printf(c->arena, "%s", buffer_text(&text)) };
		text.size = 0;
		const char *start = at;
		at = read_conversion(c, at, &piece);
		if (!piece.conversion && converts) {
			fail_at(c, node, "%%%.*s is no conversion", (int)(at + 1 - start), start);
			unit_hint(c->unit,
				  "there are %%d %%u %%x %%o %%c %%p %%s and %%r, and no floating point");
		}
		VEC_PUSH(&pieces, piece);
		if (!piece.conversion)
			return arena_copy(c->arena, pieces.items, pieces.count * sizeof *pieces.items);
	}
}
