/* A growable array. All zeros is the empty one. Growing moves the items. */
#pragma once

#include "base/alloc.h"

#define VEC(type)                       \
	struct {                        \
		typeof(type) *items;    \
		size_t count, capacity; \
	}

#define VEC_RESERVE(vec, wanted)                                                                             \
	do {                                                                                                 \
		size_t wanted_ = (wanted);                                                                   \
		if (wanted_ > (vec)->capacity) {                                                             \
			(vec)->capacity = MAX(wanted_, (vec)->capacity * 2 + 4);                             \
			(vec)->items =                                                                       \
				xreallocarray((vec)->items, (vec)->capacity, sizeof(typeof(*(vec)->items))); \
		}                                                                                            \
	} while (0)

#define VEC_PUSH(vec, ...)                                 \
	do {                                               \
		typeof(*(vec)->items) item_ = __VA_ARGS__; \
		VEC_RESERVE(vec, (vec)->count + 1);        \
		(vec)->items[(vec)->count++] = item_;      \
	} while (0)

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

/* `item` points at each element in turn. */
#define VEC_EACH(item, vec) \
	for (__auto_type item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define VEC_SORT(vec, compare)                                                                     \
	do {                                                                                       \
		if ((vec)->count > 1)                                                              \
			qsort((vec)->items, (vec)->count, sizeof(typeof(*(vec)->items)), compare); \
	} while (0)

#define VEC_FREE(vec)                               \
	do {                                        \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)

/* For SCOPED: the items are a vector's first member. */
#define vec_drop memory_drop
