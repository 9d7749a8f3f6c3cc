#include "syscall/copied.h"

/* True if the search is over. */
static bool search(struct cursor *c, uint64_t address, size_t wanted, struct bytes *best)
{
	struct copied head;
	for (struct bytes content; cursor_left(c) && copied_next(c, &head, &content);) {
		uint64_t offset = address - head.key;
		if (head.kind != COPIED_MEMORY || offset >= content.size)
			continue;
		if (content.size - offset > best->size)
			*best = (struct bytes){ content.data + offset, content.size - offset };
		if (!offset && content.size >= wanted)
			return true;
	}
	return false;
}

struct bytes copied_memory(const struct bytes series[2], uint64_t address, size_t wanted, size_t *from)
{
	struct bytes best = { 0 };
	size_t start = MIN(*from, series[0].size);
	struct cursor parts[] = { { series[0], start, false },
				  cursor_over((struct bytes){ series[0].data, start }) };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (search(&parts[i], address, wanted, &best)) {
			*from = parts[i].at;
			return best;
		}
	struct cursor second = cursor_over(series[1]);
	if (best.size < wanted)
		search(&second, address, wanted, &best);
	return best;
}

struct bytes copied_about(const struct bytes series[2], enum copied_kind kind, int32_t fd)
{
	for (int i = 0; i < 2; i++) {
		struct cursor c = cursor_over(series[i]);
		struct copied head;
		for (struct bytes content; copied_next(&c, &head, &content);)
			if (head.kind == kind && (int32_t)head.key == fd)
				return content;
	}
	return (struct bytes){ 0 };
}
