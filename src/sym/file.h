/* Files whose paths and contents the target controls. */
#pragma once

#include <sys/stat.h>

#include "base/cursor.h"

/* Opens a regular file for reading. A FIFO or a device is refused without being opened. Root opens it with
 * the rights of `reader`, who is whoever chose the path, or 0. */
struct error *file_open_regular(const char *path, uid_t reader, int *fd, struct stat *status);
/* The same with sonde's own rights, as if `root` were the root folder, which no link and no .. can leave.
 * `flags` is 0 or O_NOFOLLOW. */
struct error *file_open_inside(int root, const char *path, int flags, int *fd, struct stat *status);
/* An O_PATH descriptor, or -1. */
int folder_open_inside(int root, const char *path);

/* Makes a read-only file mapping survive the truncation of its file: what is gone reads as zeros,
 * where it would raise SIGBUS. */
struct guard;

struct guard *guard_new(struct bytes mapping);
void guard_drop(struct guard **guard);
/* Whether the file was cut short or rewritten since. */
bool guard_changed(const struct guard *guard);

/* For a caller with its own handler of SIGBUS. That handler calls the second, which tells whether the address
 * lay in a file that was cut short, and can be read now. */
void file_leave_bus_errors(void);
bool file_fill_cut(const void *address);
