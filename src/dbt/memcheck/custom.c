/* The blocks that a program's own allocators announce, alone or in pools. */
#include "dbt/memcheck/internal.h"

enum {
	MALLOCLIKE_BLOCK = 0x1301,
	FREELIKE_BLOCK,
	CREATE_MEMPOOL,
	DESTROY_MEMPOOL,
	MEMPOOL_ALLOC,
	MEMPOOL_FREE,
	MEMPOOL_TRIM,
	MOVE_MEMPOOL,
	MEMPOOL_CHANGE,
	MEMPOOL_EXISTS,
	RESIZEINPLACE_BLOCK,
};

enum {
	FREES_CONTENTS = 1, /* Among a pool's flags. */
	FREED_KEPT = 4096,
	NEAR = 16,
};

struct pool {
	struct map blocks; /* By start. */
	uint64_t gap, flags;
	bool zeroed;
};

static struct pool loose;
static struct map pools;
static struct block freed[FREED_KEPT];
static size_t freed_count;

static void add_block(struct dbt_thread *thread, struct pool *pool, uint64_t start, uint64_t size)
{
	if (!start || !is_shadowed(start - pool->gap, size + 2 * pool->gap))
		return;
	struct block *block = map_put(&pool->blocks, &start, NULL);
	*block = (struct block){ .start = start, .size = size };
	block_begin(thread, block, FAMILY_CUSTOM, pool->zeroed);
	shadow_set(start - pool->gap, pool->gap, FORBIDDEN);
	shadow_set(start + size, pool->gap, FORBIDDEN);
}

static void free_block(struct dbt_thread *thread, struct pool *pool, uint64_t start)
{
	struct block *block = map_find(&pool->blocks, &start);
	if (!block)
		return report_invalid_free(thread, start);
	block_end(thread, block);
	freed[freed_count++ % FREED_KEPT] = *block;
	map_remove(&pool->blocks, &start);
}

/* Frees the blocks that start in the range, or those that do not. */
static void free_range(struct dbt_thread *thread, struct pool *pool, uint64_t start, uint64_t size,
		       bool inside)
{
	SCOPED(vec_drop) VEC(uint64_t) doomed = { 0 };
	MAP_EACH(struct block, block, &pool->blocks)
		if ((block->start - start < size) == inside)
			VEC_PUSH(&doomed, block->start);
	VEC_EACH(each, &doomed)
		free_block(thread, pool, *each);
}

static void resize(struct dbt_thread *thread, const uint64_t words[6])
{
	uint64_t start = words[1], size = words[3], gap = words[4];
	struct block *block = map_find(&loose.blocks, &start);
	if (!block || block->size != words[2] || !size)
		return report_invalid_free(thread, start);
	if (size > block->size)
		make_undefined(start + block->size, size - block->size,
			       origin_make(ORIGIN_HEAP, callers_of(thread)));
	shadow_set(start + size, MAX(block->size, size) - size + gap, FORBIDDEN);
	block->size = size;
}

static void change(struct dbt_thread *thread, struct pool *pool, const uint64_t words[6])
{
	const struct block *found = map_find(&pool->blocks, &words[2]);
	if (!found)
		return report_invalid_free(thread, words[2]);
	struct block block = *found;
	block.start = words[3];
	block.size = words[4];
	map_remove(&pool->blocks, &words[2]);
	*(struct block *)map_put(&pool->blocks, &block.start, NULL) = block;
}

static void serve_pool(struct dbt_thread *thread, struct pool *pool, const uint64_t words[6])
{
	struct pool kept = *pool;
	const struct block *block = map_find(&pool->blocks, &words[2]);
	switch (words[0]) {
	case MEMPOOL_ALLOC:
		return add_block(thread, pool, words[2], words[3]);
	case MEMPOOL_FREE:
		if (block && (pool->flags & FREES_CONTENTS))
			free_range(thread, &loose, block->start, block->size, true);
		return free_block(thread, pool, words[2]);
	case MEMPOOL_TRIM:
		return free_range(thread, pool, words[2], words[3], false);
	case MEMPOOL_CHANGE:
		return change(thread, pool, words);
	case MOVE_MEMPOOL:
		map_remove(&pools, &words[1]);
		*(struct pool *)map_put(&pools, &words[2], NULL) = kept;
		return;
	case DESTROY_MEMPOOL:
		free_range(thread, pool, 0, 0, false);
		map_free(&pool->blocks);
		map_remove(&pools, &words[1]);
	}
}

static void report_unknown_pool(struct dbt_thread *thread, uint64_t address)
{
	struct finding *finding = finding_begin(thread, "InvalidMemPool", "Mempool", NULL);
	if (!finding)
		return;
	finding->what = xstrdup("Illegal memory pool address");
	finding_note_address(finding, address);
	finding_show(finding);
}

bool custom_serve(struct dbt_thread *thread, const uint64_t words[6], uint64_t *result)
{
	if (words[0] < MALLOCLIKE_BLOCK || words[0] > RESIZEINPLACE_BLOCK)
		return false;
	if (!pools.key_size) {
		pools = MAP_OF(uint64_t, struct pool);
		loose.blocks = MAP_OF(uint64_t, struct block);
	}
	struct pool *pool = map_find(&pools, &words[1]);
	if (words[0] == MALLOCLIKE_BLOCK) {
		loose.gap = words[3];
		loose.zeroed = words[4];
		add_block(thread, &loose, words[1], words[2]);
	} else if (words[0] == FREELIKE_BLOCK) {
		if (words[1])
			free_block(thread, &loose, words[1]);
	} else if (words[0] == RESIZEINPLACE_BLOCK) {
		resize(thread, words);
	} else if (words[0] == MEMPOOL_EXISTS) {
		*result = pool != NULL;
	} else if (words[0] == CREATE_MEMPOOL && !pool) {
		*(struct pool *)map_put(&pools, &words[1], NULL) =
			(struct pool){ MAP_OF(uint64_t, struct block), words[2], words[4], words[3] };
	} else if (pool) {
		serve_pool(thread, pool, words);
	} else {
		report_unknown_pool(thread, words[1]);
	}
	return true;
}

static bool is_near(const struct block *block, uint64_t address, uint64_t slack)
{
	return address + slack - block->start < block->size + 2 * slack;
}

static const struct block *near_in(const struct pool *pool, uint64_t address, uint64_t slack)
{
	MAP_EACH(struct block, block, &pool->blocks)
		if (is_near(block, address, slack))
			return block;
	return NULL;
}

static const struct block *find_near(uint64_t address, uint64_t slack)
{
	const struct block *found = near_in(&loose, address, slack);
	MAP_EACH(struct pool, pool, &pools)
		found = found ? found : near_in(pool, address, slack);
	for (size_t age = 1; !found && age <= MIN(freed_count, FREED_KEPT); age++)
		if (is_near(&freed[(freed_count - age) % FREED_KEPT], address, slack))
			found = &freed[(freed_count - age) % FREED_KEPT];
	return found;
}

const struct block *custom_near(uint64_t address)
{
	const struct block *block = find_near(address, 0);
	return block ? block : find_near(address, NEAR);
}

void custom_list(block_list *in_use)
{
	MAP_EACH(struct block, block, &loose.blocks)
		VEC_PUSH(in_use, *block);
	MAP_EACH(struct pool, pool, &pools)
		MAP_EACH(struct block, block, &pool->blocks)
			VEC_PUSH(in_use, *block);
}
