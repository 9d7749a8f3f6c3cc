/* Follows one process's blocks and mappings. */
#include "abi/heap.h"

#include <math.h>
#include <string.h>

#include "source/heap/books.h"

uint32_t pool_account(const struct pool *pool, uint64_t stack)
{
	const uint32_t *account = map_find(&pool->by_stack, &stack);
	return account ? *account : NO_ACCOUNT;
}

uint32_t pool_open_account(struct pool *pool, uint64_t stack, uint32_t trail)
{
	*(uint32_t *)map_put(&pool->by_stack, &stack, NULL) = pool->accounts.count;
	VEC_PUSH(&pool->accounts, { .trail = trail });
	return pool->accounts.count - 1;
}

/* One over the chance that a block of this size is sampled. The agent counts a byte more than there is. */
static double weight_of(const struct pool *pool, uint64_t size)
{
	return pool->interval ? -1 / expm1(-(double)(size + 1) / (double)pool->interval) : 1;
}

/* An account notes its share of the peak when it first changes after it, so a new peak costs nothing. */
static inline void change_holding(struct pool *pool, struct account *account, double blocks, double bytes)
{
	if (account->peaks != pool->peaks) {
		account->peaks = pool->peaks;
		account->at_peak = account->held_bytes;
	}
	account->held_blocks += blocks;
	account->held_bytes += bytes;
	pool->held_bytes += bytes;
	if (pool->held_bytes > pool->peak) {
		pool->peak = pool->held_bytes;
		pool->peaks++;
	}
}

static inline void charge(struct pool *pool, uint32_t number, uint64_t size)
{
	struct account *account = &pool->accounts.items[number];
	double weight = weight_of(pool, size), bytes = weight * (double)size;
	if (!account->new_hits++)
		VEC_PUSH(&pool->changed, number);
	account->calls += weight;
	account->bytes += bytes;
	change_holding(pool, account, weight, bytes);
}

/* `sign` is 1 to hold the block, and -1 to let go of it. */
static inline void hold_block(struct pool *pool, struct block block, double sign, bool short_lived)
{
	if (!block.address)
		return;
	struct account *account = &pool->accounts.items[block.account];
	double weight = weight_of(pool, block_size(block));
	account->short_lived += short_lived ? weight : 0;
	change_holding(pool, account, sign * weight, sign * weight * (double)block_size(block));
}

void heap_allocate(struct heap *heap, uint64_t address, uint64_t size, uint32_t account)
{
	struct pool *pool = &heap->pools[POOL_BLOCKS];
	/* A block that is still there was freed in some way that is not watched. */
	hold_block(pool, blocks_put(&heap->blocks, block_of(address, size, account)), -1, false);
	charge(pool, account, size);
}

static uint64_t whole_pages(uint64_t size)
{
	uint64_t page = getpagesize();
	return (size + page - 1) & -page;
}

/* The first range that ends above the address. */
static size_t range_above(const struct heap *heap, uint64_t address)
{
	size_t low = 0;
	for (size_t count = heap->ranges.count; count; count /= 2)
		if (heap->ranges.items[low + count / 2].end <= address)
			low += count-- / 2 + 1;
	return low;
}

/* Replaces the ranges from `first` up to `last` with `count` others. */
static void splice(struct heap *heap, size_t first, size_t last, const struct range *others, size_t count)
{
	size_t following = heap->ranges.count - last;
	VEC_RESERVE(&heap->ranges, first + count + following + 1);
	memmove(heap->ranges.items + first + count, heap->ranges.items + last, following * sizeof *others);
	memcpy(heap->ranges.items + first, others, count * sizeof *others);
	heap->ranges.count = first + count + following;
}

static void unmap(struct heap *heap, uint64_t start, uint64_t end)
{
	struct pool *pool = &heap->pools[POOL_MAPPINGS];
	struct range rests[2];
	size_t first = range_above(heap, start), last = first, count = 0;
	for (; start < end && last < heap->ranges.count && heap->ranges.items[last].start < end; last++) {
		struct range range = heap->ranges.items[last];
		size_t before = count;
		if (range.start < start)
			rests[count++] = (struct range){ range.start, start, range.account };
		if (range.end > end)
			rests[count++] = (struct range){ end, range.end, range.account };
		change_holding(pool, &pool->accounts.items[range.account], (double)(count - before) - 1,
			       -(double)(MIN(end, range.end) - MAX(start, range.start)));
	}
	splice(heap, first, last, rests, count);
}

void heap_map(struct heap *heap, uint64_t start, uint64_t size, uint32_t account)
{
	struct range range = { start, start + whole_pages(size), account };
	if (range.end <= start)
		return;
	unmap(heap, start, range.end);
	size_t at = range_above(heap, start);
	splice(heap, at, at, &range, 1);
	charge(&heap->pools[POOL_MAPPINGS], account, range.end - start);
}

static void take_back(struct heap *heap, uint32_t tid, uint64_t address)
{
	const struct block *block = map_find(&heap->moving, &tid);
	if (!block || !address || block->address != address)
		return;
	hold_block(&heap->pools[POOL_BLOCKS], blocks_put(&heap->blocks, *block), -1, false);
	hold_block(&heap->pools[POOL_BLOCKS], *block, 1, false);
}

void heap_release(struct heap *heap, uint32_t step, uint32_t tid, uint64_t address, uint64_t size)
{
	if (step == HEAP_UNMAP)
		return unmap(heap, address, address + whole_pages(size));
	if (step == HEAP_KEPT)
		return take_back(heap, tid, address);
	struct block block = blocks_take(&heap->blocks, address);
	hold_block(&heap->pools[POOL_BLOCKS], block, -1, step & HEAP_SOON);
	if ((step & ~HEAP_SOON) == HEAP_MOVE)
		*(struct block *)map_put(&heap->moving, &tid, NULL) = block;
}

void heap_drop(struct heap **owner)
{
	struct heap *heap = TAKE(*owner);
	if (!heap)
		return;
	for (struct pool *pool = heap->pools; pool < heap->pools + HEAP_POOLS; pool++) {
		VEC_FREE(&pool->accounts);
		VEC_FREE(&pool->changed);
		map_free(&pool->by_stack);
	}
	free(heap->blocks.slots);
	map_free(&heap->moving);
	VEC_FREE(&heap->ranges);
	free(heap);
}
