#include "base/strpool.h"

#include <string.h>

uint32_t strpool_number(struct strpool *pool, const char *text, size_t length)
{
	if (!pool->by_hash.key_size)
		pool->by_hash = MAP_OF(uint64_t, uint32_t);
	length = strnlen(text, length);
	/* Texts with equal hashes take the following keys. */
	for (uint64_t key = hash_bytes(text, length);; key++) {
		bool fresh;
		uint32_t *number = map_put(&pool->by_hash, &key, &fresh);
		if (fresh) {
			*number = pool->strings.count;
			VEC_PUSH(&pool->strings, arena_strndup(&pool->arena, text, length));
		}
		const char *known = pool->strings.items[*number];
		if (strncmp(known, text, length) == 0 && !known[length])
			return *number;
	}
}

const char *strpool_intern(struct strpool *pool, const char *text)
{
	if (!text)
		return NULL;
	uint32_t number = strpool_number(pool, text, strlen(text));
	return pool->strings.items[number];
}

void strpool_free(struct strpool *pool)
{
	VEC_FREE(&pool->strings);
	map_free(&pool->by_hash);
	arena_free(&pool->arena);
}
