/* Every time in sonde is nanoseconds of CLOCK_MONOTONIC, the clock that eBPF and perf events use too. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define SECOND ((uint64_t)1000000000)

static inline uint64_t clock_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline double seconds_of(uint64_t nanoseconds)
{
	return (double)nanoseconds / (double)SECOND;
}
