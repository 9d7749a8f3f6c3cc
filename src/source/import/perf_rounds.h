/* Puts the records of a perf.data in order of time. It keeps them as they are stored, which takes a fraction
 * of the time and memory that the sorter's copies of events would. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct queued_record {
	uint64_t time;
	uint64_t offset; /* In the file. */
	uint32_t at;
	uint16_t counter; /* Its place in the header. */
	uint16_t store;
};

/* perf ends a round each time it has read all its buffers. Nothing that follows is older than what the round
 * before had seen, so records are held for two rounds at most. All zeros is the empty queue. */
struct perf_rounds {
	VEC(struct queued_record) queue;
	struct buffer stores[2];
	uint16_t current;
	size_t released;
	uint64_t latest, settled;
};

void perf_rounds_add(struct perf_rounds *rounds, struct queued_record about, struct bytes record);
/* Whether to end the round, in a file that does not say when. */
bool perf_rounds_full(const struct perf_rounds *rounds);
/* Returns how many records at the start of `queue` are due. They stay until the next call of any kind. */
size_t perf_rounds_end(struct perf_rounds *rounds);
struct bytes perf_rounds_bytes(const struct perf_rounds *rounds, const struct queued_record *record);
void perf_rounds_free(struct perf_rounds *rounds);
