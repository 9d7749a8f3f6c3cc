#include "sym/spans.h"

#include <stdbool.h>

#include "base/bisect.h"
#include "base/radix.h"

void spans_add(span_list *spans, uint64_t start, uint64_t size, uint32_t value)
{
	VEC_PUSH(spans, { .start = start, .size = MIN(size, UINT32_MAX), .value = value });
}

void spans_sort(span_list *spans)
{
	VEC_SORT_BY(spans, start);
}

void spans_index(span_list *spans)
{
	spans_sort(spans);
	VEC_EACH(span, spans) {
		const struct span *open = span == spans->items ? NULL : span_covering(span - 1, span->start);
		span->back = open ? span - open : 0;
	}
}

const struct span *spans_before(const span_list *spans, uint64_t address)
{
	size_t begun = BISECT(i, spans->count, spans->items[i].start <= address);
	return begun ? &spans->items[begun - 1] : NULL;
}

const struct span *spans_find(const span_list *spans, uint64_t address)
{
	return span_covering(spans_before(spans, address), address);
}
