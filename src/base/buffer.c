#include "base/buffer.h"

#include "base/alloc.h"

void buffer_grow(struct buffer *buffer, size_t size)
{
	buffer->capacity = MAX(buffer->size + size, buffer->capacity * 2 + 64);
	buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
}

void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), data, size);
}

void buffer_uleb(struct buffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*buffer_extend(buffer, 1) = value | 0x80;
	*buffer_extend(buffer, 1) = value;
}

void buffer_sleb(struct buffer *buffer, int64_t value)
{
	for (; value < -0x40 || value >= 0x40; value >>= 7)
		*buffer_extend(buffer, 1) = value | 0x80;
	*buffer_extend(buffer, 1) = value & 0x7f;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	buffer_put(buffer, text, strlen(text));
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_extend(buffer, 1) = 0;
	buffer->size--;
	return (const char *)buffer->data;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
