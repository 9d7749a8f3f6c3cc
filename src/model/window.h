/* The last few seconds of a recording that is still being made. Its memory does not grow with time. */
#pragma once

#include "model/profile.h"
#include "rec/names.h"

/* What was measured between two ticks. */
struct slice {
	struct time_range span;
	struct map costs;
	VEC(struct profile_key) carried; /* Waits that began before it. */
};

struct window {
	struct event_sink sink;
	uint64_t length; /* 0 keeps one slice. */
	/* Told of each new slice. */
	void (*moved)(struct window *window);

	struct profile gathered; /* Since the last tick. */
	struct slice next;
	VEC(struct slice) slices;
	size_t slices_named; /* Since the names were renewed. */
	struct names *names;

	struct profile sum;
	struct names *sum_names; /* Those that `sum` points into. */
};

/* Forgets all but the sum. `rec` is from recording_live, and like `filter` must outlive its use here.
 * `keys` are the SORT_ bits that rows may be told apart by. */
void window_begin(struct window *window, struct recording *rec, const struct profile_filter *filter,
		  unsigned keys);
/* Takes in what the recording has gained. */
struct error *window_follow(struct window *window);
/* A profile of the whole window, valid until the next call. */
const struct profile *window_sum(struct window *window);
/* Forgets the slices that have ended. */
void window_empty(struct window *window);
void window_free(struct window *window);
