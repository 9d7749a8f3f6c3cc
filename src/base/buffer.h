/* Growable bytes, for encoding and for building text. All zeros is the empty buffer. */
#pragma once

#include "base/cursor.h"

struct buffer {
	uint8_t *data;
	size_t size, capacity;
};

/* Makes room for `size` more bytes. */
void buffer_grow(struct buffer *buffer, size_t size);

/* Appends `size` bytes for the caller to fill. */
static inline __attribute__((returns_nonnull)) uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	if (!buffer->data || size > buffer->capacity - buffer->size)
		buffer_grow(buffer, size);
	buffer->size += size;
	return buffer->data + buffer->size - size;
}

void buffer_put(struct buffer *buffer, const void *data, size_t size);
void buffer_uleb(struct buffer *buffer, uint64_t value);
void buffer_sleb(struct buffer *buffer, int64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a C string, valid until the next change. */
const char *buffer_text(struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_free(struct buffer *buffer);

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
	return (struct bytes){ buffer->data, buffer->size };
}
