/* Finds things in what the engines copied. `series` are two series of `struct copied`, the better one first.
 */
#pragma once

#include "abi/plan.h"
#include "base/cursor.h"

/* Reads the next record; false at the end, or where the series is damaged. */
static inline bool copied_next(struct cursor *c, struct copied *head, struct bytes *content)
{
	head->key = cursor_u64(c);
	head->size = cursor_u32(c);
	head->kind = cursor_u32(c);
	*content = cursor_bytes(c, head->size);
	cursor_bytes(c, MIN(-head->size & 7, cursor_left(c)));
	return !c->failed;
}

/* The bytes from `address` on: the first copy that starts there and holds `wanted`, or else the longest.
 * The search of the first series begins at `*from`, and leaves there where it ended. */
struct bytes copied_memory(const struct bytes series[2], uint64_t address, size_t wanted, size_t *from);
struct bytes copied_about(const struct bytes series[2], enum copied_kind kind, int32_t fd);
