/* What /proc and /sys tell without any perf event: the wait for a CPU, the frequency, and throttling.
 * The kernel forgets a thread's figures when it ends, so they are looked at again and again. */
#pragma once

#include "source/count/counting.h"

struct gauges;

enum gauge {
	GAUGE_RUN_DELAY, /* Nanoseconds. */
	GAUGE_SWITCHES,
	GAUGE_FREQUENCY, /* The sum of kHz times microseconds; the microseconds are its weight. */
	GAUGE_THERMAL,   /* How often a core or a package was throttled. */
	GAUGE_QUOTA,     /* Nanoseconds for which the cgroup was held to its quota. */
	GAUGES
};

struct gauge_reading {
	uint64_t value;
	uint64_t weight; /* Of a frequency. */
	bool seen;       /* False for a thread that came and went between two looks. */
};

/* Takes the first look. `wanted` has a bit for each gauge. */
struct gauges *gauges_open(const struct counting_config *config, unsigned wanted);
/* Unless `thorough`, it leaves out the totals that the kernel keeps for good. */
void gauges_look(struct gauges *gauges, bool thorough);
/* Whether something would be missed by looking only before each read. */
bool gauges_need_looks(const struct gauges *gauges);
/* How many have been seen. */
size_t gauges_threads(const struct gauges *gauges);
/* What a thread, a CPU, or with PERF_ANY twice the whole target has added between the first look and the
 * last. False if the machine does not tell. */
bool gauges_read(const struct gauges *gauges, enum gauge gauge, pid_t tid, int cpu,
		 struct gauge_reading *out);
/* The CPU time used by threads that ended unseen, or 0 if that is negligible. */
uint64_t gauges_missed(const struct gauges *gauges);
void gauges_drop(struct gauges **owner);
