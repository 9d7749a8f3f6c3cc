#include "library/selection.h"

#include <fnmatch.h>
#include <regex.h>

#include "base/arena.h"
#include "out/text.h"
#include "sym/name.h"

struct pattern {
	const char *glob; /* NULL if the pattern was left out. */
	regex_t *regex;
};

struct rule {
	char flag; /* 'e', 'l' or 'x' */
	bool removes;
	bool starts_chain;
	bool is_default;
	bool used;
	struct pattern symbol, file;
	const char *text;
};

struct selection {
	VEC(struct rule) rules;
	bool like_ltrace;
	struct arena arena;
};

static struct error *compile(struct selection *selection, struct pattern *pattern, size_t length)
{
	regex_t *regex = ARENA_NEW(&selection->arena, regex_t);
	int code = regcomp(regex, arena_strndup(&selection->arena, pattern->glob + 1, length - 2),
			   REG_EXTENDED | REG_NOSUB);
	if (!code) {
		pattern->regex = regex;
		return NULL;
	}
	char reason[128];
	regerror(code, regex, reason, sizeof reason);
	return error_usage("cannot read the pattern %s: %s", pattern->glob, reason);
}

/* The pluses of libstdc++ and the hyphen of [a-z] end nothing. */
static size_t pattern_length(const char *text, const char *enders)
{
	const char *at = text, *closer = *text == '/' ? strchr(text + 1, '/') : NULL;
	if (closer && strchr(enders, closer[1]))
		return closer + 1 - text;
	while (*at && (!strchr(enders, *at) || text_starts(at, "++"))) {
		closer = *at == '[' ? strchr(at, ']') : NULL;
		at = closer ? closer + 1 : at + 1 + (*at == '+' || (*at == '\\' && at[1]));
	}
	return at - text;
}

static struct error *take_pattern(struct selection *selection, const char **at, const char *enders,
				  struct pattern *pattern)
{
	*at += strspn(*at, " \t");
	size_t length = pattern_length(*at, enders);
	const char *text = *at;
	*at += length;
	while (length && strchr(" \t\r\n", text[length - 1]))
		length--;
	pattern->glob = length ? arena_strndup(&selection->arena, text, length) : NULL;
	return length > 2 && *text == '/' && text[length - 1] == '/' ? compile(selection, pattern, length)
								     : NULL;
}

static struct error *take_rule(struct selection *selection, const char **at, struct rule *rule)
{
	const char *start = *at;
	if (rule->flag != 'l')
		TRY(take_pattern(selection, at, "+-,@", &rule->symbol));
	if (rule->flag == 'l' || **at == '@') {
		*at += rule->flag != 'l';
		TRY(take_pattern(selection, at, rule->flag == 'l' ? "," : "+-,", &rule->file));
	}
	rule->text = arena_printf(&selection->arena, "-%c %.*s", rule->flag, (int)(*at - start), start);
	return NULL;
}

static struct error *add_chain(struct selection *selection, char flag, const char *text)
{
	/* Old versions of ltrace took "!a,b" for all but those. */
	bool negated = *text == '!', first = true;
	for (const char *at = text + negated; first || *at; first = false) {
		bool removes = *at == '-' || (negated && *at != '+');
		at += *at && strchr("+-,", *at);
		if (first && removes)
			VEC_PUSH(&selection->rules, { flag, .starts_chain = true, .used = true,
						      .is_default = flag == 'e' && !selection->like_ltrace });
		VEC_PUSH(&selection->rules, { flag, removes, .starts_chain = first && !removes });
		struct rule *rule = VEC_LAST(&selection->rules);
		TRY(take_rule(selection, &at, rule));
		if (!rule->symbol.glob && !rule->file.glob)
			return error_hint(error_usage("-%c '%s' has an empty pattern", flag, text),
					  "write, for example, -e 'malloc+free', -l 'libz*' or -x 'parse_*'");
	}
	return NULL;
}

struct error *selection_new(const struct selection_spec *spec, struct selection **out)
{
	SCOPED(selection_drop) struct selection *selection = NEW(struct selection);
	selection->like_ltrace = spec->like_ltrace;
	if (!spec->no_default && !spec->imports.count && !spec->libraries.count)
		VEC_PUSH(&selection->rules, { 'e', .starts_chain = true, .is_default = true, .used = true });
	VEC_EACH(text, &spec->imports)
		TRY(add_chain(selection, 'e', *text));
	VEC_EACH(text, &spec->libraries)
		TRY(add_chain(selection, 'l', *text));
	VEC_EACH(text, &spec->entries)
		TRY(add_chain(selection, 'x', *text));
	*out = TAKE(selection);
	return NULL;
}

