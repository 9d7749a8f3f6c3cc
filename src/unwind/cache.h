/* Compiled tables on disk. Whatever goes wrong, the cache is just not used. */
#pragma once

#include "unwind/table.h"

struct cache_entry {
	int folder; /* -1 if there is no folder that can be trusted. */
	uint64_t key;
	char *name;
};

struct cache_entry cache_entry_open(const struct image *image);
void cache_entry_close(struct cache_entry *entry);
/* On a hit `table` points into the result, which the caller unmaps. Otherwise that is empty. */
struct bytes cache_entry_map(const struct cache_entry *entry, struct unwind_table *table);
void cache_entry_store(const struct cache_entry *entry, const struct unwind_table *table);
