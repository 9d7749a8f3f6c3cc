#include "dbt/memcheck/shadow.h"

#include <errno.h>
#include <sys/mman.h>

#include "abi/page.h"

/* The shadow of a large range is a series of private mappings of a file that holds one byte over and over. */
enum {
	LARGE = 256 << 10,
	PATTERN_SIZE = 1 << 20,
	PATTERN_MAPPINGS_MAX = 4096, /* For one range; the kernel allows a process some 65,000. */
	ORIGINS_UP_TO = 64 << 20,
	FRESH = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
};

struct error *shadow_open(bool with_origins, int *channel)
{
	void *start = (void *)DBT_WINDOW_END;
	size_t size = (with_origins ? ORIGIN_DISTANCE : SHADOW_DISTANCE) + PAGE_BYTES;
	if (mmap(start, size, PROT_READ | PROT_WRITE, FRESH | MAP_FIXED_NOREPLACE, -1, 0) != start)
		return error_hint(error_errno(errno, "cannot map the shadow memory"),
				  "it takes %zu TiB of address space: see ulimit -v and vm.overcommit_memory",
				  size >> 40);
	madvise(start, size, MADV_NOHUGEPAGE);
	*channel = dbt_is_resuming() ? 0 : memfd_create("shadow", MFD_CLOEXEC);
	return *channel < 0 ? error_errno(errno, "cannot make the shadow memory's file") : NULL;
}

/* The pattern's offset in the file, or -1. Processes that share the file write the same bytes. */
static off_t pattern_of(uint8_t shadow)
{
	static bool written[2];
	bool second = shadow == FORBIDDEN;
	off_t offset = (off_t)second * PATTERN_SIZE;
	uint8_t piece[16 * PAGE_BYTES];
	for (size_t done = 0; !written[second] && done < PATTERN_SIZE; done += sizeof piece)
		if (pwrite(dbt_channel(), memset(piece, shadow, sizeof piece), sizeof piece,
			   offset + (off_t)done) != sizeof piece)
			return -1;
	written[second] = true;
	return offset;
}

static void set_pages(uint64_t start, uint64_t size, uint8_t shadow)
{
	if (mmap(shadow_of(start), size, PROT_READ | PROT_WRITE, FRESH | MAP_FIXED, -1, 0) == MAP_FAILED)
		return shadow_fill(start, size, shadow);
	madvise(shadow_of(start), size, MADV_NOHUGEPAGE);
	if (shadow == DEFINED)
		return;
	off_t offset = pattern_of(shadow);
	size = MIN(size, (uint64_t)PATTERN_MAPPINGS_MAX * PATTERN_SIZE);
	for (uint64_t done = 0; done < size; done += PATTERN_SIZE) {
		uint64_t piece = MIN(PATTERN_SIZE, size - done);
		if (offset < 0 ||
		    mmap(shadow_of(start + done), piece, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, dbt_channel(), offset) == MAP_FAILED)
			shadow_fill(start + done, piece, shadow);
	}
}

void shadow_set(uint64_t start, uint64_t size, uint8_t shadow)
{
	if (!is_shadowed(start, size))
		return;
	if (size < LARGE) {
		/* Shadow that is only read takes no memory. */
		uint64_t skipped = shadow == DEFINED ? shadow_find_nonzero(start, size) : 0;
		memset(shadow_of(start + skipped), shadow, size - skipped);
		return;
	}
	uint64_t head = -(uintptr_t)shadow_of(start) % PAGE_BYTES,
		 tail = (uintptr_t)shadow_of(start + size) % PAGE_BYTES;
	memset(shadow_of(start), shadow, head);
	set_pages(start + head, size - head - tail, shadow);
	memset(shadow_of(start + size - tail), shadow, tail);
}

void origins_set(uint64_t start, uint64_t size, uint32_t origin)
{
	uint64_t filled = MIN(size, ORIGINS_UP_TO + -(uintptr_t)origin_of(start) % PAGE_BYTES);
	uint64_t dropped = (size - filled) / PAGE_BYTES * PAGE_BYTES;
	origins_fill(start, filled, origin);
	if (dropped)
		madvise(origin_of(start + filled), dropped, MADV_DONTNEED);
	origins_fill(start + filled + dropped, size - filled - dropped, origin);
}
