/* What a heap recording measures. Each measure of each pool is a counter of its own. */
#pragma once

#include "rec/event.h"

enum heap_pool {
	POOL_BLOCKS,   /* From malloc, new and their kin. */
	POOL_MAPPINGS, /* From mmap. */
	HEAP_POOLS
};

enum heap_measure {
	HEAP_BYTES,
	HEAP_CALLS,
	HEAP_SHORT_LIVED,
	HEAP_PEAK,
	HEAP_UNFREED_BYTES,
	HEAP_UNFREED,
	HEAP_MEASURES
};

/* The names are stored in recordings. Views show a counter whose name ends in "bytes" as a size. */
const char *heap_counter(enum heap_pool pool, enum heap_measure measure);
/* Without the frames on top that only pass a request on, such as operator new. Accepts NULL. */
const struct stack *stack_past_allocator(const struct stack *stack);

/* Such a sample only says that its counter was measured, so that none of it is an answer too. */
static inline bool sample_is_heading(const struct event *sample)
{
	return !sample->sample.period && !sample->pid && !sample->stack;
}
