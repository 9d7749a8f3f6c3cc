/* Address ranges that may nest or overlap, each with a number. All zeros is the empty set. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct span {
	uint64_t start;
	uint32_t size;
	uint32_t value;
	uint32_t back; /* How far before it lies a span that was still open at `start`, or 0. */
} __attribute__((packed, aligned(4)));

typedef VEC(struct span) span_list;

/* `span` points at each span that covers the address: the latest start first, then the latest added. */
#define SPANS_EACH(span_, spans, address)                                                              \
	for (const struct span *span_ = span_covering(spans_before(spans, address), address); (span_); \
	     (span_) = span_covering(span_outer(span_), address))

void spans_add(span_list *spans, uint64_t start, uint64_t size, uint32_t value);
void spans_sort(span_list *spans);
/* Sorts too. Needed after adding and before looking up. */
void spans_index(span_list *spans);
/* The last span that starts at or before the address, whether it covers it or not; or NULL. */
const struct span *spans_before(const span_list *spans, uint64_t address);
/* The innermost span that covers the address, or NULL. */
const struct span *spans_find(const span_list *spans, uint64_t address);

static inline size_t spans_memory(const span_list *spans)
{
	return spans->count * sizeof(struct span);
}

static inline const struct span *span_outer(const struct span *span)
{
	return span->back ? span - span->back : NULL;
}

static inline const struct span *span_covering(const struct span *span, uint64_t address)
{
	while (span && address - span->start >= span->size)
		span = span_outer(span);
	return span;
}
