/* An option is declared once. Parsing and --help both come from its command's table. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/lists.h"

enum option_type {
	OPTION_FLAG,     /* bool */
	OPTION_COUNT,    /* uint8_t: how often the flag was given, as in -ttt */
	OPTION_WHOLE,    /* uint64_t, at least 0 */
	OPTION_UINT,     /* uint64_t, at least 1 */
	OPTION_NUMBER,   /* double, at least 0 */
	OPTION_DURATION, /* uint64_t nanoseconds, typed as seconds or with a unit: 2, 0.5s, 300ms, 1m */
	OPTION_TEXT,     /* const char * */
	OPTION_LIST,     /* text_list; the option may be repeated, and commas separate items */
	OPTION_TEXTS,    /* text_list; the option may be repeated, and each value is one item */
	OPTION_PIDS,     /* pid_list, typed like a list */
	OPTION_CHOICE,   /* int: the index of the word among those in `meta`, "cpu|off-cpu|wall" */
};

struct option_desc {
	char letter;      /* Or 0. */
	const char *name; /* NULL ends a table. */
	enum option_type type;
	size_t offset;
	const char *meta;    /* The value's name in the help. */
	const char *preset;  /* The value if the option is absent. */
	const char *implied; /* The value if it is given bare; it then takes one only as --name=V or -xV. */
	const char *prefix;  /* Put before the value, so that options that share a list keep their order. */
	const char *help;
};

#define OPT_AT(kind, c_type, args, member) \
	.type = (kind), .offset = _Generic(((args *)0)->member, c_type : offsetof(args, member))
#define OPT_FLAG(args, member) OPT_AT(OPTION_FLAG, bool, args, member)
#define OPT_COUNT(args, member) OPT_AT(OPTION_COUNT, uint8_t, args, member)
#define OPT_WHOLE(args, member) OPT_AT(OPTION_WHOLE, uint64_t, args, member)
#define OPT_UINT(args, member) OPT_AT(OPTION_UINT, uint64_t, args, member)
#define OPT_NUMBER(args, member) OPT_AT(OPTION_NUMBER, double, args, member)
#define OPT_DURATION(args, member) OPT_AT(OPTION_DURATION, uint64_t, args, member)
#define OPT_TEXT(args, member) OPT_AT(OPTION_TEXT, const char *, args, member)
#define OPT_LIST(args, member) OPT_AT(OPTION_LIST, text_list, args, member)
#define OPT_TEXTS(args, member) OPT_AT(OPTION_TEXTS, text_list, args, member)
#define OPT_PIDS(args, member) OPT_AT(OPTION_PIDS, pid_list, args, member)
#define OPT_CHOICE(args, member) OPT_AT(OPTION_CHOICE, int, args, member)

/* Stores `value` in the option's member of `args`. The text must outlive `args`, and lists cut it up. */
struct error *option_set(const struct option_desc *option, void *args, char *value);
/* Frees the lists in `args`. */
void options_free(const struct option_desc *options, void *args);
