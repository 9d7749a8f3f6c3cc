#include "os/home.h"

#include <fcntl.h>
#include <pwd.h>

#include "base/alloc.h"
#include "os/writable.h"

static bool is_ours(int fd, mode_t forbidden)
{
	struct stat status;
	return fstat(fd, &status) == 0 && status.st_uid == geteuid() && !(status.st_mode & forbidden);
}

static bool is_own_home(const char *path)
{
	SCOPED(fd_drop) int fd = path ? writable_folder(path, FOLDER_OWN) : -1;
	return is_ours(fd, 0);
}

char *home_path(void)
{
	const char *home = getenv("HOME");
	if (is_own_home(home))
		return realpath(home, NULL);
	struct passwd account, *found = NULL;
	char text[4096];
	getpwuid_r(geteuid(), &account, text, sizeof text, &found);
	return found && is_own_home(found->pw_dir) ? xstrdup(found->pw_dir) : NULL;
}

int private_folder_open(int parent, const char *name, bool create)
{
	struct stat above;
	/* Nothing is left in another user's folder. */
	if (create && fstat(parent, &above) == 0 && (above.st_uid == geteuid() || above.st_uid == 0))
		mkdirat(parent, name, S_IRWXU);
	SCOPED(fd_drop) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return is_ours(fd, S_IWGRP | S_IWOTH) ? TAKE_FD(fd) : -1;
}

static int open_in(const char *path, bool create)
{
	SCOPED(fd_drop) int base = writable_folder(path, FOLDER_OWN | (create ? FOLDER_MAKE : 0));
	return private_folder_open(base, "sonde", create);
}

static bool is_usable(const char *path)
{
	SCOPED(fd_drop) int fd = writable_folder(path, FOLDER_OWN | FOLDER_MAKE);
	return fd >= 0 && faccessat(fd, ".", W_OK, AT_EACCESS) == 0;
}

static int open_own(const char *variable, const char *in_home, bool create)
{
	const char *chosen = getenv(variable);
	if (chosen && *chosen == '/' && is_usable(chosen))
		return open_in(chosen, create);
	SCOPED(memory_drop) char *home = home_path();
	SCOPED(memory_drop) char *path = home ? xasprintf("%s/%s", home, in_home) : NULL;
	return path ? open_in(path, create) : -1;
}

int home_cache_open(void)
{
	return open_own("XDG_CACHE_HOME", ".cache", true);
}

int home_state_open(bool create)
{
	return open_own("XDG_STATE_HOME", ".local/state", create);
}
