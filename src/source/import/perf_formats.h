/* The tracing data of a perf.data, which says how to read the records of its tracepoints. */
#pragma once

#include "source/import/perf_header.h"

/* Gives each tracepoint among the header's counters its format. */
void perf_formats_read(struct perf_header *header, struct cursor *c);
struct event perf_format_event(const struct perf_header *header, const struct perf_counter *counter);
