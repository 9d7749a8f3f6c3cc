#include "source/space.h"

#include <string.h>

#include "base/bisect.h"

/* The first mapping that ends above the address. */
static size_t first_above(const address_space *space, uint64_t address)
{
	return BISECT(i, space->count, space->items[i].end <= address);
}

void space_map(address_space *space, struct mapping mapping)
{
	if (mapping.start >= mapping.end)
		return;
	size_t first = first_above(space, mapping.start), last = first;
	while (last < space->count && space->items[last].start < mapping.end)
		last++;

	struct mapping pieces[3];
	size_t count = 0;
	if (first < last && space->items[first].start < mapping.start) {
		pieces[count] = space->items[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < last && space->items[last - 1].end > mapping.end) {
		struct mapping rest = space->items[last - 1];
		rest.offset += mapping.end - rest.start;
		rest.start = mapping.end;
		pieces[count++] = rest;
	}
	size_t following = space->count - last;
	VEC_RESERVE(space, first + count + following);
	memmove(space->items + first + count, space->items + last, following * sizeof mapping);
	memcpy(space->items + first, pieces, count * sizeof mapping);
	space->count = first + count + following;
}

const struct mapping *space_find(const address_space *space, struct run_addr address)
{
	size_t at = first_above(space, address.value);
	return at < space->count && space->items[at].start <= address.value ? &space->items[at] : NULL;
}
