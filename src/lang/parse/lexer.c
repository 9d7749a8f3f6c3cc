#include "lang/parse/lexer.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "out/text.h"

size_t name_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static const char *here(const struct lexer *lexer)
{
	return lexer->unit->text + lexer->rest.start;
}

static struct where ahead(const struct lexer *lexer, size_t length)
{
	return (struct where){ lexer->rest.start, lexer->rest.start + length };
}

/* Passes one piece of what separates tokens, and tells whether there was one. */
static bool skip(struct lexer *lexer)
{
	const char *text = here(lexer);
	if (lexer->rest.start >= lexer->rest.end) {
		if (!lexer->macro_depth)
			return false;
		lexer->rest = lexer->suspended[--lexer->macro_depth];
	} else if (isspace((unsigned char)*text) || (text[0] == '\\' && strspn(text + 1, "\r\n"))) {
		lexer->rest.start++;
	} else if (text_starts(text, "//")) {
		lexer->rest.start += strcspn(text, "\n");
	} else if (text_starts(text, "/*")) {
		const char *end = strstr(text + 2, "*/");
		if (!end)
			unit_fail(lexer->unit, ahead(lexer, 2), "this comment has no end");
		lexer->rest.start += end ? end + 2 - text : 0;
	} else if (*text == '#' && !lexer->macro_depth) {
		directive_apply(lexer);
	} else {
		return false;
	}
	return true;
}

static bool expand_macro(struct lexer *lexer)
{
	size_t length = name_length(here(lexer));
	const struct where *body = length ? macro_find(lexer->macros, here(lexer), length) : NULL;
	if (!body)
		return false;
	if (!lexer->macro_depth)
		lexer->use = ahead(lexer, length);
	if (lexer->macro_depth == MACRO_DEPTH_MAX || ++lexer->macros->expansions > SCRIPT_NODES_MAX) {
		unit_fail(lexer->unit, lexer->use, "macros may nest %d deep, and be used %d times in all",
			  MACRO_DEPTH_MAX, SCRIPT_NODES_MAX);
		return false;
	}
	lexer->rest.start += length;
	lexer->suspended[lexer->macro_depth++] = lexer->rest;
	lexer->rest = *body;
	return true;
}

/* What a number's ending multiplies it by, or 0. */
static uint64_t suffix_factor(const char *suffix)
{
	static const struct {
		const char *name;
		uint64_t factor;
	} times[] = { { "ns", 1 },     { "us", MICROSECOND }, { "ms", MILLISECOND },
		      { "s", SECOND }, { "m", 60 * SECOND },  { "h", 3600 * SECOND } };
	if (!suffix[strspn(suffix, "uUlL")])
		return 1;
	for (size_t i = 0; i < COUNT_OF(times); i++)
		if (strcmp(suffix, times[i].name) == 0)
			return times[i].factor;
	char *end;
	uint64_t factor = 1, exponent = strtoull(suffix + 1, &end, 10);
	if (tolower(*suffix) != 'e' || !suffix[1] || *end || exponent > 19)
		return 0;
	while (exponent--)
		factor *= 10;
	return factor;
}

static size_t read_number(struct lexer *lexer, struct token *token)
{
	size_t length = name_length(here(lexer));
	char *digits = arena_alloc(&lexer->unit->arena, length + 1), *suffix = digits;
	for (size_t i = 0; i < length; i++)
		if (here(lexer)[i] != '_')
			*suffix++ = here(lexer)[i];
	errno = 0;
	token->kind = TOKEN_NUMBER;
	token->number = strtoull(digits, &suffix, 0);
	bool too_large = errno == ERANGE;
	uint64_t factor = suffix_factor(suffix);
	if (!factor)
		unit_fail(lexer->unit, ahead(lexer, length), "this is not a number");
	else if (too_large || __builtin_mul_overflow(token->number, factor, &token->number))
		unit_fail(lexer->unit, ahead(lexer, length), "this number does not fit in 64 bits");
	return length;
}

