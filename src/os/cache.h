/* Files that sonde keeps between runs to save time. Whatever goes wrong, the cache is just not used. */
#pragma once

#include <sys/uio.h>

#include "base/cursor.h"

/* The folder for one kind of file, or -1 if there is none that can be trusted. The others accept -1. */
int cache_folder_open(const char *kind);
/* The same in a folder of the user's choice, which is made if it is missing. */
int cache_folder_open_in(const char *path, const char *kind);
/* Empty if there is no such file. Its contents may be cut or damaged. */
struct bytes cache_file_map(int folder, const char *name);
/* Leaves it empty. */
void cache_file_unmap(struct bytes *file);
void cache_file_store(int folder, const char *name, const struct iovec *parts, int count);
