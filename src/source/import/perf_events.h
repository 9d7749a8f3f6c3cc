/* One pass over a perf.data, which turns its records into events in order of time. */
#pragma once

#include "source/import/perf_header.h"

struct perf_file {
	struct input *input;
	struct perf_header header;
	uint64_t described_to; /* The records before this offset have been added to the header. */
};

/* Samples have captures, as those of a source do. Damage becomes a note, unless no sample precedes it. */
struct error *perf_events_read(struct perf_file *file, struct event_sink *sink);
