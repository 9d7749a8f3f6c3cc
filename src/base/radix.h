/* A stable sort by an unsigned member, several times faster than qsort on large tables. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/alloc.h"

#define VEC_SORT_BY(vec, member)                                             \
	radix_sort((char *)(vec)->items, (vec)->count, sizeof *(vec)->items, \
		   offsetof(typeof(*(vec)->items), member), sizeof((vec)->items->member))

/* Inlined, so that the sizes are constants. The key is little-endian. */
static inline __attribute__((always_inline)) void radix_sort(char *items, size_t count, size_t size,
							     size_t key_at, size_t key_size)
{
	uint64_t previous = 0, differing = 0;
	size_t descents = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t key = 0;
		memcpy(&key, items + i * size + key_at, key_size);
		differing |= i ? key ^ previous : 0;
		descents += key < previous;
		previous = key;
	}
	if (!descents)
		return;

	SCOPED(memory_drop) char *spare = xreallocarray(NULL, count, size);
	char *from = items, *to = spare;
	for (size_t digit = key_at; differing; differing >>= 8, digit++) {
		if (!(uint8_t)differing)
			continue;
		size_t next[UINT8_MAX + 2] = { 0 };
		for (size_t i = 0; i < count; i++)
			next[(uint8_t)from[i * size + digit] + 1]++;
		for (size_t i = 1; i < COUNT_OF(next); i++)
			next[i] += next[i - 1];
		for (size_t i = 0; i < count; i++)
			memcpy(to + next[(uint8_t)from[i * size + digit]]++ * size, from + i * size, size);
		char *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * size);
}
