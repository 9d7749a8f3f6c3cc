/* Finds and runs the file that a command names, as a shell would, and explains why it did not run. */
#pragma once

#include "base/error.h"

/* The caller frees `path`. */
struct error *program_find(const char *name, char **path);
/* Whether it is text with no #! line, which execvp gives to the shell. */
bool program_is_plain_text(const char *path);
/* Returns only on failure, with the errno. */
int program_exec(const char *path, char *const *argv);
struct error *program_explain(const char *path, int code) MUST_USE;
