/* pprof profiles, cut into parts for a reader that has limits. */
#pragma once

#include "view/export/export.h"

struct pprof_part {
	struct bytes packed; /* With gzip. */
	uint64_t samples;    /* Or waits. */
	uint64_t shortened;  /* Of those, how many lost their outermost frames to the limit. */
};

struct pprof_request {
	uint64_t date, duration; /* In nanoseconds; the first since 1970. */
	bool label_comms, label_ids;
	/* Of each part, before compression. All are 0 for no limits. */
	size_t bytes_max, stacks_max, frames_max, name_bytes_max;
	struct error *(*take)(struct pprof_request *request, struct pprof_part part);
};

/* Gives at least one part. Each is dated a millisecond after the last: Pyroscope accepts profiles of equal
 * date and labels, and then shows only one of them. */
struct error *pprof_write(const struct export *export, struct pprof_request *request);
