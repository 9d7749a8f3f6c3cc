#include "model/spill.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "os/scratch.h"

enum {
	PAGES = 128,
	PAGE_ITEMS = 128
};

struct spill_page {
	uint64_t number;
	char *items; /* NULL until used. */
	bool dirty;
};

static size_t page_bytes(const struct spill *spill)
{
	return spill->item_size * PAGE_ITEMS;
}

static struct error *write_out(struct spill *spill, const struct spill_page *page)
{
	if (spill->fd < 0)
		TRY(scratch_open(&spill->fd));
	size_t size = page_bytes(spill);
	errno = ENOSPC;
	if (pwrite(spill->fd, page->items, size, (off_t)(page->number * size)) == (ssize_t)size)
		return NULL;
	return error_hint(error_errno(errno, "cannot write a temporary file"),
			  "set TMPDIR to a folder with more room");
}

static struct spill_page *load(struct spill *spill, uint64_t number)
{
	if (!spill->pages)
		spill->pages = xcalloc(PAGES, sizeof *spill->pages);
	struct spill_page *page = &spill->pages[number % PAGES];
	if (page->items && page->number == number)
		return page;

	size_t size = page_bytes(spill);
	if (page->dirty && !spill->failure)
		spill->failure = write_out(spill, page);
	*page = (struct spill_page){ number, page->items ? page->items : xcalloc(1, size), false };
	bool stored = !spill->failure && spill->fd >= 0 && number * PAGE_ITEMS <= spill->count;
	if (!stored || pread(spill->fd, page->items, size, (off_t)(number * size)) != (ssize_t)size)
		memset(page->items, 0, size);
	return page;
}

const void *spill_at(struct spill *spill, uint64_t number)
{
	return load(spill, number / PAGE_ITEMS)->items + number % PAGE_ITEMS * spill->item_size;
}

void *spill_edit(struct spill *spill, uint64_t number)
{
	struct spill_page *page = load(spill, number / PAGE_ITEMS);
	page->dirty = true;
	return page->items + number % PAGE_ITEMS * spill->item_size;
}

uint64_t spill_add(struct spill *spill, const void *item)
{
	memcpy(spill_edit(spill, spill->count + 1), item, spill->item_size);
	return ++spill->count;
}

struct error *spill_check(struct spill *spill)
{
	return TAKE(spill->failure);
}

void spill_free(struct spill *spill)
{
	for (size_t i = 0; spill->pages && i < PAGES; i++)
		free(spill->pages[i].items);
	free(TAKE(spill->pages));
	fd_drop(&spill->fd);
	error_free(TAKE(spill->failure));
}
