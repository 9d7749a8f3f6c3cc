/* The table of scheduler delays. */
#pragma once

#include "model/latency.h"
#include "out/output.h"

void latency_write_text(const struct output *out, const struct latencies *latencies,
			const struct run_info *run);
void latency_write_json(FILE *out, const struct latencies *latencies, const struct run_info *run,
			const text_list *warnings);
/* As perf sched latency of perf 6.1. */
void latency_write_perf(FILE *out, const struct latencies *latencies);