void selection_drop(struct selection **owner)
{
	struct selection *selection = TAKE(*owner);
	if (!selection)
		return;
	VEC_EACH(rule, &selection->rules) {
		if (rule->symbol.regex)
			regfree(rule->symbol.regex);
		if (rule->file.regex)
			regfree(rule->file.regex);
	}
	VEC_FREE(&selection->rules);
	arena_free(&selection->arena);
	free(selection);
}

static bool matches(const struct pattern *pattern, const char *text)
{
	if (pattern->regex)
		return regexec(pattern->regex, text, 0, NULL, 0) == 0;
	return !pattern->glob || fnmatch(pattern->glob, text, 0) == 0;
}

/* "libz" and "libz.so" stand for libz.so.1 too. */
static bool names_file(const struct pattern *pattern, const struct library_name *file)
{
	if (strcmp(pattern->glob, "MAIN") == 0)
		return file->origin == ORIGIN_MAIN;
	if (*pattern->glob == '/' && !pattern->regex)
		return matches(pattern, file->path) || strcmp(text_basename(pattern->glob), file->name) == 0;
	struct pattern bare = { text_basename(pattern->glob), pattern->regex };
	return matches(&bare, file->name) || matches(&bare, text_basename(file->path)) ||
	       (!bare.regex && text_starts(file->name, bare.glob) && file->name[strlen(bare.glob)] == '.');
}

static bool is_system_library(const struct library_name *file)
{
	return file->origin != ORIGIN_MAIN &&
	       (text_starts(file->path, "/lib") || text_starts(file->path, "/usr/lib"));
}

static bool is_wild(const struct pattern *pattern)
{
	return !pattern->glob || pattern->regex || strpbrk(pattern->glob, "*?[");
}

/* Where no file is named, sonde leaves out what would bury the answer: libc's calls of its own functions, and
 * for a wildcard, the functions of the system's libraries. */
static bool covers(const struct selection *selection, const struct rule *rule,
		   const struct library_name *file)
{
	if (rule->is_default)
		return file->origin != ORIGIN_OTHER;
	if (rule->file.glob && rule->flag != 'l')
		return names_file(&rule->file, file);
	if (selection->like_ltrace || rule->removes)
		return true;
	if (rule->flag == 'x')
		return !is_wild(&rule->symbol) || !is_system_library(file);
	return !text_starts(file->name, "libc.so");
}

static bool has_rule_for(const struct selection *selection, bool entries, const struct library_name *file)
{
	VEC_EACH(rule, &selection->rules)
		if ((rule->flag == 'x') == entries && !rule->removes && covers(selection, rule, file))
			return true;
	return false;
}

bool selection_has_caller(const struct selection *selection, const struct library_name *file)
{
	return has_rule_for(selection, false, file);
}

bool selection_has_entries(const struct selection *selection, const struct library_name *file)
{
	return has_rule_for(selection, true, file);
}

static bool wants(struct selection *selection, bool entry, const char *symbol,
		  const struct library_name *file, const struct library_name *callee)
{
	SCOPED(memory_drop) char *readable = NULL;
	bool wanted = false, by_this_chain = false;
	VEC_EACH(rule, &selection->rules) {
		if (rule->starts_chain) {
			wanted |= by_this_chain;
			by_this_chain = false;
		}
		if ((rule->flag == 'x') != entry || !covers(selection, rule, file) ||
		    (rule->flag == 'l' && !(callee && names_file(&rule->file, callee))))
			continue;
		bool found = matches(&rule->symbol, symbol);
		if (!found && !readable && (name_is_mangled(symbol) || strchr(symbol, '.')))
			readable = name_readable(symbol);
		if (found || (readable && matches(&rule->symbol, readable))) {
			rule->used = true;
			by_this_chain = !rule->removes;
		}
	}
	return wanted || by_this_chain;
}

bool selection_wants_call(struct selection *selection, const char *symbol, const struct library_name *caller,
			  const struct library_name *callee)
{
	return wants(selection, false, symbol, caller, callee);
}

bool selection_wants_entry(struct selection *selection, const char *symbol, const struct library_name *file)
{
	return wants(selection, true, symbol, file, NULL);
}

const char *selection_next_idle(const struct selection *selection, size_t *at)
{
	while (*at < selection->rules.count) {
		const struct rule *rule = &selection->rules.items[(*at)++];
		if (!rule->used && !rule->removes)
			return rule->text;
	}
	return NULL;
}
