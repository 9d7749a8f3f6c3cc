#include "base/map.h"

#include <string.h>

#include "base/alloc.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *data, size_t size)
{
	const unsigned char *at = data;
	uint64_t hash = 0x243f6a8885a308d3U + size, word;
	for (; size >= sizeof word; at += sizeof word, size -= sizeof word) {
		memcpy(&word, at, sizeof word);
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return mix(hash, word);
}

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static size_t stride(const struct map *map)
{
	return padded(map->key_size) + padded(map->value_size);
}

static char *entry_at(const struct map *map, uint32_t index)
{
	return map->entries + index * stride(map);
}

static uint32_t slot_mask(const struct map *map)
{
	return map->capacity * 2 - 1;
}

static uint32_t home_slot(const struct map *map, const void *key)
{
	return hash_bytes(key, map->key_size) & slot_mask(map);
}

/* Keys are a few words long, for which a call of memcmp costs more than the comparing. */
static bool same_key(const char *a, const char *b, size_t size)
{
	for (; size >= sizeof(uint64_t);
	     a += sizeof(uint64_t), b += sizeof(uint64_t), size -= sizeof(uint64_t))
		if (memcmp(a, b, sizeof(uint64_t)) != 0)
			return false;
	return size == sizeof(uint32_t) ? memcmp(a, b, sizeof(uint32_t)) == 0
					: !size || memcmp(a, b, size) == 0;
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *probe(const struct map *map, const void *key)
{
	for (uint32_t at = home_slot(map, key);; at = (at + 1) & slot_mask(map)) {
		uint32_t *slot = &map->slots[at];
		if (!*slot || same_key(entry_at(map, *slot - 1), key, map->key_size))
			return slot;
	}
}

static void grow(struct map *map)
{
	map->capacity = map->capacity ? map->capacity * 2 : 4;
	map->entries = xreallocarray(map->entries, map->capacity, stride(map));
	free(map->slots);
	map->slots = xcalloc((size_t)map->capacity * 2, sizeof *map->slots);
	for (uint32_t i = 0; i < map->count; i++)
		*probe(map, entry_at(map, i)) = i + 1;
}

void *map_find(const struct map *map, const void *key)
{
	uint32_t slot = map->count ? *probe(map, key) : 0;
	return slot ? entry_at(map, slot - 1) + padded(map->key_size) : NULL;
}

void *map_put(struct map *map, const void *key, bool *fresh)
{
	void *value = map_find(map, key);
	if (fresh)
		*fresh = !value;
	if (value)
		return value;
	if (map->count == map->capacity)
		grow(map);
	char *entry = entry_at(map, map->count);
	memset(entry, 0, stride(map));
	memcpy(entry, key, map->key_size);
	*probe(map, key) = ++map->count;
	return entry + padded(map->key_size);
}

/* Empties a slot and moves up those that had to probe past it. */
static void close_gap(struct map *map, uint32_t gap)
{
	uint32_t mask = slot_mask(map);
	for (uint32_t at = (gap + 1) & mask; map->slots[at]; at = (at + 1) & mask) {
		uint32_t home = home_slot(map, entry_at(map, map->slots[at] - 1));
		if (((at - home) & mask) >= ((at - gap) & mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap] = 0;
}

void map_remove(struct map *map, const void *key)
{
	uint32_t *slot = map->count ? probe(map, key) : NULL;
	if (!slot || !*slot)
		return;
	uint32_t index = *slot - 1;
	close_gap(map, slot - map->slots);
	if (index == --map->count)
		return;
	*probe(map, entry_at(map, map->count)) = index + 1;
	memcpy(entry_at(map, index), entry_at(map, map->count), stride(map));
}

void *map_next(const struct map *map, const void *value)
{
	if (!map->count)
		return NULL;
	size_t offset = value ? (const char *)value - map->entries + stride(map) : padded(map->key_size);
	return offset < map->count * stride(map) ? map->entries + offset : NULL;
}

const void *map_key_of(const struct map *map, const void *value)
{
	return (const char *)value - padded(map->key_size);
}

void map_free(struct map *map)
{
	free(map->entries);
	free(map->slots);
	*map = (struct map){ .key_size = map->key_size, .value_size = map->value_size };
}
