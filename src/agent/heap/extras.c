/* jemalloc, tcmalloc and their kin have their own new and delete, which call no malloc. If the agent defined
 * those names, it would also capture them in libraries that are loaded apart and bring their own. So it
 * redirects the allocator's symbols instead, with whatever is bound to them already. */
#include <sys/mman.h>

#include "agent/heap/heap.h"

// clang-format off
#define EXTRAS(X)                                                                                         \
	X(NEW, _Znwm) X(NEW, _ZnwmRKSt9nothrow_t) X(NEW, _ZnwmSt11align_val_t)                            \
	X(NEW, _Znam) X(NEW, _ZnamRKSt9nothrow_t) X(NEW, _ZnamSt11align_val_t)                            \
	X(NEW, _ZnwmSt11align_val_tRKSt9nothrow_t) X(NEW, _ZnamSt11align_val_tRKSt9nothrow_t)             \
	X(DELETE, _ZdlPv) X(DELETE, _ZdlPvm) X(DELETE, _ZdlPvRKSt9nothrow_t)                              \
	X(DELETE, _ZdaPv) X(DELETE, _ZdaPvm) X(DELETE, _ZdaPvRKSt9nothrow_t)                              \
	X(DELETE, _ZdlPvSt11align_val_t) X(DELETE, _ZdlPvmSt11align_val_t)                                \
	X(DELETE, _ZdaPvSt11align_val_t) X(DELETE, _ZdaPvmSt11align_val_t)                                \
	X(DELETE, _ZdlPvSt11align_val_tRKSt9nothrow_t) X(DELETE, _ZdaPvSt11align_val_tRKSt9nothrow_t)     \
	X(NEW, mallocx) X(RESIZE, rallocx) X(DELETE, dallocx) X(DELETE, sdallocx)                         \
	X(DELETE, free_sized) X(DELETE, free_aligned_sized)
// clang-format on

/* None has more than three arguments, and all of them travel in registers. */
#define NEW(name)                                                                                         \
	static void *(*next_##name)(size_t, long, long);                                                  \
	static void *watch_##name(size_t size, long second, long third)                                   \
	{                                                                                                 \
		if (passes(size) || !choose(size))                                                        \
			return next_##name(size, second, third);                                          \
		uint64_t blocks = heap_thread.blocks;                                                     \
		return KEEPING_FRAME(tell_block(next_##name(size, second, third), size, blocks, CALLER)); \
	}
#define RESIZE(name)                                                                   \
	static resizer *next_##name;                                                   \
	static void *watch_##name(void *block, size_t size, long flags)                \
	{                                                                              \
		return KEEPING_FRAME(resize(next_##name, block, size, flags, CALLER)); \
	}
#define DELETE(name)                                                   \
	static void (*next_##name)(void *, long, long);                \
	static void watch_##name(void *block, long second, long third) \
	{                                                              \
		tell_end(block, HEAP_FREE);                            \
		next_##name(block, second, third);                     \
	}
#define DEFINE(kind, name) kind(name)
#define ROW(kind, name) { #name, watch_##name, &next_##name },

EXTRAS(DEFINE) // NOLINT(bugprone-reserved-identifier)

static const struct extra {
	const char *name;
	void *hook, *next;
} extras[] = { EXTRAS(ROW) };

/* The kernel stores the signal mask only where the program could store it too. */
static void store(uintptr_t *slot, uintptr_t value, int protection)
{
	bool writable = SYS(rt_sigprocmask, 0, NULL, slot, sizeof *slot) == 0;
	uintptr_t page = (uintptr_t)slot & -PAGE_BYTES;
	if (!writable && SYS(mprotect, page, PAGE_BYTES, protection | PROT_WRITE) < 0)
		return agent_note(OBSTACLE_NO_PATCHING, agent.program);
	*slot = value;
	if (!writable)
		SYS(mprotect, page, PAGE_BYTES, protection);
}

static void rebind(const struct link_map *map, int64_t table_tag, int64_t size_tag)
{
	const Elf64_Rela *table = dynamic_table(map->l_addr, map->l_ld, table_tag);
	const Elf64_Sym *symbols = dynamic_table(map->l_addr, map->l_ld, DT_SYMTAB);
	const char *names = dynamic_table(map->l_addr, map->l_ld, DT_STRTAB);
	for (size_t i = 0; table && i < dynamic_value(map->l_ld, size_tag) / sizeof *table; i++) {
		uintptr_t *slot = (uintptr_t *)(map->l_addr + table[i].r_offset);
		if (!ELF64_R_SYM(table[i].r_info) || (uintptr_t)slot % sizeof *slot)
			continue;
		const char *name = names + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
		for (const struct extra *extra = extras; extra < extras + COUNT_OF(extras); extra++)
			if (*slot && *slot == *(uintptr_t *)extra->next &&
			    memcmp(name, extra->name, strlen(extra->name) + 1) == 0)
				store(slot, (uintptr_t)extra->hook, PROT_READ);
	}
}

void extras_hook(const struct link_map *allocator)
{
	for (const struct extra *extra = extras; extra < extras + COUNT_OF(extras); extra++) {
		const Elf64_Sym *symbol = symbol_find(allocator->l_addr, allocator->l_ld, extra->name);
		if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		*(uintptr_t *)extra->next = allocator->l_addr + symbol->st_value;
		/* Older linkers put the symbols into one segment with the code. */
		store((uintptr_t *)&symbol->st_value, (uintptr_t)extra->hook - allocator->l_addr,
		      PROT_READ | PROT_EXEC);
	}
	for (const struct link_map *map = agent.loader->r_map; map; map = map->l_next) {
		rebind(map, DT_RELA, DT_RELASZ);
		rebind(map, DT_JMPREL, DT_PLTRELSZ);
	}
}
