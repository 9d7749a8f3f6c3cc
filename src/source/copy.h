/* Carries out copy plans on a stopped thread. */
#pragma once

#include "source/tracing.h"

struct copying;

struct copying *copying_new(const struct trace_config *config);
/* A series of `struct copied`, valid until the next run. `result` is NULL at the call's entry. */
struct bytes copying_run(struct copying *copying, pid_t tid, int32_t call, const uint64_t args[6],
			 const int64_t *result);
void copying_drop(struct copying **copying);
