/* What is made from the option tables at installation. */
#pragma once

#include "cmd/flags.h"

/* A command that only an alias reaches has none of its own. */
static inline const char *summary_of(const struct command *command)
{
	return command->summary ? command->summary : "Take the command line of the tool of that name";
}

/* "sonde-why", "sonde-perf-trace". The caller frees it. */
char *manual_name(const struct command *command);
/* A NULL `command` gives the page of sonde itself. */
void manual_write(FILE *out, const struct command *command);
void completion_write_bash(FILE *out);
void completion_write_zsh(FILE *out);
void completion_write_fish(FILE *out);
