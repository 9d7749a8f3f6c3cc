#include "dbt/core/regions.h"

#include <sys/mman.h>

#include "base/bisect.h"
#include "dbt/core/cache.h"

static VEC(struct dbt_region) regions; /* In order. */

static size_t index_from(uint64_t address)
{
	return BISECT(i, regions.count, regions.items[i].end <= address);
}

const struct dbt_region *dbt_region_from(uint64_t address)
{
	size_t index = index_from(address);
	return index < regions.count ? &regions.items[index] : NULL;
}

const struct dbt_region *region_at(uint64_t address)
{
	const struct dbt_region *region = dbt_region_from(address);
	return region && region->start <= address && !region->reserved ? region : NULL;
}

bool range_is_free(uint64_t start, uint64_t end)
{
	const struct dbt_region *region = dbt_region_from(start);
	return !region || region->start >= end;
}

bool range_covers(uint64_t start, uint64_t end)
{
	for (const struct dbt_region *region; start < end; start = region->end)
		if (!(region = region_at(start)))
			return false;
	return true;
}

uint64_t range_find(uint64_t size, uint64_t below)
{
	uint64_t lowest = below == LOW_END    ? LOW_START
			  : below == NEAR_END ? NEAR_START
					      : FAR_START,
		 top = below;
	for (size_t i = MIN(index_from(below) + 1, regions.count); i--;) {
		const struct dbt_region *region = &regions.items[i];
		if (region->end <= top && top - region->end >= size)
			break;
		top = MIN(top, region->start);
	}
	return top >= lowest && top - lowest >= size ? top - size : 0;
}

static void splice(size_t index, size_t removed, const struct dbt_region *added)
{
	size_t count = added != NULL;
	VEC_RESERVE(&regions, regions.count + 1);
	memmove(regions.items + index + count, regions.items + index + removed,
		(regions.count - index - removed) * sizeof *added);
	if (added)
		regions.items[index] = *added;
	regions.count += count - removed;
}

/* Returns the index of the first region from the address on. */
static size_t split_at(uint64_t address)
{
	size_t index = index_from(address);
	if (index == regions.count || regions.items[index].start >= address)
		return index;
	struct dbt_region upper = regions.items[index];
	upper.offset += address - upper.start;
	regions.items[index].end = upper.start = address;
	splice(index + 1, 0, &upper);
	return index + 1;
}

static void join_at(size_t index)
{
	if (!index || index >= regions.count)
		return;
	struct dbt_region *lower = &regions.items[index - 1], *upper = lower + 1;
	if (lower->end == upper->start && lower->anonymous && upper->anonymous &&
	    lower->protection == upper->protection && lower->shared == upper->shared &&
	    lower->stack == upper->stack) {
		lower->end = upper->end;
		splice(index, 1, NULL);
	}
}

void *range_reserve(uint64_t size, uint64_t below, int protection)
{
	uint64_t start = range_find(size, below);
	if (!start ||
	    mmap((void *)start, size, protection,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		return NULL;
	madvise((void *)start, size, MADV_NOHUGEPAGE);
	splice(index_from(start), 0,
	       &(struct dbt_region){ .start = start, .end = start + size, .reserved = true });
	return (void *)start;
}

static void drop_code(size_t first, size_t after, bool keep_checked)
{
	for (const struct dbt_region *region = regions.items + first; region < regions.items + after;
	     region++)
		if (region->protection & PROT_EXEC)
			cache_invalidate(region->start, region->end, keep_checked);
}

void range_remove(uint64_t start, uint64_t end)
{
	if (range_is_free(start, end))
		return;
	size_t first = split_at(start), after = split_at(end);
	drop_code(first, after, false);
	splice(first, after - first, NULL);
	TELL_TOOL(unmapped, start, end);
}

void range_add(struct dbt_region region)
{
	range_remove(region.start, region.end);
	region.generated |= region.anonymous || region.shared || (region.protection & PROT_WRITE);
	size_t index = index_from(region.start);
	splice(index, 0, &region);
	join_at(index + 1);
	join_at(index);
	TELL_TOOL(mapped, &region);
}

void range_protect(uint64_t start, uint64_t end, int protection)
{
	size_t first = split_at(start), after = split_at(end);
	drop_code(first, after, true);
	for (size_t i = first; i < after; i++) {
		regions.items[i].protection = protection;
		regions.items[i].generated |= protection & PROT_WRITE;
	}
	for (size_t i = after + 1; i-- > first;)
		join_at(i);
	TELL_TOOL(reprotected, start, end, protection);
}
