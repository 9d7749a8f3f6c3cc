#include "os/container.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "os/proc.h"

char *path_whole(const char *name)
{
	while (strncmp(name, "./", 2) == 0)
		name += 1 + strspn(name + 1, "/");
	SCOPED(memory_drop) char *folder = *name == '/' ? NULL : getcwd(NULL, 0);
	return folder ? xasprintf("%s/%s", folder[1] ? folder : "", name) : xstrdup(name);
}

/* Follows links as the process would. Gives the path as its mappings would spell it, or NULL. */
static char *resolve_under_root(pid_t pid, const char *path, struct stat *status)
{
	SCOPED(memory_drop) char *root_link = xasprintf("/proc/%d/root", pid);
	SCOPED(fd_drop) int root = open(root_link, O_PATH | O_CLOEXEC);
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	SCOPED(fd_drop) int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
	SCOPED(memory_drop) char *link = xasprintf("/proc/self/fd/%d", fd);
	char real[PATH_MAX] = "";
	return fstat(fd, status) == 0 && readlink(link, real, sizeof real - 1) > 0 ? xstrdup(real) : NULL;
}

struct deleted_search {
	pid_t pid;
	const char *path;
	char *link;
};

static struct error *consider_mapping(void *context, const struct proc_mapping *mapping)
{
	struct deleted_search *search = context;
	size_t length = proc_path_length(mapping->path);
	if (!search->link && mapping->executable && mapping->path[length] && length == strlen(search->path) &&
	    memcmp(mapping->path, search->path, length) == 0)
		search->link = proc_mapping_link(search->pid, mapping->start, mapping->end);
	return NULL;
}

bool path_leads_to(const char *path, const struct stat *file)
{
	struct stat found;
	return stat(path, &found) == 0 && found.st_dev == file->st_dev && found.st_ino == file->st_ino;
}

char *container_find_file(pid_t pid, const char *name)
{
	struct stat theirs;
	SCOPED(memory_drop) char *whole = path_whole(name);
	SCOPED(memory_drop) char *real = resolve_under_root(pid, whole, &theirs);
	struct deleted_search search = { pid, real ? real : whole, NULL };
	error_ignore(proc_each_mapping(pid, consider_mapping, &search));
	if (search.link)
		return search.link;
	if (!real || path_leads_to(name, &theirs))
		return xstrdup(name);
	/* After a mere chroot, that path begins at sonde's own root. */
	return path_leads_to(real, &theirs) ? TAKE(real) : xasprintf("/proc/%d/root%s", pid, real);
}
