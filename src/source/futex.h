/* What a wait on a futex stands for. The kernel does not know, but the value waited on follows the protocol
 * of each kind of lock. */
#pragma once

#include <stdint.h>

enum {
	FUTEX_WORDS = 5 /* From the futex on: enough to recognise glibc's pthread_mutex_t. */
};

struct futex_wait {
	uint32_t flag;   /* WAIT_MUTEX, WAIT_JOIN or 0. */
	uint32_t holder; /* A thread id in the waiter's own pid namespace, or 0. */
};

/* `operation` and `value` are the call's second and third arguments. */
struct futex_wait futex_wait_of(uint32_t operation, uint32_t value, const uint32_t words[FUTEX_WORDS]);
