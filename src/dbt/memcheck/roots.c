/* Where the search for leaks starts: the registers, and all writable memory but blocks and dead stack. */
#include <fcntl.h>
#include <sys/mman.h>

#include "abi/page.h"
#include "dbt/memcheck/internal.h"

enum {
	SPARSE_FROM = 1 << 20,
	PAGES_AT_ONCE = 512,
};

struct thread_stack {
	uint64_t start, end;
	const struct dbt_thread *thread; /* NULL once it has ended. */
};

static VEC(struct thread_stack) stacks;

void stacks_forget(uint64_t start, uint64_t end)
{
	for (size_t i = stacks.count; i--;)
		if (stacks.items[i].start < end && stacks.items[i].end > start)
			stacks.items[i] = stacks.items[--stacks.count];
}

/* A thread's stack reaches down to its guard page. One that has none may lie among other data. */
void stacks_note_start(struct dbt_thread *thread)
{
	uint64_t top = thread->regs[RSP];
	const struct dbt_region *region = dbt_region_from(top);
	if (!region || region->start > top || stack_owner(top))
		return;
	const struct dbt_region *below = dbt_region_from(region->start - 1);
	if (!region->stack && (below == region || below->protection || !region->anonymous))
		return;
	stacks_forget(region->start, top);
	VEC_PUSH(&stacks, (struct thread_stack){ region->start, top, thread });
}

void stacks_note_end(const struct dbt_thread *thread)
{
	VEC_EACH(stack, &stacks)
		if (stack->thread == thread)
			stack->thread = NULL;
}

/* Where the part that is in use starts. A thread that is on another stack may come back to any. */
static uint64_t live_start(const struct thread_stack *stack)
{
	if (!stack->thread)
		return stack->end;
	uint64_t top = stack->thread->regs[RSP];
	return top - stack->start <= stack->end - stack->start ? top : stack->start;
}

unsigned stack_owner(uint64_t address)
{
	VEC_EACH(stack, &stacks)
		if (stack->thread && address > stack->start && address <= stack->end &&
		    (stack->end - address < (uint64_t)SPARSE_FROM * 64 || address >= live_start(stack)))
			return stack->thread->number;
	return 0;
}

static void visit_pages(uint64_t start, uint64_t end, word_visitor *visit)
{
	uint64_t words[PAGE_BYTES / sizeof(uint64_t)];
	for (uint64_t size; start < end; start += size) {
		size = MIN(end - start, PAGE_BYTES - start % PAGE_BYTES);
		if (!dbt_read(words, start, size))
			continue;
		for (size_t i = 0; i < size / sizeof *words; i++)
			if (words[i] && !*(const loose_word *)shadow_of(start + i * sizeof *words))
				visit(words[i]);
	}
}

/* A page that is neither in memory nor in swap has never been written. */
static void visit_sparse(uint64_t start, uint64_t end, word_visitor *visit)
{
	SCOPED(fd_drop) int map = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uint64_t entries[PAGES_AT_ONCE];
	while (start < end) {
		ssize_t size =
			pread(map, entries, sizeof entries, (off_t)(start / PAGE_BYTES * sizeof *entries));
		if (size < (ssize_t)sizeof *entries)
			return visit_pages(start, end, visit);
		for (size_t i = 0; i < size / sizeof *entries && start < end;
		     i++, start += PAGE_BYTES - start % PAGE_BYTES)
			if (entries[i] >> 62)
				visit_pages(start, MIN(end, start + PAGE_BYTES - start % PAGE_BYTES), visit);
	}
}

void words_visit(uint64_t start, uint64_t size, word_visitor *visit)
{
	uint64_t end = start + size;
	start += -start % sizeof(uint64_t);
	if (is_shadowed(start, size))
		(size < SPARSE_FROM ? visit_pages : visit_sparse)(start, end, visit);
}

/* The heap's gaps and free blocks are forbidden, and so are not visited either. */
static void visit_between_blocks(uint64_t start, uint64_t end, const block_list *blocks, size_t *next,
				 word_visitor *visit)
{
	for (; *next < blocks->count && blocks->items[*next].start < end; ++*next) {
		const struct block *block = &blocks->items[*next];
		if (block->start > start)
			words_visit(start, block->start - start, visit);
		start = MAX(start, block->start + block->size);
	}
	if (start < end)
		words_visit(start, end - start, visit);
}

void roots_visit(const block_list *blocks, word_visitor *visit)
{
	size_t next = 0;
	DBT_EACH_THREAD(thread)
	for (enum reg reg = RAX; reg < REG_COUNT; reg++)
		if (!state_of(thread)->registers.general[reg])
			visit(thread->regs[reg]);
	for (const struct dbt_region *region = dbt_region_from(0); region;
	     region = dbt_region_from(region->end)) {
		/* The loader makes some of what it has written read-only, and so may a program. */
		if (region->reserved || !(region->protection & PROT_READ) || !region->generated)
			continue;
		uint64_t start = region->start;
		VEC_EACH(stack, &stacks)
			if (stack->start == start)
				start = live_start(stack);
		visit_between_blocks(start, region->end, blocks, &next, visit);
	}
}
