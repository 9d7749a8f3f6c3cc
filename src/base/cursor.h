/* Checked little-endian reads of untrusted bytes. A read that does not fit yields zero or an empty
 * slice and marks the cursor; every later read then fails too. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct bytes {
	const uint8_t *data;
	size_t size;
};

struct cursor {
	struct bytes bytes;
	size_t at; /* Once `failed`, the offset of the bad read. */
	bool failed;
};

/* Empty if the offset is past the end. */
static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
	return offset < bytes.size ? (struct bytes){ bytes.data + offset, bytes.size - offset }
				   : (struct bytes){ 0 };
}

static inline struct cursor cursor_over(struct bytes bytes)
{
	return (struct cursor){ .bytes = bytes };
}

static inline size_t cursor_left(const struct cursor *c)
{
	return c->failed ? 0 : c->bytes.size - c->at;
}

static inline struct bytes cursor_bytes(struct cursor *c, uint64_t size)
{
	if (size > cursor_left(c))
		c->failed = true;
	if (c->failed || !size)
		return (struct bytes){ 0 };
	c->at += size;
	return (struct bytes){ c->bytes.data + c->at - size, size };
}

/* An unsigned number of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	uint64_t value = 0;
	struct bytes bytes = cursor_bytes(c, size);
	if (bytes.data)
		memcpy(&value, bytes.data, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

uint64_t cursor_uleb(struct cursor *c);
int64_t cursor_sleb(struct cursor *c);
struct bytes cursor_array(struct cursor *c, uint64_t count, size_t item_size);
/* Text up to a NUL, or "" if there is no NUL. */
const char *cursor_string(struct cursor *c);
void cursor_seek(struct cursor *c, uint64_t offset);
/* An error that names `what` and the first bad offset, if any read failed. */
struct error *cursor_check(const struct cursor *c, const char *what);
