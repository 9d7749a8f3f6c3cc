/* The flags of a command or an alias, as the help, the manual pages and the completions list them. */
#pragma once

#include "base/arena.h"
#include "cmd/command.h"

struct flag {
	char letter; /* Or 0. */
	const char *name;
	const char *meta; /* The name of its value, or NULL if it takes none. */
	bool optional;    /* The value is, and so comes only after "=". */
	bool is_choice;   /* `meta` lists the values, with "|" between them. */
	bool of_alias;    /* The other tool has it. */
	const char *help;
};

struct flags {
	VEC(struct flag) all;
	struct arena arena;
};

/* `alias` may be NULL. */
struct flags flags_of(const struct command *command, const struct alias *alias);
void flags_free(struct flags *flags);
/* "why", "strace", "perf record". The caller frees it. */
char *command_words(const struct command *command, const struct alias *alias);
