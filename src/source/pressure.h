/* Reads the limits that the target runs under, and the kernel's counts of how hard they press: those of its
 * cgroups, of the CPUs that it may use, and of the machine. It needs no privilege. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"
#include "rec/event.h"

/* All zeros is ready for pressure_begin. */
struct pressure {
	VEC(struct subject) subjects;
	uint32_t running; /* A thread that was sampled since the last look, or 0. */
	uint64_t looked;
	struct arena arena;
};

/* Counts start from here. */
void pressure_begin(struct pressure *pressure, pid_t pid);
/* Finds where the thread `running` is, since a command may move itself or its children. */
void pressure_look(struct pressure *pressure, uint64_t now);
/* Sends a READING for each value that has changed. */
struct error *pressure_read(struct pressure *pressure, uint64_t time, struct event_sink *sink);
void pressure_free(struct pressure *pressure);
