#include "sym/build_cache.h"

#include "base/alloc.h"

char *build_cache_path(const char *id, const char *name)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	SCOPED(memory_drop)
	char *folder = chosen && *chosen ? xstrdup(chosen) : xasprintf("%s/.debug", home ? home : ".");
	return xasprintf("%s/.build-id/%.2s/%s%s%s", folder, id, id + 2, name ? "/" : "", name ? name : "");
}
