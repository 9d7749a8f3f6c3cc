#include "os/state.h"

#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"

/* sudo may leave another user's HOME in place. */
static char *state_path(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	struct passwd account, *found = NULL;
	struct stat status;
	char text[4096];
	if (state && *state == '/')
		return xasprintf("%s/sonde", state);
	if (!home || stat(home, &status) != 0 || status.st_uid != geteuid()) {
		getpwuid_r(geteuid(), &account, text, sizeof text, &found);
		home = found ? found->pw_dir : NULL;
	}
	return home && *home == '/' ? xasprintf("%s/.local/state/sonde", home) : NULL;
}

int state_folder_open(bool create)
{
	SCOPED(memory_drop) char *path = state_path();
	for (char *slash = path; create && slash;) {
		slash = strchr(slash + 1, '/');
		SCOPED(memory_drop) char *part = xasprintf("%.*s", slash ? (int)(slash - path) : -1, path);
		mkdir(part, S_IRWXU);
	}
	struct stat status;
	SCOPED(fd_drop) int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
	bool trusted = fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
		       !(status.st_mode & (S_IWGRP | S_IWOTH));
	return trusted ? TAKE_FD(fd) : -1;
}
