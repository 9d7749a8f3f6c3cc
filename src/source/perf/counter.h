/* Counters: from the name that the user types to an event that this kernel accepts from this user. */
#pragma once

#include "base/buffer.h"
#include "source/perf/access.h"

struct counter {
	const struct counter_kind *kind;
	bool user, kernel;  /* The modifiers :u and :k. With neither, both are sampled. */
	unsigned precision; /* How many times :p was given. */
	uint32_t hz;        /* Used if `period` is 0. */
	uint64_t period;
	char name[48];    /* As samples name it. */
	uint64_t sampled; /* The sum of the periods of the samples decoded so far. */
};

struct error *counter_parse(const char *text, struct counter *out);
/* Tries the counter on sonde itself, and asks for less until the kernel accepts it. Appends a line to
 * `notes` for each thing given up. */
struct error *counter_settle(struct counter *counter, struct buffer *notes);
struct perf_event_attr counter_attr(const struct counter *counter);
/* The nanoseconds between samples if it is a clock, otherwise 0. */
uint64_t counter_interval(const struct counter *counter);

static inline bool counter_sees_kernel(const struct counter *counter)
{
	return counter->kernel || !counter->user;
}
