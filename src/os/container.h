/* Paths as they are to a process with a root of its own, or with files that were deleted under it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* The name with the current folder before it, if it needs that. No link is followed. The caller frees it. */
char *path_whole(const char *name);
bool path_leads_to(const char *path, const struct stat *file);
/* A path that leads sonde to the file which process `pid` means by `name`: the one that it has mapped, if
 * that was deleted or replaced since, or else the one under its root. Failing both, `name`. The caller frees
 * it. */
char *container_find_file(pid_t pid, const char *name);
