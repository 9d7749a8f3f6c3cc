#include "source/remote.h"

#include "abi/page.h"
#include "os/proc.h"

enum {
	PAGES_KEPT = 31
};

struct remote_page {
	uint64_t start; /* Or 0. */
	uint8_t bytes[PAGE_BYTES];
};

static bool read_remote(struct target_memory *memory, struct run_addr address, void *into, size_t size)
{
	struct remote_memory *remote = CONTAINER_OF(memory, struct remote_memory, memory);
	for (size_t done = 0, part; done < size; done += part) {
		const uint64_t at = address.value + done, start = at - at % PAGE_BYTES;
		struct remote_page *page = &remote->pages[start / PAGE_BYTES % PAGES_KEPT];
		if (start && page->start != start)
			page->start =
				proc_read_memory(remote->tid, start, page->bytes, PAGE_BYTES) ? start : 0;
		if (!start || !page->start)
			return false;
		part = MIN(size - done, start + PAGE_BYTES - at);
		memcpy((uint8_t *)into + done, page->bytes + (at - start), part);
	}
	return true;
}

static void forget_pages(struct target_memory *memory)
{
	struct remote_memory *remote = CONTAINER_OF(memory, struct remote_memory, memory);
	for (size_t i = 0; i < PAGES_KEPT; i++)
		remote->pages[i].start = 0;
}

struct target_memory *remote_memory_open(struct remote_memory *remote, pid_t tid)
{
	if (!remote->pages)
		remote->pages = xcalloc(PAGES_KEPT, sizeof *remote->pages);
	remote->memory = (struct target_memory){ read_remote, forget_pages };
	remote->tid = tid;
	forget_pages(&remote->memory);
	return &remote->memory;
}

void remote_memory_free(struct remote_memory *remote)
{
	free(TAKE(remote->pages));
}
