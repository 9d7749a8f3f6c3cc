#include "source/heap/blocks.h"

#include "base/alloc.h"

enum {
	FIRST_CAPACITY = 2048
};

/* Neighbours in the heap are often made and freed together, so they stay close here. */
static size_t home_of(const struct blocks *blocks, uint64_t address)
{
	return (((address >> 8) * 0x9e3779b97f4a7c15U >> 32) + (address >> 4 & 15)) & (blocks->capacity - 1);
}

static inline struct block *slot_for(const struct blocks *blocks, uint64_t address)
{
	size_t at = home_of(blocks, address);
	while (blocks->slots[at].address && blocks->slots[at].address != address)
		at = (at + 1) & (blocks->capacity - 1);
	return &blocks->slots[at];
}

static void grow(struct blocks *blocks)
{
	SCOPED(memory_drop) struct block *old = blocks->slots;
	size_t old_capacity = blocks->capacity;
	blocks->capacity = MAX(FIRST_CAPACITY, 2 * old_capacity);
	blocks->slots = xcalloc(blocks->capacity, sizeof *old);
	for (size_t i = 0; i < old_capacity; i++)
		if (old[i].address)
			*slot_for(blocks, old[i].address) = old[i];
}

struct block blocks_put(struct blocks *blocks, struct block block)
{
	if (blocks->count >= blocks->capacity / 8 * 5)
		grow(blocks);
	struct block *slot = slot_for(blocks, block.address), former = *slot;
	blocks->count += !former.address;
	*slot = block;
	return former;
}

struct block blocks_take(struct blocks *blocks, uint64_t address)
{
	struct block *slot = blocks->count ? slot_for(blocks, address) : NULL;
	if (!slot || !slot->address)
		return (struct block){ 0 };
	struct block taken = *slot;
	size_t mask = blocks->capacity - 1, hole = slot - blocks->slots;
	for (size_t at = (hole + 1) & mask; blocks->slots[at].address; at = (at + 1) & mask) {
		if (((at - home_of(blocks, blocks->slots[at].address)) & mask) < ((at - hole) & mask))
			continue;
		blocks->slots[hole] = blocks->slots[at];
		hole = at;
	}
	blocks->slots[hole] = (struct block){ 0 };
	blocks->count--;
	return taken;
}
