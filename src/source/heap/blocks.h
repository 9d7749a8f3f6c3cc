/* The live blocks by address. There can be many millions, and every call of the target comes here, so this
 * is smaller and quicker than a `struct map`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct block {
	uint64_t address : 48; /* 0 for none. */
	uint64_t size_high : 16;
	uint32_t size_low, account;
};

/* All zeros is the empty table. */
struct blocks {
	struct block *slots;
	size_t count, capacity;
};

static inline struct block block_of(uint64_t address, uint64_t size, uint32_t account)
{
	return (struct block){ address, size >> 32, size, account };
}

static inline uint64_t block_size(struct block block)
{
	return (uint64_t)block.size_high << 32 | block.size_low;
}

/* Each returns the block that had the address. */
struct block blocks_put(struct blocks *blocks, struct block block);
struct block blocks_take(struct blocks *blocks, uint64_t address);
