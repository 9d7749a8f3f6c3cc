/* Finds where to probe a file's allocator. */
#pragma once

#include "probe/attach.h"
#include "sym/image.h"

struct heap_sites {
	/* To be attached in this order, so that no block is seen to begin whose end could be missed. */
	probe_site_list ends, returns, entries;
	bool has_malloc;
};

/* The sites point to `path`. Each cookie is an `enum heap_role`. */
struct heap_sites heap_sites_find(const struct image *image, const char *path);
void heap_sites_free(struct heap_sites *sites);
