#include "source/futex.h"

#include <linux/futex.h>

#include "rec/event.h"

enum {
	THREAD_ID_LIMIT = 1 << 22
};

/* glibc's pthread_mutex_t, as words. The first holds CONTENDED while anybody waits. */
enum {
	MUTEX_OWNER = 2,
	MUTEX_USERS = 3,
	MUTEX_KIND = 4,
	MUTEX_KINDS = 1024,
	CONTENDED = 2
};

static uint32_t mutex_owner(const uint32_t *words)
{
	bool plausible = words[MUTEX_OWNER] < THREAD_ID_LIMIT && words[MUTEX_USERS] >= 1 &&
			 words[MUTEX_USERS] < THREAD_ID_LIMIT && words[MUTEX_KIND] < MUTEX_KINDS;
	return plausible ? words[MUTEX_OWNER] : 0;
}

struct futex_wait futex_wait_of(uint32_t operation, uint32_t value, const uint32_t words[FUTEX_WORDS])
{
	uint32_t command = operation & FUTEX_CMD_MASK, owner = mutex_owner(words);
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2)
		return (struct futex_wait){ WAIT_MUTEX, words[0] & FUTEX_TID_MASK };
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return (struct futex_wait){ 0 };

	bool robust = value & FUTEX_WAITERS && owner && owner == (value & FUTEX_TID_MASK);
	if (robust || (value == CONTENDED && (command == FUTEX_WAIT || owner)))
		return (struct futex_wait){ WAIT_MUTEX, owner };
	if (!(operation & FUTEX_PRIVATE_FLAG) && value > 0 && value < THREAD_ID_LIMIT)
		return (struct futex_wait){ WAIT_JOIN, value };
	return (struct futex_wait){ 0 };
}
