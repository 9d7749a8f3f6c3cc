/* A pause ends a blocking transfer early, with a short count that many programs never expect. This moves the
 * rest for the paused thread, and keeps the result in its register true at each step, so sonde may be killed
 * at any time. */
#pragma once

#include <sys/types.h>

struct remainder;

enum remainder_state {
	REMAINDER_DONE,    /* Or ended as the call itself would have, by an error or a signal. */
	REMAINDER_WAITING, /* For the other end. */
	REMAINDER_REFUSED,
};

/* NULL unless the paused thread is leaving a call that was cut short. */
struct remainder *remainder_of(pid_t pid, pid_t tid);
/* Never waits for the other end. */
enum remainder_state remainder_advance(struct remainder *remainder);
void remainder_drop(struct remainder **owner);
