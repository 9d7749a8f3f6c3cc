#include "base/arena.h"

#include <string.h>

#include "base/alloc.h"

enum {
	BLOCK_BYTES = 32 << 10
};

struct arena_block {
	struct arena_block *older;
	char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (!arena->block || size > arena->size - arena->used) {
		size_t block_size = MAX(size, BLOCK_BYTES);
		struct arena_block *block = xcalloc(1, sizeof *block + block_size);
		block->older = arena->block;
		*arena = (struct arena){ .block = block, .size = block_size };
	}
	arena->used += size;
	return arena->block->bytes + arena->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);
	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	return arena_strndup(arena, text, strlen(text));
}

void arena_free(struct arena *arena)
{
	while (arena->block) {
		struct arena_block *older = arena->block->older;
		free(arena->block);
		arena->block = older;
	}
	*arena = (struct arena){ 0 };
}
