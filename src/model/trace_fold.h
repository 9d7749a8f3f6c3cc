/* Folds runs of repeated calls. Once a thread has made the same call, or the same short cycle of calls,
 * twice, further rounds are only counted. Calls are the same if they agree in name, first argument or path,
 * and result. */
#pragma once

#include "model/trace.h"

enum {
	CYCLE_MAX = 8
};

struct folded_run {
	uint32_t pid, tid;
	char comm[16];
	uint64_t start, end;
	uint64_t count; /* Of calls, not of rounds. */
	uint32_t period;
	int32_t calls[CYCLE_MAX];
};

struct trace_folder {
	struct trace_listener listener;
	struct trace_listener *next;
	void (*folded)(struct trace_listener *next, const struct folded_run *run);
	struct map threads;
};

void trace_folder_init(struct trace_folder *folder, struct trace_listener *next,
		       void (*folded)(struct trace_listener *next, const struct folded_run *run));
/* Reports the runs that are still going on. */
void trace_folder_flush(struct trace_folder *folder);
void trace_folder_free(struct trace_folder *folder);
