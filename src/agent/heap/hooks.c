/* The functions that the loader finds in the agent before it finds them in libc or another allocator.
 * reallocarray, strdup and C++'s usual new and delete come here by themselves. */
#undef _FILE_OFFSET_BITS /* It would rename mmap. */
#include <malloc.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "agent/heap/heap.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-redundant-declaration): names of libc and the linker
extern struct r_debug _r_debug __attribute__((weak));
extern Elf64_Dyn _DYNAMIC[] HIDDEN;
// NOLINTEND(bugprone-reserved-identifier,readability-redundant-declaration)

static void free_early(void *block);

/* The definitions that the program would use without the agent. */
static struct {
	void *(*malloc)(size_t), *(*valloc)(size_t), *(*pvalloc)(size_t);
	void *(*calloc)(size_t, size_t), *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t);
	int (*posix_memalign)(void **, size_t, size_t);
	resizer *realloc;
	void (*free)(void *);
	void *(*mmap)(void *, size_t, int, int, int, off_t), *(*mremap)(void *, size_t, size_t, int, ...);
	int (*munmap)(void *, size_t), (*dlclose)(void *);
} next = { .free = free_early };

static const struct link_map *allocator;
static bool allocator_is_libc;

static const struct link_map *find_next(const char *name, void *into)
{
	const struct link_map *map = (agent.loader ?: &_r_debug)->r_map;
	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	while (map && (map = map->l_next)) {
		const Elf64_Sym *symbol = symbol_find(map->l_addr, map->l_ld, name);
		if (!symbol)
			continue;
		void *function = (void *)(map->l_addr + symbol->st_value);
		*(void **)into = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
					 ? ((void *(*)(void))function)()
					 : function;
		break;
	}
	return map;
}

#define FIND_NEXT(name) find_next(#name, &next.name)

/* The loader may allocate before the agent has started. */
static inline void find_allocator(void)
{
	if (LIKELY(allocator))
		return;
	FIND_NEXT(valloc), FIND_NEXT(pvalloc), FIND_NEXT(calloc), FIND_NEXT(memalign);
	FIND_NEXT(aligned_alloc), FIND_NEXT(posix_memalign), FIND_NEXT(realloc), FIND_NEXT(free);
	FIND_NEXT(mmap), FIND_NEXT(mremap), FIND_NEXT(munmap);
	allocator = FIND_NEXT(malloc);
	allocator_is_libc = symbol_find(allocator->l_addr, allocator->l_ld, "__libc_start_main");
}

void agent_main(void)
{
	find_allocator();
	choice_start();
	if (!allocator_is_libc)
		extras_hook(allocator);
	struct seat *seat = seat_take();
	if (!seat)
		return;
	region_of(seat, 0);
	seat_leave(seat);
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define ALLOCATOR(name, parameters, arguments, bytes)                                         \
	WATCHER void *watch_##name parameters                                                 \
	{                                                                                     \
		find_allocator();                                                             \
		if (!choose(bytes))                                                           \
			return next.name arguments;                                           \
		uint64_t blocks = heap_thread.blocks;                                         \
		return KEEPING_FRAME(tell_block(next.name arguments, bytes, blocks, CALLER)); \
	}                                                                                     \
	EXPORTED void *name parameters                                                        \
	{                                                                                     \
		return passes(bytes) ? next.name arguments : watch_##name arguments;          \
	}

ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
	find_allocator();
	uint64_t blocks = heap_thread.blocks;
	bool chosen = !passes(size) && choose(size);
	int failure = next.posix_memalign(block, alignment, size);
	if (chosen && !failure)
		tell_block(*block, size, blocks, CALLER);
	return failure;
}

void *resize(resizer *real, void *block, size_t size, long flags, const struct caller *caller)
{
	bool told = tell_end(block, HEAP_MOVE), chosen = !passes(size) && choose(size);
	uint64_t blocks = heap_thread.blocks;
	void *moved = real(block, size, flags);
	if (!moved && size && told)
		tell_kept(block);
	return chosen ? tell_block(moved, size, blocks, caller) : moved;
}

EXPORTED void *realloc(void *block, size_t size)
{
	find_allocator();
	return KEEPING_FRAME(resize(next.realloc, block, size, 0, CALLER));
}

static void free_early(void *block)
{
	find_allocator();
	next.free(block);
}

WATCHER void watch_free(void *block)
{
	tell_end(block, HEAP_FREE);
	next.free(block);
}

EXPORTED void free(void *block)
{
	if (LIKELY(!marks[mark_of(block)]))
		next.free(block);
	else
		watch_free(block);
}

/* What an allocator maps is counted as it hands it out. libc's own mappings never come here. */
static bool is_allocator(const struct caller *caller)
{
	return !allocator_is_libc && caller->return_address >= allocator->l_addr &&
	       caller->return_address < (uintptr_t)allocator->l_ld;
}

EXPORTED void *mmap(void *wanted, size_t size, int protection, int flags, int fd, off_t offset)
{
	find_allocator();
	void *start = next.mmap(wanted, size, protection, flags, fd, offset);
	if (start != MAP_FAILED && !is_allocator(CALLER))
		tell_range(start, size, CALLER);
	return KEEPING_FRAME(start);
}

EXPORTED void *mmap64(void *, size_t, int, int, int, off_t) __attribute__((alias("mmap")));

EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	va_list rest;
	va_start(rest, flags);
	void *wanted = va_arg(rest, void *);
	va_end(rest);
	find_allocator();
	void *start = next.mremap(old, old_size, size, flags, wanted);
	if (start == MAP_FAILED || is_allocator(CALLER))
		return start;
	if (!(flags & MREMAP_DONTUNMAP))
		tell_range(old, old_size, NULL);
	tell_range(start, size, CALLER);
	return KEEPING_FRAME(start);
}

EXPORTED int munmap(void *start, size_t size)
{
	find_allocator();
	if ((uintptr_t)start % PAGE_BYTES == 0)
		tell_range(start, size, NULL);
	heap_thread.readable_end = heap_thread.readable_start; /* It may have been a coroutine's stack. */
	return next.munmap(start, size);
}

/* Before glibc 2.34 it is in a library that may come late. */
EXPORTED int dlclose(void *library)
{
	if (!next.dlclose)
		FIND_NEXT(dlclose);
	__asm__ volatile("" : : "r"(CALLER)); /* Destructors may allocate. */
	int result = next.dlclose(library);
	__atomic_add_fetch(&code_epoch, 1, __ATOMIC_RELAXED);
	return result;
}
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
