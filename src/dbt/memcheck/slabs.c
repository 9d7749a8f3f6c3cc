/* Where the client's blocks come from. What is known of them lies apart, out of an overflow's reach. */
#include "dbt/memcheck/internal.h"

enum {
	GRANULE_BITS = 16,
	GRANULE = 1 << GRANULE_BITS,
	LEAF_BITS = 16,
	ARENA_SIZE = 16 << 20,
	GAP = 32, /* Forbidden bytes before each block. */
	ALIGNMENT = 16,
	FINE_UP_TO = 512,
	SLOT_MAX = 128 << 10,
	LOOK_AHEAD = 8,
	CLASS_COUNT = 80,
	LARGE = CLASS_COUNT,
};

/* Slots of one size, or one large block. */
struct slab {
	uint64_t start, size, slot_size;
	uint64_t mapping; /* Of a large block. */
	uint32_t class, count, used;
	uint32_t place; /* In the list. */
	struct block blocks[];
};

typedef VEC(struct block *) block_refs;

static struct {
	struct slab **granules[DBT_WINDOW_END >> GRANULE_BITS >> LEAF_BITS];
	VEC(struct slab *) slabs;
	struct slab *open[CLASS_COUNT];
	block_refs spare[CLASS_COUNT];
	uint64_t arena, arena_end;
	block_refs quarantine;
	size_t oldest;
	uint64_t quarantined;
} heap;

static struct slab *slab_at(uint64_t address)
{
	struct slab **leaf =
		address < DBT_WINDOW_END ? heap.granules[address >> GRANULE_BITS >> LEAF_BITS] : NULL;
	return leaf ? leaf[(uint16_t)(address >> GRANULE_BITS)] : NULL;
}

static void set_granules(uint64_t start, uint64_t size, struct slab *slab)
{
	for (uint64_t granule = start >> GRANULE_BITS; granule < (start + size) >> GRANULE_BITS; granule++) {
		struct slab ***leaf = &heap.granules[granule >> LEAF_BITS];
		if (!*leaf)
			*leaf = xcalloc(1 << LEAF_BITS, sizeof(struct slab *));
		(*leaf)[(uint16_t)granule] = slab;
	}
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return value + (-value & (unit - 1));
}

/* Rounds the size up. Past the fine classes there are four for each doubling. */
static unsigned class_of(uint64_t *size)
{
	if (*size <= FINE_UP_TO)
		return (*size = round_up(*size, ALIGNMENT)) / ALIGNMENT;
	unsigned step_bits = 61 - __builtin_clzll(*size - 1);
	*size = round_up(*size, 1ULL << step_bits);
	return FINE_UP_TO / ALIGNMENT + 4 * (step_bits - 7) + (*size >> step_bits) - 4;
}

static struct slab *slab_new(uint64_t start, uint64_t size, uint64_t slot_size, unsigned class)
{
	uint32_t count = (size - GAP) / slot_size;
	struct slab *slab = xcalloc(1, sizeof *slab + count * sizeof *slab->blocks);
	*slab = (struct slab){ start, size, slot_size, 0, class, count, 0, heap.slabs.count };
	VEC_PUSH(&heap.slabs, slab);
	set_granules(start, size, slab);
	return slab;
}

static struct slab *open_slab(unsigned class, uint64_t slot_size)
{
	uint64_t size = round_up(4 * slot_size + GAP, GRANULE);
	if (heap.arena_end - heap.arena < size) {
		uint64_t start = dbt_map(ARENA_SIZE + GRANULE);
		if (!start)
			return NULL;
		heap.arena = round_up(start, GRANULE);
		heap.arena_end = heap.arena + ARENA_SIZE;
	}
	shadow_set(heap.arena, size, FORBIDDEN);
	heap.arena += size;
	return slab_new(heap.arena - size, size, slot_size, class);
}

/* Its `start` is that of its slot. */
static struct block *take_slot(uint64_t slot_size)
{
	unsigned class = class_of(&slot_size);
	if (heap.spare[class].count)
		return heap.spare[class].items[--heap.spare[class].count];
	struct slab *slab = heap.open[class];
	if ((!slab || slab->used == slab->count) && !(slab = heap.open[class] = open_slab(class, slot_size)))
		return NULL;
	struct block *block = &slab->blocks[slab->used];
	block->start = slab->start + slab->used++ * slot_size;
	return block;
}

