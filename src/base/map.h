/* A hash map from fixed-size keys to fixed-size values, kept in the order of insertion.
 * Keys are compared as bytes, so they must have no padding. Inserting or removing moves the values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	uint32_t key_size, value_size;
	uint32_t count, capacity;
	char *entries;
	uint32_t *slots; /* Entry number plus one; twice `capacity` of them. */
};

#define MAP_OF(key_type, value_type) \
	((struct map){ .key_size = sizeof(key_type), .value_size = sizeof(value_type) })

/* `value` points at each value in turn. */
#define MAP_EACH(type, value, map) \
	for (typeof(type) *value = map_next(map, NULL); (value); (value) = map_next(map, value))

uint64_t hash_bytes(const void *data, size_t size);

/* The value, or NULL. */
void *map_find(const struct map *map, const void *key);
/* The value, zeroed if the key is new. `fresh` may be NULL. */
void *map_put(struct map *map, const void *key, bool *fresh) __attribute__((returns_nonnull));
/* The last entry takes the place of the removed one. */
void map_remove(struct map *map, const void *key);
void *map_next(const struct map *map, const void *value);
const void *map_key_of(const struct map *map, const void *value);
/* Leaves an empty map that can be used again. */
void map_free(struct map *map);
