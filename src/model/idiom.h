/* Runtimes build locks, joins and sleeps from the same few system calls. The names in a wait's stack say
 * which one it is. */
#pragma once

#include "rec/event.h"

enum idiom {
	IDIOM_NONE,
	IDIOM_LOCK,
	IDIOM_ROW_LOCK, /* Held by a transaction, so its holder may be waiting for its client. */
	IDIOM_JOIN,
	IDIOM_SLEEP,
	IDIOM_LOOKUP,
	IDIOM_HOUSEKEEPING, /* One of the runtime's own threads has nothing to do. */
};

struct meaning {
	enum idiom idiom;
	/* What a sleep is called, or the kind of a lock whose address the wait does not show; otherwise NULL.
	 */
	const char *name;
};

extern const char java_monitor[];

/* The list ends with NULL. "abc*" is a name that begins so, and "*abc" one that contains it. */
bool name_matches(const char *name, const char *const *patterns);
/* Accepts NULL. */
struct meaning idiom_of_wait(const struct stack *stack, bool on_futex);
/* Whether the name of a lock is only its kind, as in `struct meaning`. Accepts NULL. */
bool lock_is_nameless(const char *name);
/* The outermost level that looks up a host, a user or a service by name or number; or NULL. */
const struct stack *idiom_lookup(const struct stack *stack);
