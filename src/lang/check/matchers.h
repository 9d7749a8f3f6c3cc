/* The matchers of each type of probe, for hook.c. */
#pragma once

#include "lang/check/hook.h"

enum {
	PATTERN_PARTS_MAX = 3
};

struct match {
	struct hook_search *search;
	struct arena *arena;
	struct hook hook;                     /* What all of the pattern's hooks share. */
	const char *type;                     /* Its full name. */
	const char *parts[PATTERN_PARTS_MAX]; /* What follows the type. */
	size_t count;
	bool warned;
	struct nearest nearest; /* Of the names that did not match. */
};

static inline const char *match_last(const struct match *match)
{
	return match->parts[match->count - 1];
}

bool has_wildcard(const char *pattern);
/* Tests a name, and remembers it if it is a near miss. */
bool match_name(struct match *match, const char *pattern, const char *name);
/* Adds a hook whose name is the type, a colon and this. It is valid until the next is added. */
struct hook *match_add(struct match *match, const char *format, ...) PRINTF_LIKE(2, 3);
/* Takes "+OFFSET" off the last part. */
struct error *match_take_offset(struct match *match);

struct error *match_timer(struct match *match);
struct error *match_counter(struct match *match);
struct error *match_tracepoint(struct match *match);
struct error *match_raw_tracepoint(struct match *match);
struct error *match_fentry(struct match *match);
struct error *match_kprobe(struct match *match);
struct error *match_uprobe(struct match *match);
struct error *match_usdt(struct match *match);
