/* Events for what was there before watching began, from /proc. */
#pragma once

#include "base/lists.h"
#include "rec/event.h"

struct existing {
	struct event_sink *sink;
	uint64_t time;
	bool tasks;    /* Emit TASK for each thread. */
	bool switches; /* And LEAVE or ENTER, for where it is now. */
};

/* No `pids` means every process. */
struct error *existing_emit(const struct existing *wanted, const pid_list *pids);
