/* root reads these files too, so they come only from a folder that nobody else can write to, reached without
 * following a link inside the cache. */
#include "os/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/vec.h"
#include "os/home.h"
#include "os/writable.h"

/* For each folder. */
enum {
	CACHE_BYTES_MAX = 256 << 20
};

static bool is_private(int fd, struct stat *status)
{
	return fstat(fd, status) == 0 && status->st_uid == geteuid() &&
	       !(status->st_mode & (S_IWGRP | S_IWOTH));
}

int cache_folder_open(const char *kind)
{
	SCOPED(fd_drop) int sonde = home_cache_open();
	return private_folder_open(sonde, kind, true);
}

int cache_folder_open_in(const char *path, const char *kind)
{
	SCOPED(fd_drop) int base = writable_folder(path, FOLDER_MAKE);
	return private_folder_open(base, kind, true);
}

struct bytes cache_file_map(int folder, const char *name)
{
	struct stat status;
	SCOPED(fd_drop)
	int fd = folder < 0 ? -1 : openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (!is_private(fd, &status) || !S_ISREG(status.st_mode) || status.st_size > CACHE_BYTES_MAX)
		return (struct bytes){ 0 };
	const uint8_t *data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);
	if (data == MAP_FAILED)
		return (struct bytes){ 0 };
	futimens(fd, NULL); /* The time of last use, for evict. */
	return (struct bytes){ data, status.st_size };
}

void cache_file_unmap(struct bytes *file)
{
	if (file->size)
		munmap((void *)file->data, file->size);
	*file = (struct bytes){ 0 };
}

struct stored_file {
	time_t used;
	uint64_t size;
	char name[NAME_MAX + 1];
};

static int latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct stored_file *)b)->used, ((const struct stored_file *)a)->used);
}

/* Removes the files that were used longest ago, until `needed` more bytes fit. */
static void evict(int folder, uint64_t needed)
{
	SCOPED(vec_drop) VEC(struct stored_file) files = { 0 };
	struct dirent **names = NULL;
	for (int left = scandirat(folder, ".", &names, NULL, NULL); left > 0; free(names[--left])) {
		const char *name = names[left - 1]->d_name;
		struct stat status;
		if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || S_ISDIR(status.st_mode))
			continue;
		VEC_PUSH(&files, { .used = status.st_mtime, .size = status.st_size });
		snprintf(VEC_LAST(&files)->name, sizeof files.items->name, "%s", name);
	}
	free(names);
	VEC_SORT(&files, latest_first);
	VEC_EACH(file, &files) {
		needed += file->size;
		if (needed > CACHE_BYTES_MAX)
			unlinkat(folder, file->name, 0);
	}
}

/* Writing past `ulimit -f` would end the process. */
static bool may_write(size_t size)
{
	struct rlimit limit;
	return size <= CACHE_BYTES_MAX && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size <= limit.rlim_cur;
}

void cache_file_store(int folder, const char *name, const struct iovec *parts, int count)
{
	size_t size = 0;
	for (int i = 0; i < count; i++)
		size += parts[i].iov_len;
	if (folder < 0 || !may_write(size))
		return;
	evict(folder, size);
	SCOPED(memory_drop) char *draft = xasprintf("%s.%d", name, gettid());
	SCOPED(fd_drop)
	int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd >= 0 &&
	    (writev(fd, parts, count) != (ssize_t)size || renameat(folder, draft, folder, name) != 0))
		unlinkat(folder, draft, 0);
}
