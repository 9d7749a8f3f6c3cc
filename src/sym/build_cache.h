/* perf's cache of the files that it recorded, by build id: ~/.debug, or PERF_BUILDID_DIR. */
#pragma once

/* `name` is "elf", "debug", "vdso" or "kallsyms", or NULL where the entry is itself the file, as perf made
 * them before 4.8. NULL if `id` is no build id, or there is no home. The caller frees the path. */
char *build_cache_path(const char *id, const char *name);
