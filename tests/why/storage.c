/* Waits for the disk, and for fresh memory, where no call says so. Needs a disk, not tmpfs. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "plant.h"

enum {
	PAGE = 4096,
	INDEX_BYTES = 32 << 20,
	GRID_BYTES = 64 << 20
};

/* Plants disk-sync: the open flag makes every write wait. */
NAMED void append_audit(void)
{
	int fd = create_file("audit.log", O_SYNC);
	REPEAT_FOR(RUN_MS)
	send_message(fd);
}

NAMED void probe_index(const volatile char *index, long page)
{
	(void)index[page * 769 * PAGE % INDEX_BYTES];
}

/* Plants disk-read: every page that is touched has to come from index.dat, which the build step makes. */
static void read_cold_mapping(void)
{
	int fd = must(open("index.dat", O_RDONLY), "index.dat");
	char *index = mmap(NULL, INDEX_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	long page = 0;
	if (index == MAP_FAILED)
		err(1, "index.dat");
	madvise(index, INDEX_BYTES, MADV_RANDOM);
	REPEAT_FOR(RUN_MS)
	{
		if (page % (INDEX_BYTES / PAGE) == 0) {
			madvise(index, INDEX_BYTES, MADV_DONTNEED);
			posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		}
		probe_index(index, page++);
	}
}

NAMED void seed_grid(volatile char *grid)
{
	for (long offset = 0; offset < GRID_BYTES; offset += PAGE)
		grid[offset] = 1;
}

/* Plants page-faults: a block this large goes back to the kernel at each free. */
static void reallocate_grid(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	REPEAT_FOR(RUN_MS)
	{
		char *grid = calloc(1, GRID_BYTES);
		if (!grid)
			err(1, "calloc");
		seed_grid(grid);
		free(grid);
	}
}

int main(int argc, char **argv)
{
	static const struct plant plants[] = {
		{ "sync", append_audit },
		{ "mapped", read_cold_mapping },
		{ "calloc", reallocate_grid },
		{ 0 },
	};
	return run_plant(plants, argc, argv);
}
