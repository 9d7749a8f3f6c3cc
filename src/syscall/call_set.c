/* strace's expressions for sets of calls. */
#include "syscall/plans.h"

#include <regex.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "rec/event.h"
#include "syscall/row.h"
#include "syscall/table.h"

enum {
	TYPOS_MAX = 2,
};

static const struct call_class {
	const char *name;
	uint32_t members;
	bool bare; /* Also known without its %. */
} classes[] = {
	{ "%file", IS_FILE, true },
	{ "%desc", IS_DESC, true },
	{ "%process", IS_PROCESS, true },
	{ "%network", IS_NETWORK, true },
	{ "%net", IS_NETWORK, false },
	{ "%signal", IS_SIGNAL, true },
	{ "%ipc", IS_IPC, true },
	{ "%memory", IS_MEMORY, true },
	{ "%creds", IS_CREDS, false },
	{ "%stat", IS_STAT, false },
	{ "%lstat", IS_LSTAT, false },
	{ "%fstat", IS_FSTAT, false },
	{ "%%stat", IS_STAT | IS_LSTAT | IS_FSTAT, false },
	{ "%statfs", IS_STATFS, false },
	{ "%fstatfs", IS_FSTATFS, false },
	{ "%%statfs", IS_STATFS | IS_FSTATFS | IS_USTAT, false },
	{ "%clock", IS_CLOCK, false },
	{ "%pure", IS_PURE, false },
};

/* One word of an expression. */
struct term {
	const char *name;
	const regex_t *pattern;
	uint32_t classes;
	long number;
	bool entries[2];
};

static bool term_matches(const struct term *term, int32_t call)
{
	const char *name = syscall_known_name(call);
	if (term->pattern)
		return name && regexec(term->pattern, name, 0, NULL, 0) == 0;
	if (term->classes)
		return syscall_classes(call) & term->classes;
	return (call & ~CALL_COMPAT) == term->number || (name && strcmp(name, term->name) == 0);
}

static bool add_matches(const struct term *term, struct call_set *set)
{
	bool any = false;
	for (int compat = 0; compat < 2; compat++)
		for (int32_t number = 0; term->entries[compat] && number < CALL_NUMBERS; number++)
			if (term_matches(term, compat ? number | CALL_COMPAT : number))
				any = set->has[compat][number] = true;
	return any;
}

static struct error *unknown_name(const char *typed)
{
	const char *nearest = NULL;
	size_t least = TYPOS_MAX + 1;
	for (size_t i = 0; i < CALL_NUMBERS + COUNT_OF(classes); i++) {
		const char *name = i < CALL_NUMBERS ? syscall_table[i].name : classes[i - CALL_NUMBERS].name;
		if (name && edit_distance(typed, name) < least) {
			least = edit_distance(typed, name);
			nearest = name;
		}
	}
	struct error *err = error_usage("invalid system call '%s'", typed);
	return nearest ? error_hint(err, "did you mean '%s'?", nearest)
		       : error_hint(err, "give names such as openat, classes such as %%file, or a /regex");
}

static struct error *add_pattern(struct term term, bool optional, struct call_set *set)
{
	regex_t pattern;
	int code = regcomp(&pattern, term.name + 1, REG_EXTENDED | REG_NOSUB);
	if (code) {
		char reason[128];
		regerror(code, &pattern, reason, sizeof reason);
		return error_usage("invalid regular expression '%s': %s", term.name + 1, reason);
	}
	term.pattern = &pattern;
	bool any = add_matches(&term, set);
	regfree(&pattern);
	return any || optional ? NULL : error_usage("no system call matches '%s'", term.name);
}

static struct error *add_word(char *word, struct call_set *set)
{
	bool optional = *word == '?';
	word += strspn(word, "?");
	struct term term = { .name = word, .number = -1, .entries = { true, true } };
	char *entry = strrchr(word, '@');
	if (entry && (strcmp(entry, "@64") == 0 || strcmp(entry, "@32") == 0)) {
		term.entries[entry[1] == '6'] = false;
		*entry = 0;
	}
	if (*word == '/')
		return add_pattern(term, optional, set);
	if (strcmp(word, "all") == 0) {
		for (int compat = 0; compat < 2; compat++)
			if (term.entries[compat])
				memset(set->has[compat], true, sizeof set->has[compat]);
		return NULL;
	}
	for (const struct call_class *class = classes; class < classes + COUNT_OF(classes); class ++)
		if (strcmp(word, class->name) == 0 || (class->bare && strcmp(word, class->name + 1) == 0))
			term.classes = class->members;
	if (*word && !word[strspn(word, "0123456789")])
		term.number = strtol(word, NULL, 10);
	return add_matches(&term, set) || optional ? NULL : unknown_name(word);
}

struct error *call_set_parse(const char *text, struct call_set *out)
{
	*out = (struct call_set){ 0 };
	size_t negations = strspn(text, "!");
	SCOPED(memory_drop) char *words = xstrdup(text + negations);
	if (!words[strspn(words, ", ")])
		return unknown_name(text);
	char *rest;
	if (strcmp(words, "none") != 0)
		for (char *word = strtok_r(words, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest))
			TRY(add_word(word, out));
	for (int compat = 0; compat < 2; compat++)
		for (size_t number = 0; number < CALL_NUMBERS; number++)
			out->has[compat][number] ^= negations % 2;
	return NULL;
}

bool call_set_has(const struct call_set *set, int32_t call)
{
	return set->has[(call & CALL_COMPAT) != 0][MIN((uint32_t)(call & ~CALL_COMPAT), CALL_NUMBERS - 1U)];
}
