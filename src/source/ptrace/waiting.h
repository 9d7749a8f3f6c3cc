/* Waits for tracees with one system call a stop, yet never past the next tick of a timer. The timer and its
 * signal belong to the process, so there is one waiter.
 *
 * News is only looked at, and stays until the thread is resumed. So if sonde is killed in between, the kernel
 * still delivers the signal that the thread had stopped for. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	TICK_MILLISECONDS = 20
};

enum waited {
	WAITED_NEWS,
	WAITED_TICK,
	WAITED_NOBODY /* There are no tracees. */
};

void waiting_start(void);
void waiting_stop(void);
/* Makes the next tick come no later than that. */
void waiting_tick_within(uint64_t nanoseconds);
enum waited waiting_next(siginfo_t *news);
/* These two never block. The second takes the news of a stop away. */
bool waiting_peek(pid_t tid, siginfo_t *news);
bool waiting_take(pid_t tid, siginfo_t *news);
/* Ctrl-Z is held back, since tracees cannot move while sonde is stopped. This obeys it, if one came. */
void waiting_allow_suspension(void);
