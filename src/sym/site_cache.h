/* Recent answers: every chunk of a recording asks again for the sites that it shares with the last. */
#pragma once

#include "base/strpool.h"
#include "rec/site.h"

/* All zeros is the empty cache. It starts afresh when it is full. */
struct site_cache {
	struct map answers;
	struct strpool texts;
	struct arena arena;
	size_t memory;
};

/* The strings last until the next site_cache_put. */
bool site_cache_get(const struct site_cache *cache, struct site site, struct site_names *out);
/* Points `names` at the cache's own copies of its strings. */
void site_cache_put(struct site_cache *cache, struct site site, struct site_names *names);
void site_cache_free(struct site_cache *cache);
