/* Models of the caches, the TLBs and the branch predictor, for one thread. They are simple and the same on
 * every machine: least-recently-used sets that allocate on writes, and no prefetching. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* In callgrind's order. */
enum cost_kind {
	COST_INSTRUCTIONS,
	COST_READS,
	COST_WRITES,
	COST_FETCH_MISSES,
	COST_READ_MISSES,
	COST_WRITE_MISSES,
	COST_LAST_FETCH_MISSES,
	COST_LAST_READ_MISSES,
	COST_LAST_WRITE_MISSES,
	COST_BRANCHES,
	COST_BRANCH_MISSES,
	COST_INDIRECTS,
	COST_INDIRECT_MISSES,
	COST_FETCH_TLB_MISSES,
	COST_READ_TLB_MISSES,
	COST_WRITE_TLB_MISSES,
	COST_KINDS
};

/* COST_INSTRUCTIONS plus one of these counts it; likewise from each level's count of misses on fetches. */
enum access {
	ACCESS_FETCH,
	ACCESS_READ,
	ACCESS_WRITE
};

struct geometry {
	uint32_t size, ways, line;
};

struct simulation {
	bool caches, tlbs, branches;
	struct geometry first_code, first_data, last;
	bool usual_first_level; /* Both have the preset. */
};

#define FIRST_LEVEL_PRESET "32768,8,64"
#define USUAL_FIRST_LEVEL(lines) ((struct cache_model){ lines, 63, 8, 6 })
#define LAST_LEVEL_PRESET "8388608,16,64"

enum {
	TLB_PAGE = 4096,
	TLB_ENTRIES = 1024,
	TLB_WAYS = 8,
	PREDICTOR_SLOTS = 1 << 14,
	HISTORY_BITS = 7,
	TARGET_SLOTS = 1 << 9,
};

struct cache_model {
	uint64_t *lines; /* By set, the latest first; each its number plus one. */
	uint64_t set_mask;
	uint32_t ways, line_bits;
};

struct simulator {
	struct cache_model first[2], tlb[2], last; /* For code, then for data. */
	uint32_t history;
	uint8_t *confidence;
	uint64_t *targets;
};

/* Each is "SIZE,WAYS,LINE" in bytes, or NULL for the preset. */
struct error *simulation_set_caches(struct simulation *simulation, const char *first_code,
				    const char *first_data, const char *last);
void simulator_init(struct simulator *simulator, const struct simulation *simulation);
void simulator_free(struct simulator *simulator);

static inline bool simulation_is_on(const struct simulation *simulation)
{
	return simulation->caches || simulation->tlbs || simulation->branches;
}

bool simulation_has(const struct simulation *simulation, enum cost_kind count);
/* callgrind's name for it: "D1mr". */
const char *count_name(enum cost_kind count);

#define COST_BIT(count) (1U << (count))

/* A sum of counts, under the name of the hardware event that it stands for. */
struct measure_desc {
	const char *name;
	uint32_t counts, out_of; /* COST_BITs */
	bool headline;           /* Summaries and recordings have it. */
};

/* Instructions come first, and a NULL name last. */
extern const struct measure_desc measures[];

bool measure_is_known(const struct measure_desc *measure, const struct simulation *simulation);
uint64_t counts_sum(const uint64_t *costs, uint32_t counts);

static inline void costs_add(uint64_t *sum, const uint64_t *costs, unsigned width)
{
	for (unsigned i = 0; i < width; i++)
		sum[i] += costs[i];
}

/* Moves the line to the front of its set. */
static inline bool line_misses(const struct cache_model *cache, uint64_t line)
{
	uint64_t *way = cache->lines + (line & cache->set_mask) * cache->ways, moved = line + 1;
	for (const uint64_t *end = way + cache->ways; way < end; way++) {
		uint64_t found = *way;
		*way = moved;
		if (found == line + 1)
			return false;
		moved = found;
	}
	return true;
}

/* Whether the access stays within the latest line of its set, and so changes nothing. */
static inline bool cache_model_has_at_hand(const struct cache_model *cache, uint64_t address, unsigned size)
{
	uint64_t first = address >> cache->line_bits, last = (address + size - 1) >> cache->line_bits;
	return cache->lines[(first & cache->set_mask) * cache->ways] == last + 1;
}

/* An access that spans two lines misses at most once. */
static inline bool cache_model_misses(const struct cache_model *cache, uint64_t address, unsigned size)
{
	uint64_t first = address >> cache->line_bits, last = (address + size - 1) >> cache->line_bits;
	bool missed = line_misses(cache, first);
	return __builtin_expect(last != first, false) ? line_misses(cache, last) || missed : missed;
}

/* Counters of two bits, chosen by the address and the latest outcomes. */
static inline bool branch_is_missed(struct simulator *simulator, uint64_t pc, bool taken)
{
	uint8_t *confidence =
		&simulator->confidence[(pc << HISTORY_BITS ^ pc >> HISTORY_BITS ^ simulator->history) %
				       PREDICTOR_SLOTS];
	bool missed = *confidence >> 1 != taken;
	*confidence += taken ? *confidence < 3 : -(*confidence > 0);
	simulator->history = (simulator->history << 1 | taken) % (1 << HISTORY_BITS);
	return missed;
}

/* An indirect jump or call is expected to go where it went last. */
static inline bool target_is_missed(struct simulator *simulator, uint64_t pc, uint64_t target)
{
	uint64_t *latest = &simulator->targets[pc % TARGET_SLOTS];
	bool missed = *latest != target;
	*latest = target;
	return missed;
}
