/* A bar on stderr for a job that turns out to take a while. All zeros is one that never shows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label;
	uint64_t next_draw; /* 0 if it is off. */
	int columns;
	bool drawn;
};

/* Off unless stderr is a terminal that allows it. `label` must outlive it. */
struct progress progress_start(const char *label);
/* Both count bytes. A `total` of 0 is unknown. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);
/* Takes it off the screen, until the next update. */
void progress_clear(struct progress *progress);