static struct block *take_mapping(uint64_t slot_size)
{
	uint64_t size = round_up(slot_size + GAP, GRANULE), mapping = dbt_map(size + GRANULE);
	if (!mapping)
		return NULL;
	struct slab *slab = slab_new(round_up(mapping, GRANULE), size, size - GAP, LARGE);
	slab->mapping = mapping;
	slab->used = 1;
	slab->blocks->start = slab->start;
	return slab->blocks;
}

struct block *slabs_allocate(uint64_t size, uint64_t alignment, bool zeroed)
{
	alignment = MAX(alignment, ALIGNMENT);
	if (size >= DBT_WINDOW_END || alignment >= DBT_WINDOW_END)
		return NULL;
	uint64_t slot_size = GAP + alignment - ALIGNMENT + MAX(size, 1);
	struct block *block = slot_size <= SLOT_MAX ? take_slot(slot_size) : take_mapping(slot_size);
	if (!block)
		return NULL;
	const struct slab *slab = slab_at(block->start);
	uint64_t slot = slab->start + (block - slab->blocks) * slab->slot_size;
	*block = (struct block){ .start = round_up(slot + GAP, alignment), .size = size };
	if (slab->class == LARGE) {
		shadow_set(slot, block->start - slot, FORBIDDEN);
		shadow_set(block->start + size, slot + slab->size - block->start - size, FORBIDDEN);
	} else if (zeroed) {
		memset((void *)block->start, 0, size);
	}
	return block;
}

static struct block *block_at(const struct slab *slab, uint64_t address)
{
	uint64_t index =
		slab->class == LARGE ? 0 : (uint32_t)(address - slab->start) / (uint32_t)slab->slot_size;
	return (struct block *)&slab->blocks[MIN(index, slab->used - 1)];
}

struct block *slabs_find(uint64_t start)
{
	const struct slab *slab = slab_at(start);
	struct block *block = slab ? block_at(slab, start) : NULL;
	return block && block->start == start && !block->freed ? block : NULL;
}

static void recycle(struct block *block)
{
	struct slab *slab = slab_at(block->start);
	if (slab->class != LARGE) {
		__builtin_prefetch(shadow_of(block->start), 1);
		__builtin_prefetch((void *)block->start, 1);
		VEC_PUSH(&heap.spare[slab->class], block);
		return;
	}
	set_granules(slab->start, slab->size, NULL);
	heap.slabs.items[slab->place] = heap.slabs.items[--heap.slabs.count];
	heap.slabs.items[slab->place]->place = slab->place;
	dbt_unmap(slab->mapping, slab->size + GRANULE);
	free(slab);
}

/* The latest block stays whatever its size. */
void slabs_release(const struct block *block)
{
	block_refs *queue = &heap.quarantine;
	while (heap.quarantined > memcheck.config->quarantine) {
		struct block *oldest = queue->items[heap.oldest++];
		__builtin_prefetch(queue->items[MIN(heap.oldest + LOOK_AHEAD, queue->count - 1)]);
		heap.quarantined -= oldest->size + GAP;
		recycle(oldest);
	}
	if (heap.oldest > queue->count / 2) {
		queue->count -= heap.oldest;
		memmove(queue->items, queue->items + heap.oldest, queue->count * sizeof(struct block *));
		heap.oldest = 0;
	}
	VEC_PUSH(queue, (struct block *)block);
	heap.quarantined += block->size + GAP;
}

const struct block *slabs_near(uint64_t address)
{
	const struct slab *slab = slab_at(address);
	if (!slab)
		return NULL;
	const struct block *block = block_at(slab, address), *before = block - 1;
	/* Overflows are far more common than underflows. */
	bool follows_before =
		address < block->start && block > slab->blocks && block->start - address > GAP / 2;
	return follows_before ? before : block;
}

void slabs_list(block_list *in_use)
{
	VEC_EACH(slab, &heap.slabs)
		for (const struct block *block = (*slab)->blocks; block < (*slab)->blocks + (*slab)->used;
		     block++)
			if (!block->freed)
				VEC_PUSH(in_use, *block);
}
