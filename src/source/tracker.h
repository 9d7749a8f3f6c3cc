/* Takes events in order of time, follows the processes' mappings, finishes and places each stack against
 * the mappings of its moment, and passes the result on. */
#pragma once

#include "rec/health.h"
#include "source/pythons.h"
#include "source/source.h"

struct tracker_output {
	/* `trail` is NULL for an event without a stack. */
	struct error *(*accept)(struct tracker_output *output, const struct event *event,
				const struct trail *trail);
};

struct tracker {
	struct event_sink sink;
	struct tracker_output *output;
	struct unwinder *unwinder; /* Gets the unwind tables that it asks for; or NULL. */
	struct processes processes;
	struct pythons pythons;
	uint64_t samples, cut_samples;
	struct recording_health health;

	uint64_t frames[UNWIND_FRAMES_MAX];
	VEC(struct site) sites;
};

struct tracker *tracker_new(void);
void tracker_drop(struct tracker **tracker);
/* Loads the table of a file that the target is expected to map. Returns its image, or NULL. */
const struct image *tracker_preload(struct tracker *tracker, const char *path);
/* The same for a program, its loader and libc. Spares the first stacks the slow way through user space. */
void tracker_preload_program(struct tracker *tracker, const char *path);
/* Most programs use the same libc as sonde. */
void tracker_preload_libc(struct tracker *tracker);
