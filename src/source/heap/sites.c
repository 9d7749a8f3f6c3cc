#include "source/heap/sites.h"

#include <string.h>

#include "abi/heap.h"

/* None of them throws, which a return probe would turn into an abort. That leaves out new. */
static const struct {
	const char *name;
	enum heap_role role;
} functions[] = {
	{ "malloc", ROLE_MALLOC },     { "valloc", ROLE_MALLOC },
	{ "pvalloc", ROLE_MALLOC },    { "mallocx", ROLE_MALLOC },
	{ "calloc", ROLE_CALLOC },     { "posix_memalign", ROLE_POSIX_MEMALIGN },
	{ "memalign", ROLE_MEMALIGN }, { "aligned_alloc", ROLE_MEMALIGN },
	{ "realloc", ROLE_REALLOC },   { "rallocx", ROLE_REALLOC },
	{ "free", ROLE_FREE },         { "dallocx", ROLE_FREE },
	{ "sdallocx", ROLE_FREE },     { "mmap", ROLE_MMAP },
	{ "mremap", ROLE_MREMAP },     { "munmap", ROLE_MUNMAP },
};

/* A function may have several of the names. */
static bool is_listed(const probe_site_list *list, struct file_off start)
{
	VEC_EACH(site, list)
		if (site->offset == start.value)
			return true;
	return false;
}

struct heap_sites heap_sites_find(const struct image *image, const char *path)
{
	struct heap_sites sites = { 0 };
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		struct image_symbol symbol;
		struct file_off start;
		probe_site_list *list = functions[i].role >= ROLE_FREE ? &sites.ends : &sites.entries;
		if (!image_find_symbol(image, functions[i].name, &symbol) ||
		    !image_file_off(image, symbol.address, &start) || is_listed(list, start))
			continue;
		sites.has_malloc |= strcmp(functions[i].name, "malloc") == 0;
		VEC_PUSH(list, { .path = path, .offset = start.value, .cookie = functions[i].role });
		if (list == &sites.entries)
			VEC_PUSH(&sites.returns, { .path = path, .offset = start.value, .at_return = true });
	}
	return sites;
}

void heap_sites_free(struct heap_sites *sites)
{
	VEC_FREE(&sites->ends);
	VEC_FREE(&sites->returns);
	VEC_FREE(&sites->entries);
}
