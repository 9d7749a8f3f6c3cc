/* The one way to a file or folder that sonde writes. Root often works where others can write, and names such
 * as sonde.data are easy to foresee. So a path is followed a name at a time, and never through a stranger's
 * link: see user_is_stranger. */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

/* Where a path ends. Renaming the folders above it changes nothing. */
struct writable {
	const char *path;
	int folder;
	char *name;
	struct stat status; /* All zeros if nothing is there. A link that is left is a stranger's. */
	bool open_already;  /* It is a descriptor's link in /proc, as for /dev/stdout. */
};

/* The caller drops `*out`, even after a failure. */
struct error *writable_find(const char *path, struct writable **out);
void writable_drop(struct writable **owner);
/* Whether a stranger owns what is there. */
bool writable_is_foreign(const struct writable *end);
/* Refuses what a stranger may have put there: a link, a hard link, or a file in a folder open to all. */
struct error *writable_check(const struct writable *end);
/* `flags` has the access mode, and may have O_TRUNC or O_APPEND. `mode` is for a new file. */
struct error *writable_open_found(const struct writable *end, int flags, mode_t mode, int *fd);
/* All of that, for writing only and with the umask's mode. */
struct error *writable_open(const char *path, int flags, int *fd);

enum folder_flag {
	FOLDER_MAKE = 1, /* With what is missing above it, but never inside a folder of another user's. */
	FOLDER_OWN = 2,  /* Not even the user of sudo is trusted, and root passes only folders of its own. */
};

/* An O_PATH descriptor, or -1. */
int writable_folder(const char *path, enum folder_flag flags);
