/* Adds the moments of the critical path up into pieces. */
#pragma once

#include "model/path.h"

struct ledger {
	struct timeline *timeline;
	struct map pieces; /* struct moment to struct piece */
	struct map runs;   /* struct moment, of running with nothing more known, to struct run_total */
	/* Set by the walk while it follows a lock's holder. */
	const char *held_lock;
	const struct stack *lock_waiter;
	const struct stack *main_waiter; /* Set while it is away from the main thread. */
	bool main_guessed;
	bool takes_turns; /* The path leaves waits and comes back to them, as a service's does. */
};

void ledger_init(struct ledger *ledger, struct timeline *timeline);
/* Each takes the part of a turn from `from` up to `to`. Successive parts must go back in time. */
void ledger_add_running(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to);
void ledger_add_runnable(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to);
void ledger_add_blocked(struct ledger *ledger, const struct turn *turn, uint64_t from, uint64_t to,
			bool deadlocked);
/* The turn is that of a thread that stands for the whole service. */
void ledger_add_idle(struct ledger *ledger, const struct turn *turn, uint64_t time);
void ledger_add_unknown(struct ledger *ledger, uint64_t time);
/* Moves the pieces into the path, and frees the rest. */
void ledger_close(struct ledger *ledger, struct path *path);
