/* What a walk must know of the process's memory: where code is, with its rules, and what can be read. */
#include <errno.h>

#include "agent/heap/heap.h"

enum {
	REGIONS_MAX = 2048,
	STACK_GAP_MAX = 1 << 20, /* Anything further away is taken for another stack. */
};

uint64_t code_epoch = 1;

/* The oldest gives way to the newest. */
static struct known_region {
	struct heap_region region;
	uint64_t epoch; /* Written last. */
} regions[REGIONS_MAX];
static uint64_t region_count;

static const struct heap_region *ask_region(struct seat *seat, uintptr_t address, uint64_t epoch)
{
	memcpy(seat->mail, &address, sizeof address);
	if (agent_ask(seat, sizeof address) != sizeof(struct heap_region))
		return NULL;
	struct known_region *known =
		&regions[__atomic_fetch_add(&region_count, 1, __ATOMIC_RELAXED) % REGIONS_MAX];
	__atomic_store_n(&known->epoch, 0, __ATOMIC_SEQ_CST);
	known->region = *(const struct heap_region *)seat->mail;
	__atomic_store_n(&known->epoch, epoch, __ATOMIC_RELEASE);
	return &known->region;
}

const struct heap_region *region_of(struct seat *seat, uintptr_t address)
{
	uint64_t epoch = code_epoch, count = region_count;
	for (uint64_t age = 1; age <= MIN(count, REGIONS_MAX); age++) {
		const struct known_region *known = &regions[(count - age) % REGIONS_MAX];
		if (__atomic_load_n(&known->epoch, __ATOMIC_ACQUIRE) == epoch &&
		    address >= known->region.start && address < known->region.end)
			return &known->region;
	}
	return ask_region(seat, address, epoch);
}

struct unwind_rule region_rule(const struct heap_region *region, uintptr_t address)
{
	if (!region->rows)
		return (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
	const uint32_t *starts = (const uint32_t *)(settings()->tables + region->starts_at);
	const struct unwind_rule *rules = (const struct unwind_rule *)(settings()->tables + region->rules_at);
	return rules[unwind_row(starts, region->rows,
				(uint32_t)(region->first_frame + address - region->start))];
}

/* The kernel reads the new mask before it refuses the request. Every sandbox allows this call. */
static bool page_is_readable(uintptr_t page)
{
	return page && SYS(rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -EINVAL;
}

__attribute__((noinline)) bool make_readable(uintptr_t address)
{
	uintptr_t page = address & -PAGE_BYTES, start = heap_thread.readable_start,
		  end = heap_thread.readable_end;
	if (address % sizeof address || !page_is_readable(page))
		return false;
	if (page >= end && page - end < STACK_GAP_MAX)
		while (end <= page && (end == page || page_is_readable(end)))
			end += PAGE_BYTES;
	else if (page < start && start - page < STACK_GAP_MAX)
		while (start > page && (start - PAGE_BYTES == page || page_is_readable(start - PAGE_BYTES)))
			start -= PAGE_BYTES;
	bool joined = page >= start && page < end;
	heap_thread.readable_start = joined ? start : page;
	heap_thread.readable_end = joined ? end : page + PAGE_BYTES;
	return true;
}
