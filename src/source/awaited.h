/* What a blocked call waits for, read from its arguments without disturbing it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/probe.h"
#include "base/clock.h"
#include "base/lists.h"

enum {
	AWAITED_FDS_MAX = 32
};

/* An event loop can be between two waits when it is looked at. One that polled this lately still runs. */
#define LOOP_LATELY (200 * MILLISECOND)

struct awaited_fds {
	int32_t fds[AWAITED_FDS_MAX];
	size_t count; /* May exceed the array. */
};

struct awaited_fds awaited_fds(pid_t tid, int32_t call, const __u64 *args);
bool awaited_has_timeout(int32_t call, const __u64 *args);
/* When the call times out: after `length`, or at `deadline` by sonde's clock. The other is 0, and both are if
 * it has no time-out or that cannot be read. */
struct awaited_time {
	uint64_t length, deadline;
};

struct awaited_time awaited_time(pid_t tid, int32_t call, const __u64 *args);
/* Whether the thread is alone in its process, and may yet be released by its own signal handler. */
bool awaited_handler(pid_t tid);
/* Writes the name of an Internet socket, and returns OBJECT_LISTENS, OBJECT_REMOTE or 0. */
uint32_t awaited_spell_inet(int family, const struct probe_inet *inet, char *out, size_t room);
