/* Where names and unwind tables come from. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <inttypes.h>

#include "analysis/checks.h"
#include "base/clock.h"
#include "out/text.h"
#include "sym/debugfile.h"
#include "sym/kernel.h"
#include "unwind/cache.h"

struct error *check_kernel_symbols(struct buffer *detail)
{
	SCOPED(kernel_symbols_free) struct kernel_symbols symbols = { 0 };
	struct error *err = kernel_symbols_read(&symbols, "/proc/kallsyms");
	if (err && geteuid())
		return hint_privilege(err, "CAP_SYSLOG");
	if (err)
		return error_hint(err, "give sonde CAP_SYSLOG, and set kernel.kptr_restrict to 1 or 0");
	buffer_printf(detail, "%s in /proc/kallsyms", figure_count(symbols.spans.count).text);
	return NULL;
}

static struct error *open_libc(const char **path, struct image **image)
{
	Dl_info place;
	if (!dladdr(gnu_get_libc_version(), &place))
		return error_new("cannot find the C library");
	*path = place.dli_fname;
	return image_open(&(struct image_query){ .path = *path }, image);
}

struct error *check_libc_symbols(struct buffer *detail)
{
	SCOPED(image_drop) struct image *libc = NULL;
	struct binary binary = { .pid = getpid() };
	TRY(open_libc(&binary.module.path, &libc));
	binary.image = libc;
	SCOPED(warnings_free) struct warnings warnings = { 0 };
	struct debug_search search = { &binary, &(struct debuginfod){ .off = true }, &warnings, NULL };
	SCOPED(image_drop) struct image *debug = debug_file_find(&search);
	SCOPED(memory_drop) char *found_at = search.found_at;
	if (!debug && !image_section(libc, ".symtab").bytes.size)
		return error_hint(error_new("none are installed, so libc's inner functions show as offsets"),
				  "install libc6-dbg (glibc-debuginfo on Fedora), or set DEBUGINFOD_URLS");
	buffer_printf(detail, "%s", debug ? found_at : binary.module.path);
	return NULL;
}

/* Asks for a build id that nobody has, and that is new each time, so that no cache can answer. */
struct error *check_debuginfod(struct buffer *detail)
{
	SCOPED(warnings_free) struct warnings warnings = { 0 };
	SCOPED(debuginfod_free) struct debuginfod servers = { 0 };
	SCOPED(memory_drop) char *build_id = xasprintf("%040" PRIx64, clock_now());
	free(debuginfod_fetch(&servers, build_id, &warnings));
	if (!servers.off) {
		buffer_printf(detail, "%s answers", getenv("DEBUGINFOD_URLS"));
		return NULL;
	}
	const char *warning = warnings_next(&warnings);
	if (warning)
		return error_hint(error_new("%s", warning),
				  "check DEBUGINFOD_URLS, the network and libdebuginfod");
	return error_hint(error_new("no server is configured, so only installed debug files are used"),
			  "set DEBUGINFOD_URLS to your distribution's server");
}

struct error *check_table_cache(struct buffer *detail)
{
	const char *path;
	SCOPED(image_drop) struct image *libc = NULL;
	TRY(open_libc(&path, &libc));
	SCOPED(cache_entry_close) struct cache_entry entry = cache_entry_open(libc);
	SCOPED(memory_drop) char *link = xasprintf("/proc/self/fd/%d", entry.folder);
	SCOPED(memory_drop) char *folder = realpath(link, NULL);
	if (!folder || access(folder, W_OK) != 0)
		return error_hint(
			error_new("there is no private, writable folder, so each run compiles its tables"),
			"set XDG_CACHE_HOME to a folder that this user owns");
	buffer_printf(detail, "%s", folder);
	return NULL;
}
