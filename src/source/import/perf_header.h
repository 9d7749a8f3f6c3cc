/* What a perf.data says about itself: in a file's header and last sections, or in a pipe's first records. */
#pragma once

#include "base/lists.h"
#include "base/strpool.h"
#include "source/import/input.h"
#include "source/perf/sample.h"
#include "sym/kernel.h"

/* The records that perf adds to the kernel's. */
enum {
	PERF_OWN_FIRST = 64,
	PERF_OWN_ATTR = 64,
	PERF_OWN_TRACING_DATA = 66,
	PERF_OWN_BUILD_ID = 67,
	PERF_OWN_FINISHED_ROUND = 68,
	PERF_OWN_AUXTRACE = 71,
	PERF_OWN_EVENT_UPDATE = 78,
	PERF_OWN_FEATURE = 80,
	PERF_OWN_COMPRESSED = 81,
	PERF_OWN_COMPRESSED_PADDED = 83,
};

struct perf_counter {
	struct perf_event_attr attr;
	struct sample_layout layout;
	const char *name;
	bool named;          /* By the file. */
	struct bytes format; /* Of a tracepoint. */
};

static inline bool perf_counter_has_callers(const struct perf_counter *counter)
{
	return counter->attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}

struct perf_header {
	bool unfinished;               /* Its recorder never came back to the header. */
	uint64_t data_start, data_end; /* The end is UINT64_MAX if the records go on to that of the input. */
	VEC(struct perf_counter) counters;
	struct map by_id;     /* From an event's id to its place in `counters`. */
	struct map build_ids; /* From a path in `strings` to struct bytes. */
	struct kernel_origin kernel;
	struct bytes kernel_strings; /* tracefs's printk_formats. */
	text_list command;
	uint32_t cpus;
	bool counts_only; /* perf stat record made it. */
	text_list notes;  /* On parts that cannot be read. */
	struct strpool strings;
};

/* "NAME is damaged at offset N: REASON" */
struct error *perf_damage(const struct input *input, uint64_t offset, const char *format, ...)
	PRINTF_LIKE(3, 4) MUST_USE;

/* Free `header` after a failure too. */
struct error *perf_header_read(struct perf_header *header, struct input *input);
/* Takes in one of perf's own records, which lies at `offset`. Ignores those that describe nothing. */
struct error *perf_header_add(struct perf_header *header, struct input *input, uint64_t offset,
			      struct bytes record);
/* NULL if no event has that id. */
const struct perf_counter *perf_header_counter(const struct perf_header *header, uint64_t id);
/* Empty if the file has none. */
struct bytes perf_header_build_id(struct perf_header *header, const char *path);
void perf_header_free(struct perf_header *header);
