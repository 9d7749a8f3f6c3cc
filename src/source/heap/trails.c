#include "source/heap/trails.h"

#include <string.h>

enum {
	WHOLE_ROOT,
	CUT_ROOT,
	FIRST_LEVEL
};

void trails_init(struct trails *trails)
{
	*trails = (struct trails){ .numbers = MAP_OF(struct trail_level, uint32_t) };
}

void trails_free(struct trails *trails)
{
	map_free(&trails->numbers);
	VEC_FREE(&trails->levels);
	VEC_FREE(&trails->recent);
	VEC_FREE(&trails->sites);
}

static uint32_t number_of(struct trails *trails, const struct trail_level *level)
{
	uint32_t *number = map_put(&trails->numbers, level, NULL);
	if (!*number) {
		*number = FIRST_LEVEL + trails->levels.count;
		VEC_PUSH(&trails->levels, *level);
	}
	return *number;
}

uint32_t trails_keep(struct trails *trails, const struct trail *trail)
{
	uint32_t number = trail->cut ? CUT_ROOT : WHOLE_ROOT;
	VEC_RESERVE(&trails->recent, trail->count);
	for (size_t depth = 0; depth < trail->count; depth++) {
		struct trail_level level = { trail->sites[trail->count - 1 - depth], number };
		uint32_t *recent = &trails->recent.items[depth];
		if (depth >= trails->recent.count ||
		    memcmp(&trails->levels.items[*recent - FIRST_LEVEL], &level, sizeof level) != 0)
			*recent = number_of(trails, &level);
		number = *recent;
	}
	trails->recent.count = trail->count;
	return number;
}

struct trail trails_get(struct trails *trails, uint32_t number)
{
	trails->sites.count = 0;
	for (; number >= FIRST_LEVEL; number = trails->levels.items[number - FIRST_LEVEL].caller)
		VEC_PUSH(&trails->sites, trails->levels.items[number - FIRST_LEVEL].site);
	return (struct trail){ trails->sites.items, trails->sites.count, number == CUT_ROOT };
}
