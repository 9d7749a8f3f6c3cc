/* What -e inject= and -e fault= do to a call. */
#pragma once

#include "base/map.h"
#include "source/tracing.h"

struct injection {
	struct call_set calls;
	bool replaces; /* The call is not made, and returns `result`. */
	int64_t result;
	int signal;
	uint64_t delay_enter, delay_exit;
	uint64_t first, last, step; /* Which of a thread's calls of each number, counting from 1. */
};

/* Counts the call in `counts`, a thread's map from call to uint64_t. NULL if this one is left alone. */
const struct injection *injections_match(const struct injections *injections, int32_t call,
					 struct map *counts);
