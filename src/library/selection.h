/* Which functions are traced: ltrace's -e, -l and -x. A filter is a chain of rules such as
 * "str*+mem*-strlen@libfoo.so*", of which the last that matches decides. */
#pragma once

#include "abi/hooks.h"
#include "base/error.h"
#include "base/lists.h"

/* A file, as rules see it. */
struct library_name {
	const char *name; /* Its soname, or the last part of its path. */
	const char *path;
	enum object_origin origin;
};

struct selection_spec {
	text_list imports;   /* -e: calls by name, and by who makes them. */
	text_list libraries; /* -l: calls into these. */
	text_list entries;   /* -x: functions, whoever calls them. */
	bool no_default;     /* Otherwise, without -e and -l, the calls of the program and its plugins. */
	bool like_ltrace;    /* A rule without "@" then covers every file. */
};

struct selection;

struct error *selection_new(const struct selection_spec *spec, struct selection **out);
void selection_drop(struct selection **owner);

/* Whether any of its calls, or any of its functions, could be chosen. */
bool selection_has_caller(const struct selection *selection, const struct library_name *file);
bool selection_has_entries(const struct selection *selection, const struct library_name *file);
/* `callee` is NULL if it is not known. */
bool selection_wants_call(struct selection *selection, const char *symbol, const struct library_name *caller,
			  const struct library_name *callee);
bool selection_wants_entry(struct selection *selection, const char *symbol, const struct library_name *file);
/* The next rule that has chosen nothing so far, as "-e NAME", or NULL. `*at` starts at 0. */
const char *selection_next_idle(const struct selection *selection, size_t *at);
