/* Every time in sonde is nanoseconds of CLOCK_MONOTONIC, the clock that eBPF and perf events use too. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define SECOND ((uint64_t)1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t clock_own_thread(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static inline double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}
