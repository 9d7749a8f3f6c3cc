/* The limits that a run was under, and how hard they pressed: the last value of each kind. */
#pragma once

#include "base/map.h"
#include "rec/event.h"

struct readings {
	const char *subject; /* As in a READING. */
	uint64_t of[READING_KINDS];
};

/* `all` maps a subject to its readings. */
void readings_add(struct map *all, const struct event *event);
/* Never NULL. */
const struct readings *readings_of_machine(const struct map *all);
/* The cgroup in which that reading is highest, or NULL if it is 0 in all. */
const struct readings *readings_highest(const struct map *all, enum reading_kind kind);
/* The cgroup with the lowest such limit, the outermost of equals; or NULL. */
const struct readings *readings_tightest(const struct map *all, enum reading_kind limit);
/* The list of CPUs to which most running threads were held, or NULL. */
const struct readings *readings_of_affinity(const struct map *all);
