/* The files that the client's code comes from. */
#include <limits.h>
#include <sys/stat.h>

#include "dbt/core/core.h"
#include "dbt/core/regions.h"

static struct binaries binaries;
static struct code_file *generated;
static struct symbolizer *symbolizer;

void modules_init(void)
{
	binaries_init(&binaries);
	symbolizer = symbolizer_new();
}

struct code_file *modules_open(int fd, const struct dbt_region *region)
{
	SCOPED(memory_drop) char *descriptor = xasprintf("/proc/thread-self/fd/%d", fd);
	char target[PATH_MAX] = "";
	struct stat status;
	if (readlink(descriptor, target, sizeof target - 1) < 0 || fstat(fd, &status) != 0)
		return NULL;
	struct image_query query = {
		.path = target,
		.pid = getpid(),
		.start = { region->start },
		.size = region->end - region->start,
		.inode = status.st_ino,
	};
	bool fresh;
	struct code_file *file = binaries_open(&binaries, &query, &fresh);
	return file->binary.image ? file : NULL;
}

struct site dbt_site(uint64_t pc)
{
	const struct dbt_region *region = region_at(pc);
	if (!region)
		return (struct site){ &binaries.unknown->binary.module, pc };
	if (region->file)
		return (struct site){ &region->file->binary.module, pc - region->start + region->offset };
	if (!generated)
		generated = binaries_add_jit(&binaries, dbt.pid);
	return (struct site){ &generated->binary.module, pc };
}

struct symbolizer *dbt_symbolizer(void)
{
	return symbolizer;
}
