#include "source/import/perf_rounds.h"

#include <linux/perf_event.h>

#include "base/radix.h"

enum {
	ROUND_BYTES_MAX = 256 << 20
};

static void drop_released(struct perf_rounds *rounds)
{
	if (!rounds->released)
		return;
	rounds->queue.count -= rounds->released;
	memmove(rounds->queue.items, rounds->queue.items + rounds->released,
		rounds->queue.count * sizeof *rounds->queue.items);
	rounds->released = 0;
}

void perf_rounds_add(struct perf_rounds *rounds, struct queued_record about, struct bytes record)
{
	struct buffer *store = &rounds->stores[rounds->current];
	drop_released(rounds);
	about.at = store->size;
	about.store = rounds->current;
	memcpy(buffer_extend(store, record.size), record.data, record.size);
	VEC_PUSH(&rounds->queue, about);
	rounds->latest = MAX(rounds->latest, about.time);
}

bool perf_rounds_full(const struct perf_rounds *rounds)
{
	return rounds->stores[rounds->current].size > ROUND_BYTES_MAX;
}

size_t perf_rounds_end(struct perf_rounds *rounds)
{
	drop_released(rounds);
	VEC_SORT_BY(&rounds->queue, time);
	while (rounds->released < rounds->queue.count &&
	       rounds->queue.items[rounds->released].time <= rounds->settled)
		rounds->released++;
	rounds->settled = rounds->latest;
	/* All that the other store holds is due now, and its bytes last until one is added. */
	rounds->current ^= 1;
	rounds->stores[rounds->current].size = 0;
	return rounds->released;
}

struct bytes perf_rounds_bytes(const struct perf_rounds *rounds, const struct queued_record *record)
{
	struct perf_event_header header;
	const uint8_t *start = rounds->stores[record->store].data + record->at;
	memcpy(&header, start, sizeof header);
	return (struct bytes){ start, header.size };
}

void perf_rounds_free(struct perf_rounds *rounds)
{
	VEC_FREE(&rounds->queue);
	for (size_t i = 0; i < COUNT_OF(rounds->stores); i++)
		buffer_free(&rounds->stores[i]);
}