/* Reads what follows a backslash, and moves past it. */
static char read_escape(struct lexer *lexer, const char **at)
{
	static const char letters[] = "ntreabfv\\\"'", meanings[] = "\n\t\r\033\a\b\f\v\\\"'";
	const char *text = *at, *letter = *text ? strchr(letters, *text) : NULL;
	bool hex = *text == 'x';
	size_t count =
		hex ? MIN(strspn(text + 1, "0123456789abcdefABCDEF"), 2) : MIN(strspn(text, "01234567"), 3);
	*at += letter ? 1 : hex + count;
	if (letter)
		return meanings[letter - letters];
	char digits[4] = { 0 };
	memcpy(digits, text + hex, count);
	uint32_t start = text - 1 - lexer->unit->text;
	if (!count)
		unit_fail(lexer->unit, (struct where){ start, start + 1 + !!*text },
			  "there is no such escape");
	return (char)strtoul(digits, NULL, hex ? 16 : 8);
}

static size_t read_string(struct lexer *lexer, struct token *token)
{
	SCOPED(buffer_free) struct buffer value = { 0 };
	const char *at = here(lexer) + 1;
	while (*at && *at != '"' && *at != '\n') {
		char byte = *at++;
		if (byte == '\\')
			byte = read_escape(lexer, &at);
		buffer_put(&value, &byte, 1);
	}
	if (*at != '"')
		unit_fail(lexer->unit, ahead(lexer, at - here(lexer)), "this string has no closing quote");
	token->kind = TOKEN_STRING;
	token->text = arena_printf(&lexer->unit->arena, "%s", buffer_text(&value));
	return at + (*at == '"') - here(lexer);
}

static size_t read_dollar(struct lexer *lexer, struct token *token)
{
	const char *name = here(lexer) + 1;
	size_t length = *name == '#' ? 1 : name_length(name);
	char *end;
	token->number = strtoull(name, &end, 10);
	bool numbered = isdigit((unsigned char)*name);
	token->kind = numbered || *name == '#' ? TOKEN_PARAMETER : TOKEN_VARIABLE;
	if (!length || (numbered && (!token->number || end != name + length)))
		unit_fail(lexer->unit, ahead(lexer, length + 1),
			  "after $ comes a variable's name, or a parameter's number from 1 up");
	return length + 1;
}

static size_t read_sign(struct lexer *lexer, struct token *token)
{
	static const char *const long_signs[] = { "<<=", ">>=", "->", "++", "--", "<<", ">>",
						  "<=",  ">=",  "==", "!=", "&&", "||", "+=",
						  "-=",  "*=",  "/=", "%=", "&=", "|=", "^=" };
	const char *text = here(lexer);
	token->kind = TOKEN_SIGN;
	for (size_t i = 0; i < COUNT_OF(long_signs); i++)
		if (*text == *long_signs[i] && text_starts(text, long_signs[i]))
			return strlen(long_signs[i]);
	size_t length = MAX(text_printable(text), 1);
	if (!strchr("()[]{},;:?.+-*/%&|^~!<>=", *text)) {
		unit_fail(lexer->unit, ahead(lexer, length), "this character has no meaning here");
		if (*text == '\'' || length > 1)
			unit_hint(lexer->unit, "strings take plain double quotes: \"text\"");
	}
	return length;
}

static size_t read_token(struct lexer *lexer, struct token *token)
{
	const char *text = here(lexer);
	if (isdigit((unsigned char)*text))
		return read_number(lexer, token);
	if (*text == '"')
		return read_string(lexer, token);
	if (*text == '$')
		return read_dollar(lexer, token);
	token->kind = *text == '@' ? TOKEN_MAP : TOKEN_NAME;
	size_t length = *text == '@' ? 1 + name_length(text + 1) : name_length(text);
	return length ? length : read_sign(lexer, token);
}

struct token lexer_next(struct lexer *lexer)
{
	struct unit *unit = lexer->unit;
	uint32_t previous_end = lexer->macro_depth ? lexer->use.end : lexer->rest.start;
	while (!unit->failures && (skip(lexer) || expand_macro(lexer)))
		continue;
	struct token token = { 0 }, end = { TOKEN_END, { previous_end, previous_end }, "", 0 };
	if (unit->failures || lexer->rest.start >= lexer->rest.end)
		return end;
	size_t length = read_token(lexer, &token);
	if (!token.text)
		token.text = arena_strndup(&unit->arena, here(lexer), length);
	token.where = lexer->macro_depth ? lexer->use : ahead(lexer, length);
	lexer->rest.start += length;
	return unit->failures ? end : token;
}
