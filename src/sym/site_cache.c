#include "sym/site_cache.h"

#include <string.h>

enum {
	MEMORY_MAX = 8 << 20,
	MAP_ENTRY_BYTES = 64
};

struct answer {
	const struct site_name *names;
	uint64_t symbol_offset;
	uint32_t count;
	bool unoptimised;
};

bool site_cache_get(const struct site_cache *cache, struct site site, struct site_names *out)
{
	const struct answer *answer = map_find(&cache->answers, &site);
	if (!answer)
		return false;
	memcpy(out->names, answer->names, answer->count * sizeof *out->names);
	out->count = answer->count;
	out->symbol_offset = answer->symbol_offset;
	out->unoptimised = answer->unoptimised;
	return true;
}

static const char *keep_text(struct site_cache *cache, const char *text)
{
	size_t count = cache->texts.strings.count;
	const char *kept = strpool_intern(&cache->texts, text);
	if (cache->texts.strings.count > count)
		cache->memory += strlen(kept) + MAP_ENTRY_BYTES;
	return kept;
}

void site_cache_put(struct site_cache *cache, struct site site, struct site_names *names)
{
	if (cache->memory > MEMORY_MAX)
		site_cache_free(cache);
	if (!cache->answers.key_size)
		cache->answers = MAP_OF(struct site, struct answer);
	for (struct site_name *name = names->names; name < names->names + names->count; name++) {
		name->function = keep_text(cache, name->function);
		name->file = keep_text(cache, name->file);
	}
	size_t size = names->count * sizeof *names->names;
	*(struct answer *)map_put(&cache->answers, &site, NULL) =
		(struct answer){ arena_copy(&cache->arena, names->names, size), names->symbol_offset,
				 names->count, names->unoptimised };
	cache->memory += size + MAP_ENTRY_BYTES;
}

void site_cache_free(struct site_cache *cache)
{
	map_free(&cache->answers);
	strpool_free(&cache->texts);
	arena_free(&cache->arena);
	*cache = (struct site_cache){ 0 };
}
