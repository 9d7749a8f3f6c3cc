/* Stops threads for just as long as it takes to look at them. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <sys/user.h>

#include "base/error.h"
#include "base/lists.h"

struct pause_visitor {
	/* The thread is stopped, and goes on when this returns. */
	void (*stopped)(struct pause_visitor *visitor, pid_t tid, const struct user_regs_struct *regs);
	/* Takes over `why`. A thread that has ended is not reported. */
	void (*missed)(struct pause_visitor *visitor, pid_t tid, struct error *why);
};

/* Returns the longest time from asking a thread to stop to letting it go. */
uint64_t pause_threads(const pid_list *tids, struct pause_visitor *visitor);
/* For a caller that waits by itself: deals with the news of a thread that was asked to stop, and lets it go.
 */
void pause_visit(siginfo_t news, struct pause_visitor *visitor);
