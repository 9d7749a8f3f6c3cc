/* Tells agents what code is at an address, and gives them its unwind table. It answers on the link's thread.
 */
#pragma once

#include <pthread.h>

#include "abi/heap.h"
#include "source/agent/link.h"
#include "source/processes.h"
#include "sym/warnings.h"

struct guide {
	const struct agent_link *link;
	struct heap_settings *settings;
	size_t room, used; /* In its tables. */
	struct processes processes;
	struct map tables;    /* Table to the region that first had it. */
	struct map numbers;   /* Module to its place in `modules`. */
	struct map generated; /* An image's number to the module of its anonymous code. */

	pthread_mutex_t lock; /* Over the rest. */
	VEC(const struct module *) modules;
	struct warnings warnings;
};

void guide_init(struct guide *guide, struct agent_link *link, size_t room);
void guide_free(struct guide *guide);
/* False if there is no code at the address. */
bool guide_answer(struct guide *guide, const struct agent_identity *who, uint64_t address,
		  struct heap_region *region);
/* From an agent's frames. The trail points into `sites`, which has room for as many. */
struct trail guide_trail(struct guide *guide, const __u64 *frames, size_t count, struct site *sites);
/* Each once; NULL if there is no new one. */
const char *guide_warning(struct guide *guide);
