#include "sym/debugfile.h"

#include <libdeflate.h>
#include <lzma.h>

#include "sym/build_cache.h"
#include "sym/elf.h"

#define DEBUG_FOLDER "/usr/lib/debug"

enum {
	PACKED_SYMBOLS_BYTES_MAX = 64 << 20
};

/* A file is known by its build id or, lacking one, by its checksum. */
struct identity {
	const char *build_id;
	uint32_t checksum;
};

static bool is_wanted(const struct image *image, struct identity wanted)
{
	if (wanted.build_id)
		return image->build_id && strcmp(image->build_id, wanted.build_id) == 0;
	uint32_t checksum = libdeflate_crc32(0, image->bytes.data, image->bytes.size);
	image_release_pages(image);
	return checksum == wanted.checksum;
}

static struct image *try_file(struct debug_search *search, const char *root, const char *path,
			      struct identity wanted)
{
	SCOPED(memory_drop) char *rooted = xasprintf("%s%s", root, path);
	SCOPED(image_drop) struct image *image = NULL;
	SCOPED(error_drop) struct error *err = image_from_path(rooted, &image);
	if (err && err->code)
		return NULL;
	if (err || !is_wanted(image, wanted)) {
		warnings_add(search->warnings, "ignored %s: it is damaged, or not from the same build as %s",
			     path, search->binary->module.path);
		return NULL;
	}
	free(search->found_at);
	search->found_at = xstrdup(path);
	return TAKE(image);
}

/* Looks under the target's root, then under sonde's. */
static PRINTF_LIKE(3, 4) struct image *try_path(struct debug_search *search, struct identity wanted,
						const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *path = xvasprintf(format, args);
	va_end(args);
	SCOPED(memory_drop) char *root = xasprintf("/proc/%d/root", search->binary->pid);
	struct image *image = try_file(search, root, path, wanted);
	return image ? image : try_file(search, "", path, wanted);
}

static struct image *by_build_id(struct debug_search *search, const char *id)
{
	if (!id)
		return NULL;
	return try_path(search, (struct identity){ .build_id = id }, DEBUG_FOLDER "/.build-id/%.2s/%s.debug",
			id, id + 2);
}

static struct image *from_perf_cache(struct debug_search *search, const char *id)
{
	SCOPED(memory_drop) char *path = id ? build_cache_path(id, "debug") : NULL;
	return path ? try_file(search, "", path, (struct identity){ .build_id = id }) : NULL;
}

static struct image *from_server(struct debug_search *search, const char *id)
{
	SCOPED(memory_drop) char *path = id ? debuginfod_fetch(search->servers, id, search->warnings) : NULL;
	return path ? try_file(search, "", path, (struct identity){ .build_id = id }) : NULL;
}

/* With its closing slash. */
static char *folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	return xasprintf("%.*s", slash ? (int)(slash - path) + 1 : 0, path);
}

static struct image *by_link(struct debug_search *search)
{
	const struct binary *binary = search->binary;
	struct cursor link = cursor_over(image_section(binary->image, ".gnu_debuglink").bytes);
	const char *name = cursor_string(&link);
	cursor_bytes(&link, -link.at & 3);
	struct identity wanted = { binary->image->build_id, cursor_u32(&link) };
	if (link.failed || strchr(name, '/'))
		return NULL;
	SCOPED(memory_drop) char *folder = folder_of(binary->module.path);
	bool names_itself = strcmp(name, binary->module.path + strlen(folder)) == 0;
	struct image *image = names_itself ? NULL : try_path(search, wanted, "%s%s", folder, name);
	if (!image)
		image = try_path(search, wanted, "%s.debug/%s", folder, name);
	return image ? image : try_path(search, wanted, DEBUG_FOLDER "%s%s", folder, name);
}

struct image *debug_file_find(struct debug_search *search)
{
	const char *id = search->binary->image->build_id;
	struct image *image = by_build_id(search, id);
	if (!image)
		image = by_link(search);
	if (!image && !search->binary->pid)
		image = from_perf_cache(search, id);
	return image ? image : from_server(search, id);
}

struct image *debug_file_find_shared(struct debug_search *search, const struct image *dwarf)
{
	struct cursor link = cursor_over(image_section(dwarf, ".gnu_debugaltlink").bytes);
	const char *path = cursor_string(&link), *module = search->binary->module.path;
	if (!cursor_left(&link))
		return NULL;
	SCOPED(memory_drop) char *id = hex_of(cursor_bytes(&link, cursor_left(&link)));
	SCOPED(memory_drop) char *folder = folder_of(search->found_at ? search->found_at : module);
	struct image *image = try_path(search, (struct identity){ .build_id = id }, "%s%s",
				       *path == '/' ? "" : folder, path);
	if (!image)
		image = by_build_id(search, id);
	if (!image)
		image = from_server(search, id);
	if (!image)
		warnings_add(search->warnings, "inlined calls in %s are not shown: %s is missing", module,
			     path);
	return image;
}

struct image *debug_file_unpack(const struct image *image)
{
	struct bytes packed = image_section(image, ".gnu_debugdata").bytes;
	if (!packed.size)
		return NULL;
	/* Only the part that is written takes memory. */
	SCOPED(memory_drop) uint8_t *data = xreallocarray(NULL, PACKED_SYMBOLS_BYTES_MAX, 1);
	uint64_t decoder_memory_max = (uint64_t)2 * PACKED_SYMBOLS_BYTES_MAX;
	size_t taken = 0, size = 0;
	if (lzma_stream_buffer_decode(&decoder_memory_max, 0, NULL, packed.data, &taken, packed.size, data,
				      &size, PACKED_SYMBOLS_BYTES_MAX) != LZMA_OK)
		return NULL;
	struct image *unpacked = NULL;
	uint8_t *fitted = xreallocarray(TAKE(data), size + 1, 1);
	error_ignore(image_from_memory((struct bytes){ fitted, size }, fitted, ".gnu_debugdata", &unpacked));
	return unpacked;
}
