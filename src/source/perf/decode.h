/* Turns the records of one ring into events. */
#pragma once

#include "base/map.h"
#include "rec/site.h"
#include "source/perf/counter.h"
#include "source/perf/sample.h"

struct decoder {
	struct event_sink *sink;
	const struct map *counters; /* From an event's id to its `struct counter *`. */
	uint32_t cpu;
	uint64_t since; /* Older records are skipped. */
	bool tasks;     /* Emit TASK and EXIT. */

	uint32_t unmapped_pid; /* It has called exec, and mapped nothing since. */

	/* The caller reads and resets these. */
	uint64_t shielded;  /* Processes whose events the kernel removed at an exec. */
	bool overflowed;    /* Set when the kernel says that it dropped records. */
	uint64_t throttles; /* How often it paused a counter that fired too fast. */
};

/* Makes a counter's samples carry what decode_record expects, with `stack_size` bytes of stack. */
void decode_ask_for_stacks(struct perf_event_attr *attr, uint32_t stack_size);
/* A ring_visit, whose context is a `struct decoder`. Skips records of unknown types. */
struct error *decode_record(void *context, struct bytes record);

/* The parts of that, for records of any layout. */
static inline struct perf_event_header decode_header(struct cursor *c)
{
	struct perf_event_header header;
	header.type = cursor_u32(c);
	header.misc = cursor_u16(c);
	header.size = cursor_u16(c);
	return header;
}

/* Any record but a sample. The event's kind stays 0 if the record is none of sonde's events. */
void decode_side_band(struct cursor *c, struct perf_event_header header, uint64_t sample_type,
		      struct event *event);
/* Readies a capture for the unwinder. `regs` is the event's sample_regs_user. */
void decode_user_stack(const struct sample *sample, uint64_t regs, struct capture *capture);
