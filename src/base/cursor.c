#include "base/cursor.h"

static uint64_t read_leb(struct cursor *c, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return c->failed ? 0 : value;
	}
	c->failed = true;
	return 0;
}

uint64_t cursor_uleb(struct cursor *c)
{
	if (cursor_left(c) && c->bytes.data[c->at] < 0x80)
		return c->bytes.data[c->at++];
	return read_leb(c, false);
}

int64_t cursor_sleb(struct cursor *c)
{
	return (int64_t)read_leb(c, true);
}

struct bytes cursor_array(struct cursor *c, uint64_t count, size_t item_size)
{
	uint64_t size;
	return cursor_bytes(c, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

const char *cursor_string(struct cursor *c)
{
	size_t left = cursor_left(c);
	size_t length = left ? strnlen((const char *)c->bytes.data + c->at, left) : 0;
	struct bytes text = cursor_bytes(c, length + 1);
	return text.size ? (const char *)text.data : "";
}

void cursor_seek(struct cursor *c, uint64_t offset)
{
	if (offset > c->bytes.size)
		c->failed = true;
	if (!c->failed)
		c->at = offset;
}

struct error *cursor_check(const struct cursor *c, const char *what)
{
	return c->failed ? error_new("%s is cut or damaged at byte %zu", what, c->at) : NULL;
}
