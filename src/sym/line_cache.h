/* The lines that earlier runs have looked up in a separate debug file. Expanding and indexing the C library's
 * takes longer than a short program does, and what is asked of it changes little from run to run. */
#pragma once

#include "base/buffer.h"
#include "base/strpool.h"
#include "rec/site.h"

struct line_cache {
	char *name;
	struct buffer sorted;
	struct map added; /* Since the file was read or stored. */
	struct strpool files;
};

void line_cache_open(struct line_cache *cache, const char *build_id);
bool line_cache_get(const struct line_cache *cache, uint64_t address, struct site_name *out);
void line_cache_put(struct line_cache *cache, uint64_t address, struct site_name name);
/* For a cache to which something was added. */
void line_cache_store(struct line_cache *cache);
void line_cache_free(struct line_cache *cache);
