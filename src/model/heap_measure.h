/* What a heap recording measures. Each measure of each pool is a counter of its own. */
#pragma once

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
static inline const char *heap_counter(enum heap_pool pool, enum heap_measure measure)
{
	static const char *const names[HEAP_POOLS][HEAP_MEASURES] = {
		{ "heap-bytes", "heap-calls", "short-lived", "peak-bytes", "unfreed-bytes",
		  "unfreed-blocks" },
		{ "mmap-bytes", "mmap-calls", "mmap-short-lived", "mmap-peak-bytes", "mmap-unfreed-bytes",
		  "mmap-unfreed-blocks" },
	};
	return names[pool][measure];
}
