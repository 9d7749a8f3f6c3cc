#include "sym/build_cache.h"

#include <string.h>

#include "base/alloc.h"
#include "os/home.h"

char *build_cache_path(const char *id, const char *name)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *variable = getenv("HOME");
	SCOPED(memory_drop) char *home = geteuid() && variable ? xstrdup(variable) : home_path();
	if (strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")] || !(home || (chosen && *chosen)))
		return NULL;
	SCOPED(memory_drop) char *folder = chosen && *chosen ? xstrdup(chosen) : xasprintf("%s/.debug", home);
	return xasprintf("%s/.build-id/%.2s/%s%s%s", folder, id, id + 2, name ? "/" : "", name ? name : "");
}
