/* What the user types to define a probe, in perf probe's syntax:
 *   [[GROUP:]EVENT=] FUNCTION[@FILE][:LINE|+OFFSET|%return|;PATTERN] | FILE:LINE | FILE;PATTERN | 0xADDRESS
 * followed by any number of [NAME=]VALUE[:TYPE][@user]. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

#include <stdint.h>

struct spec_argument {
	const char *name, *type; /* Each may be NULL. */
	const char *value;
	bool in_user;
};

/* What is absent is NULL or 0. */
struct probe_spec {
	const char *group, *event;
	const char *point; /* As typed, without the name and the arguments. */
	const char *function, *file, *pattern;
	unsigned line;   /* With a function, counted from the line that declares it. */
	uint64_t offset; /* From the function's start; without a function or a file, an address. */
	bool at_return;
	const char *argument_text;
	VEC(struct spec_argument) arguments;
	struct arena arena;
};

/* Free the spec after a failure too. */
struct error *spec_parse(const char *text, struct probe_spec *out);
void spec_free(struct probe_spec *spec);

/* Whether it can name a group, an event or an argument. */
bool spec_is_name(const char *text);
/* With an underscore for each run of what such a name cannot have. */
char *spec_make_name(struct arena *arena, const char *text);
