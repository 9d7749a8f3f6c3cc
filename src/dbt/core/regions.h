/* The client's address space. The translator chooses every address, so that runs repeat exactly: programs and
 * libraries go below NEAR_END, beside the cache, and all else below FAR_END. */
#pragma once

#include "dbt/core/dbt.h"

#define LOW_START 0x100000ULL
#define LOW_END 0x200000ULL /* Linkers start programs above this. */
#define NEAR_START 0x400000ULL
#define NEAR_END 0x7fff0000ULL
#define FAR_START 0x100000000ULL
#define STACK_ROOM (64ULL << 30)
#define FAR_END (DBT_WINDOW_END - STACK_ROOM)

/* NULL unless the address is the client's. */
const struct dbt_region *region_at(uint64_t address);
bool range_is_free(uint64_t start, uint64_t end);
/* Whether all of the range is the client's. */
bool range_covers(uint64_t start, uint64_t end);
/* The highest free range below LOW_END, NEAR_END or FAR_END, or 0. */
uint64_t range_find(uint64_t size, uint64_t below);
/* Maps memory for the translator itself. NULL on failure. */
void *range_reserve(uint64_t size, uint64_t below, int protection);

/* These record what has been done, and tell the cache and the tool. */
void range_add(struct dbt_region region);
void range_remove(uint64_t start, uint64_t end);
void range_protect(uint64_t start, uint64_t end, int protection);

/* memory.c: mmap, as the kernel would answer it. -EEXIST for MAP_FIXED over the host's memory. */
long memory_map(uint64_t address, uint64_t size, int protection, int flags, int fd, uint64_t offset);
void memory_set_break(uint64_t address);

/* modules.c */
void modules_init(void);
/* NULL unless it is an ELF file. */
struct code_file *modules_open(int fd, const struct dbt_region *region);
