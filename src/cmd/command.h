/* Commands, and the aliases by which other tools' command lines reach them. */
#pragma once

#include <string.h>

#include "cmd/option.h"

static inline bool word_is_number(const char *word)
{
	return *word >= '0' && *word <= '9' && !word[strspn(word, "0123456789.")];
}

struct example {
	const char *line; /* NULL ends a table. */
	const char *help;
};

struct invocation {
	void *args;                /* The command's own struct, filled from its options. */
	char **operands;           /* What follows the options; ends with NULL. */
	char **after_dashes;       /* Among them, what followed a --; or NULL. */
	const struct alias *alias; /* Or NULL. */
	const struct command *command;
	int wait_status; /* Set by the command: sonde ends in the same way. */
};

struct command {
	const char *name;
	const char *operands; /* For the usage line; NULL if it takes none. */
	const char *summary;
	const char *description;
	const struct option_desc *options;
	size_t args_size;
	const struct example *examples;
	bool alias_only; /* Its options are spelled as another tool's, so an alias need not list them. */
	bool options_follow_operands; /* Its operands are names, and no command line. */
	bool numbers_among_options;   /* An operand that is a number does not end the options. */
	struct error *(*run)(struct invocation *call);
};

/* How a flag of another tool is spelled there, and which option it is here. */
struct alias_flag {
	char letter;
	const char *name;   /* NULL ends a table. */
	const char *option; /* NULL if sonde always behaves as the flag asks. */
	/* Given to the option, if the flag itself takes none. If it ends in "=", the flag's value follows it.
	 */
	const char *value;
};

static inline bool alias_flag_is_prefix(const struct alias_flag *flag)
{
	return flag && flag->value && *flag->value && strchr(flag->value, 0)[-1] == '=';
}

/* An alias takes the flags in its table, and the command's own options by their long names. Its table
 * lists every letter, since another tool's letter may mean something else here. */
struct alias {
	const char *tool;
	const char *verb; /* Or NULL. */
	const struct command *command;
	const struct alias_flag *flags; /* Or NULL. */
};

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct alias *const aliases[];

/* Parses the words after the command's name and runs it, or prints its help. */
struct error *command_run(const struct command *command, const struct alias *alias, char **words,
			  int *wait_status);
/* Shows an error and its remedy on stderr, once: it leaves the message empty. */
void error_show(struct error *err);
void help_overview(FILE *out);
void help_command(FILE *out, const struct command *command, const struct alias *alias);
