/* Puts the events of several buffers into one order of time. */
#pragma once

#include "base/vec.h"
#include "rec/event.h"

struct held {
	uint64_t time;
	struct event *event;
};

struct sorter {
	struct event_sink sink; /* Takes a deep copy of each event. */
	VEC(struct held) held;
	size_t released; /* Of `held`, from its start. */
	bool sorted;

	/* Of the newest event that should not be held for long: a mapping, whose file may soon be gone, or a
	 * stack that asks for a table. 0 once it has been released. */
	uint64_t urgent_time;
};

void sorter_init(struct sorter *sorter);
/* Passes on, in order, the events up to `time`. Those of equal time keep the order in which they came. */
struct error *sorter_release(struct sorter *sorter, uint64_t time, struct event_sink *next);
void sorter_free(struct sorter *sorter);
