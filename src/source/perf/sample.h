/* The kernel's sample record, whose members depend on how the event was opened. */
#pragma once

#include <linux/perf_event.h>

#include "rec/event.h"

/* The members of perf_event_attr that shape a sample. */
struct sample_layout {
	uint64_t type, read_format, branch_type, regs;
};

/* What a sample holds beyond its event. Absent members are empty. */
struct sample {
	uint64_t ip;
	struct bytes chain; /* Addresses, with a PERF_CONTEXT_* mark before each kind. */
	struct bytes raw;   /* A tracepoint's record. */
	struct bytes counts;
	size_t count_size, count_id_at; /* Of each of `counts`, which starts with its value. */
	uint64_t abi;                   /* Of `regs`. */
	struct bytes regs, stack;
};

/* `c` stands after the record's header. Sets the event's thread, time, CPU and period, where present. */
void sample_read(struct cursor *c, const struct sample_layout *layout, struct event *event,
		 struct sample *out);
/* Takes the members that end every other record off the end of `c`. */
void sample_read_trailer(struct cursor *c, uint64_t sample_type, struct event *event);
/* The id of the event that wrote any record, and its time; 0 if it has none. `c` stands after the header. */
uint64_t sample_event_id(struct cursor c, uint32_t record_type, uint64_t sample_type);
uint64_t sample_time(struct cursor c, uint32_t record_type, uint64_t sample_type);
