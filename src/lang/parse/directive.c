/* The part of C's preprocessor that scripts use. No header is read: types and enumerators come from the
 * kernel's BTF, and common macros from check/constants.c. */
#include "lang/parse/lexer.h"

#include "out/text.h"

struct directive {
	struct where where; /* The whole line, with its continuations. */
	const char *word, *operand;
};

static const char *after_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static struct directive directive_at(const struct unit *unit, uint32_t start)
{
	const char *text = unit->text + start, *end = text + strcspn(text, "\n");
	while (*end && (end[-1] == '\\' || (end[-1] == '\r' && end[-2] == '\\')))
		end += 1 + strcspn(end + 1, "\n");
	const char *word = after_blanks(text + 1);
	return (struct directive){ { start, end - unit->text },
				   word,
				   after_blanks(word + name_length(word)) };
}

static bool is_word(const char *text, const char *word)
{
	return name_length(text) == strlen(word) && text_starts(text, word);
}

const struct where *macro_find(const struct macros *macros, const char *name, size_t length)
{
	return map_find(&macros->bodies, &(uint64_t){ hash_bytes(name, length) });
}

static bool is_defined(const struct lexer *lexer, const char *name)
{
	return is_word(name, "BPFTRACE_HAVE_BTF") || is_word(name, "__x86_64__") ||
	       macro_find(lexer->macros, name, name_length(name));
}

static bool holds(struct lexer *lexer, const struct directive *directive)
{
	const char *text = directive->operand;
	if (is_word(directive->word, "ifdef") || is_word(directive->word, "ifndef"))
		return is_defined(lexer, text) == is_word(directive->word, "ifdef");
	bool negated = *text == '!', value = false;
	text = after_blanks(text + negated);
	if (is_word(text, "defined")) {
		text += strlen("defined");
		text += strspn(text, " \t(");
		value = is_defined(lexer, text);
		text += name_length(text);
	} else if (*text == '0' || *text == '1') {
		value = *text++ == '1';
	}
	text += strspn(text, " \t\r)");
	if (*text && *text != '\n' && !text_starts(text, "//") && !text_starts(text, "/*"))
		unit_fail(lexer->unit, directive->where,
			  "#if takes only 0, 1, defined(NAME) or !defined(NAME)");
	return value != negated;
}

/* Moves past the #endif of the open condition, or if `seeking`, into its first branch that holds. */
static void skip_branches(struct lexer *lexer, struct where from, bool seeking)
{
	const char *text = lexer->unit->text;
	for (unsigned depth = 0; text[lexer->rest.start];) {
		const char *line = after_blanks(text + lexer->rest.start + 1);
		lexer->rest.start = line + strcspn(line, "\n") - text;
		if (*line != '#')
			continue;
		struct directive next = directive_at(lexer->unit, line - text);
		lexer->rest.start = next.where.end;
		depth += text_starts(next.word, "if");
		if (is_word(next.word, "endif") && !depth--) {
			lexer->open_conditions--;
			return;
		}
		if (seeking && !depth &&
		    (is_word(next.word, "else") || (is_word(next.word, "elif") && holds(lexer, &next))))
			return;
	}
	unit_fail(lexer->unit, from, "this has no #endif");
}

static void define(struct lexer *lexer, const struct directive *directive)
{
	const char *name = directive->operand;
	size_t length = name_length(name);
	uint64_t key = hash_bytes(name, length);
	if (!length || name[length] == '(')
		unit_fail(lexer->unit, directive->where, "a macro needs a name, and can have no parameters");
	else if (is_word(directive->word, "undef"))
		map_remove(&lexer->macros->bodies, &key);
	else
		*(struct where *)map_put(&lexer->macros->bodies, &key, NULL) =
			(struct where){ name + length - lexer->unit->text, directive->where.end };
}

static void end_branch(struct lexer *lexer, const struct directive *directive)
{
	if (!lexer->open_conditions)
		unit_fail(lexer->unit, directive->where, "this has no #if");
	else if (is_word(directive->word, "endif"))
		lexer->open_conditions--;
	else
		skip_branches(lexer, directive->where, false);
}

void directive_apply(struct lexer *lexer)
{
	struct directive directive = directive_at(lexer->unit, lexer->rest.start);
	const char *word = directive.word;
	lexer->rest.start = directive.where.end;
	if (is_word(word, "if") || is_word(word, "ifdef") || is_word(word, "ifndef")) {
		lexer->open_conditions++;
		if (!holds(lexer, &directive))
			skip_branches(lexer, directive.where, true);
	} else if (is_word(word, "else") || is_word(word, "elif") || is_word(word, "endif")) {
		end_branch(lexer, &directive);
	} else if (is_word(word, "define") || is_word(word, "undef")) {
		define(lexer, &directive);
	} else if (is_word(word, "include")) {
		if (*directive.operand == '<')
			return;
		unit_fail(lexer->unit, directive.where, "only the system's headers, in <>, can be included");
		unit_hint(lexer->unit, "copy the definitions that the script needs into it");
	} else if (*word != '!' && !is_word(word, "pragma")) {
		unit_fail(lexer->unit, directive.where, "there is no such directive");
		unit_hint(lexer->unit, "a comment begins with //");
	}
}
