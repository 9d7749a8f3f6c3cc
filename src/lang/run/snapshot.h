/* The contents of a script's map, summed over the CPUs and in the order in which bpftrace prints them. */
#pragma once

#include "lang/run/datum.h"

struct map_row {
	struct datum key; /* Of type void if the map has none. */
	/* What was assigned, or the count, sum, average, minimum or maximum; for a histogram, its count. */
	struct datum value;
	struct map_tally tally;
	uint64_t *buckets; /* Of a histogram. */
};

struct map_snapshot {
	const struct script_map *map;
	VEC(struct map_row) rows; /* The largest last. */
	struct arena arena;
};

/* A map in the kernel. A plain count is never reset there, which could lose an event; `*cleared` is what to
 * take off it. */
struct live_map {
	const struct script_map *map;
	int fd;
	uint64_t *cleared;
	struct speller *speller;
};

/* With `emptying`, takes the entries out as it reads them. */
struct error *map_snapshot_take(const struct live_map *live, bool emptying, struct map_snapshot *out);
/* Keeps the last `top` rows and divides the numbers, each unless 0. */
void map_snapshot_trim(struct map_snapshot *snapshot, uint64_t top, uint64_t divisor);
void map_snapshot_free(struct map_snapshot *snapshot);
struct error *live_map_clear(const struct live_map *live);
struct error *live_map_zero(const struct live_map *live);

/* The values that fall into a bucket other than the first. The last of a linear histogram has no end. */
struct bucket_range {
	int64_t low;
	uint64_t width;
};

struct bucket_range bucket_range(const struct script_map *map, uint32_t bucket);
/* The buckets from the first to the last that is not empty; none if all are. */
void row_used_buckets(const struct script_map *map, const struct map_row *row, uint32_t *first,
		      uint32_t *end);
