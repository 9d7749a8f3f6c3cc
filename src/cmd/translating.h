/* What the commands that run a program under the translator share: valgrind's ways with options and files. */
#pragma once

#include "cmd/command.h"
#include "dbt/core/dbt.h"

/* An int, from --name=yes, --name=no or the bare flag. */
#define OPT_YES_NO(args, member) OPT_CHOICE(args, member), .meta = "no|yes", .implied = "yes"

struct translating_args {
	const char *log_file;
	int trace_children;
	bool quiet;
};

#define TRANSLATING_OPTIONS(args)                                                                         \
	{ 0, "trace-children", OPT_YES_NO(args, translating.trace_children),                              \
	  .help = "Follow the program through exec; forks are always followed" },                         \
		{ 0, "log-file", OPT_TEXT(args, translating.log_file), .meta = "FILE",                    \
		  .help = "Write to FILE what would go to stderr" },                                      \
	{                                                                                                 \
		'q', "quiet", OPT_FLAG(args, translating.quiet), .help = "Print only warnings and errors" \
	}

/* Replaces %p with the pid, %q{NAME} with that variable and %% with %. The caller frees `name`, even on
 * failure. */
struct error *file_pattern_expand(const char *pattern, char **name);
/* Returns only if the program cannot be started. `channel` is as in `struct dbt_spec`. */
struct error *translating_run(const struct translating_args *args, const struct dbt_tool *tool,
			      char **command, int channel);
