/* A series of `struct copied` that an engine has made itself, so that its layout is trusted. */
#pragma once

#include "abi/plan.h"
#include "base/buffer.h"

/* Takes the next piece off a series, or gives NULL. Its bytes follow it. */
const struct copied *piece_next(struct bytes *series);
void piece_put(struct buffer *series, enum copied_kind kind, uint64_t key, struct bytes bytes);
/* Adds to the last piece, which begins `at` bytes into the series. */
void piece_extend(struct buffer *series, size_t at, struct bytes more);

static inline struct bytes bytes_after(struct bytes bytes, size_t size)
{
	return (struct bytes){ bytes.data + size, bytes.size - size };
}

static inline struct bytes piece_bytes(const struct copied *piece)
{
	return (struct bytes){ (const uint8_t *)(piece + 1), piece->size };
}
