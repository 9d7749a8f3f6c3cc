/* A script's text while it is compiled, with what is wrong with it. The first failure is kept and the passes
 * go on with harmless stand-ins, so they need not test each step. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/nearest.h"

enum {
	SCRIPT_BYTES_MAX = 1 << 20,
	SCRIPT_DEPTH_MAX = 500,
	SCRIPT_NODES_MAX = 200000, /* Counted after macros, unroll and wildcards have multiplied them. */
};

/* A stretch of the text, by byte offsets. */
struct where {
	uint32_t start, end;
};

struct unit {
	const char *name; /* The file's, for messages. */
	const char *text;
	text_list parameters; /* $1, $2 and so on. */
	struct arena arena;   /* Holds all that the passes make. */
	struct error *error;
	unsigned failures;
	text_list warnings;
};

static inline struct where where_between(struct where first, struct where last)
{
	return (struct where){ first.start, MAX(first.end, last.end) };
}

/* Gives an error its position, and the line with a caret. */
struct error *unit_locate(struct unit *unit, struct where where, struct error *err) MUST_USE;

void unit_fail(struct unit *unit, struct where where, const char *format, ...) PRINTF_LIKE(3, 4);
/* Takes over an error from elsewhere, and tells whether there was one. */
bool unit_adopt(struct unit *unit, struct where where, struct error *err);
/* These add a remedy to the failure that was just reported. */
void unit_hint(struct unit *unit, const char *format, ...) PRINTF_LIKE(2, 3);
void unit_suggest(struct unit *unit, const struct nearest *nearest);

void unit_warn(struct unit *unit, struct where where, const char *format, ...) PRINTF_LIKE(3, 4);
void unit_release(struct unit *unit);
