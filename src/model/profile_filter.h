/* Which threads, times and code a reader of a recording asked for. All zeros selects everything. */
#pragma once

#include "rec/reader.h"

/* `to` is not included. */
struct time_range {
	uint64_t from, to;
};

struct profile_filter {
	pid_list pids, tids;
	text_list comms, modules, symbols;
	bool no_kernel, no_user;      /* Of functions. */
	VEC(struct time_range) times; /* In order, and disjoint. */
};

/* Sets `times` from the text of --time, for a recording that lasts for `span`. */
struct error *filter_set_times(struct profile_filter *filter, const char *text, struct time_range span);
bool filter_takes_thread(const struct profile_filter *filter, const struct event *event);
bool filter_takes_function(const struct profile_filter *filter, const struct function *function);
/* How much of `range` is selected. */
uint64_t filter_overlap(const struct profile_filter *filter, struct time_range range);
bool filter_narrows_code(const struct profile_filter *filter);
bool filter_narrows_samples(const struct profile_filter *filter);

static inline bool filter_takes_time(const struct profile_filter *filter, uint64_t time)
{
	return filter_overlap(filter, (struct time_range){ time, time + 1 }) > 0;
}
