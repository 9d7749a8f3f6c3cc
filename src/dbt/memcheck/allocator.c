/* malloc, new and their kin. */
#include <errno.h>

#include "abi/page.h"
#include "dbt/memcheck/internal.h"

void make_undefined(uint64_t start, uint64_t size, uint32_t origin)
{
	shadow_set(start, size, memcheck.config->undefined_values ? UNDEFINED : DEFINED);
	if (memcheck.config->track_origins && is_shadowed(start, size))
		origins_set(start, size, origin);
}

void block_begin(struct dbt_thread *thread, struct block *block, enum allocator_family family, bool zeroed)
{
	struct callers *callers = callers_of(thread);
	block->allocated = callers_number(callers);
	block->family = family;
	if (zeroed)
		shadow_set(block->start, block->size, DEFINED);
	else
		make_undefined(block->start, block->size, origin_make(ORIGIN_HEAP, callers));
	struct heap_usage *usage = &memcheck.outcome.heap;
	usage->allocated.blocks++;
	usage->allocated.bytes += block->size;
}

void block_end(struct dbt_thread *thread, struct block *block)
{
	block->freed = callers_number(callers_of(thread));
	shadow_set(block->start, block->size, FORBIDDEN);
	memcheck.outcome.heap.frees++;
}

static void report_free(struct dbt_thread *thread, const char *kind, const char *what, uint64_t address)
{
	struct finding *finding = finding_begin(thread, kind, "Free", NULL);
	if (!finding)
		return;
	finding->what = xstrdup(what);
	finding_note_address(finding, address);
	finding_show(finding);
}

void report_invalid_free(struct dbt_thread *thread, uint64_t address)
{
	memcheck.outcome.heap.frees++;
	report_free(thread, "InvalidFree", "Invalid free() / delete / delete[] / realloc()", address);
}

static uint64_t argument(struct dbt_thread *thread, enum reg reg)
{
	struct registers *registers = &state_of(thread)->registers;
	if (registers->general[reg]) {
		report_trouble(thread, &(struct trouble){ .kind = TROUBLE_CONDITION,
							  .origin = registers->origins[reg] });
		registers_set(registers, reg, 0);
	}
	return thread->regs[reg];
}

static uint64_t size_argument(struct dbt_thread *thread, const struct replacement *self, enum reg reg)
{
	int64_t size = (int64_t)argument(thread, reg);
	if (size >= 0)
		return size;
	SCOPED(memory_drop) char *detail = xasprintf("%s(size)", self->symbol);
	struct finding *finding = finding_begin(thread, "FishyValue", "FishyValue", detail);
	if (finding) {
		finding->what =
			xasprintf("Argument 'size' of function %s has a fishy (possibly negative) value: %ld",
				  self->symbol, size);
		finding_show(finding);
	}
	return size;
}

/* Without the shadow to tell old contents from new, they would hide leaks. */
static struct block *allocate(struct dbt_thread *thread, enum allocator_family family, uint64_t size,
			      uint64_t alignment, bool zeroed)
{
	struct block *block = slabs_allocate(size, alignment, zeroed || !memcheck.config->undefined_values);
	if (block) {
		block_begin(thread, block, family, zeroed);
		thread->regs[RAX] = block->start;
	}
	return block;
}

/* The real function fails as it should, with errno or an exception, when it is asked for too much. */
static bool fail(struct dbt_thread *thread, enum reg size)
{
	thread->regs[size] = PTRDIFF_MAX;
	return false;
}

static uint64_t power_of_two_from(uint64_t alignment)
{
	return alignment > 1 && alignment < DBT_WINDOW_END ? 2ULL << (63 - __builtin_clzll(alignment - 1))
							   : alignment;
}

bool replace_malloc(struct dbt_thread *thread, const struct replacement *self)
{
	return allocate(thread, self->family, size_argument(thread, self, RDI), 0, false) ||
	       fail(thread, RDI);
}

bool replace_aligned_new(struct dbt_thread *thread, const struct replacement *self)
{
	return allocate(thread, self->family, size_argument(thread, self, RDI),
			power_of_two_from(thread->regs[RSI]), false) ||
	       fail(thread, RDI);
}

bool replace_calloc(struct dbt_thread *thread, const struct replacement *self)
{
	uint64_t size;
	if (__builtin_mul_overflow(size_argument(thread, self, RDI), size_argument(thread, self, RSI), &size))
		return false;
	return allocate(thread, self->family, size, 0, true) || fail(thread, RDI);
}

bool replace_memalign(struct dbt_thread *thread, const struct replacement *self)
{
	return allocate(thread, self->family, size_argument(thread, self, RSI),
			power_of_two_from(argument(thread, RDI)), false) ||
	       fail(thread, RSI);
}

bool replace_valloc(struct dbt_thread *thread, const struct replacement *self)
{
	uint64_t size = size_argument(thread, self, RDI),
		 spare = *self->symbol == 'p' && size <= PTRDIFF_MAX ? -size % PAGE_BYTES : 0;
	return allocate(thread, self->family, size + spare, PAGE_BYTES, false) || fail(thread, RDI);
}

bool replace_posix_memalign(struct dbt_thread *thread, const struct replacement *self)
{
	uint64_t result = argument(thread, RDI), alignment = argument(thread, RSI);
	bool valid = alignment >= sizeof(void *) && !(alignment & (alignment - 1));
	const struct block *block =
		valid ? allocate(thread, self->family, size_argument(thread, self, RDX), alignment, false)
		      : NULL;
	if (block && dbt_write(result, &block->start, sizeof block->start))
		shadow_define(result, sizeof block->start);
	thread->regs[RAX] = block ? 0 : valid ? ENOMEM : EINVAL;
	return true;
}

/* NULL if the address is no block's. */
static struct block *block_to_free(struct dbt_thread *thread, enum allocator_family family, uint64_t address)
{
	struct block *block = slabs_find(address);
	if (!block)
		report_invalid_free(thread, address);
	else if (block->family != family && memcheck.config->mismatched_frees)
		report_free(thread, "MismatchedFree", "Mismatched free() / delete / delete []", address);
	return block;
}

static void release(struct dbt_thread *thread, struct block *block)
{
	block_end(thread, block);
	slabs_release(block);
}

bool replace_free(struct dbt_thread *thread, const struct replacement *self)
{
	uint64_t address = argument(thread, RDI);
	struct block *block = address ? block_to_free(thread, self->family, address) : NULL;
	if (block)
		release(thread, block);
	return true;
}

/* The block always moves, so that a stale pointer shows. */
bool replace_realloc(struct dbt_thread *thread, const struct replacement *self)
{
	uint64_t address = argument(thread, RDI), size = size_argument(thread, self, RSI);
	struct block *old = address ? block_to_free(thread, self->family, address) : NULL, *block = NULL;
	thread->regs[RAX] = 0;
	if (address && !old)
		return true;
	if ((size || !old) && !(block = allocate(thread, self->family, size, 0, false))) {
		thread->regs[RDI] = 0;
		return fail(thread, RSI);
	}
	if (old && block) {
		dbt_write(block->start, (const void *)address, MIN(size, old->size));
		shadow_copy(block->start, address, MIN(size, old->size), memcheck.config->track_origins);
	}
	if (old)
		release(thread, old);
	return true;
}

bool replace_usable_size(struct dbt_thread *thread, const struct replacement *self)
{
	(void)self;
	const struct block *block = slabs_find(argument(thread, RDI));
	thread->regs[RAX] = block ? block->size : 0;
	return true;
}
