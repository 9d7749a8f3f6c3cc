/* Many small allocations that never move and are freed together. All zeros is the empty arena. */
#pragma once

#include "base/scope.h"

struct arena {
	struct arena_block *block;
	size_t used, size;
};

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
void arena_free(struct arena *arena);
