/* A file is a hash of the rest, the number of paths, the paths, and then an address, a path and a line for
 * each entry. */
#include "sym/line_cache.h"

#include "base/buffer.h"
#include "os/cache.h"

#define KIND "lines"

enum {
	ENTRIES_MAX = 1 << 17
};

struct cached_line {
	uint32_t file; /* Its number plus one, or 0. */
	uint32_t line;
};

static void read_entries(struct line_cache *cache, struct cursor *c)
{
	for (uint64_t count = cursor_uleb(c); count && cursor_left(c); count--) {
		const char *path = cursor_string(c);
		strpool_number(&cache->files, path, strlen(path));
	}
	while (cursor_left(c)) {
		uint64_t address = cursor_uleb(c), file = cursor_uleb(c), line = cursor_uleb(c);
		if (!c->failed && file <= cache->files.strings.count)
			*(struct cached_line *)map_put(&cache->lines, &address, NULL) =
				(struct cached_line){ file, line };
	}
}

void line_cache_open(struct line_cache *cache, const char *build_id)
{
	*cache = (struct line_cache){ .name = xasprintf("%s.1", build_id),
				      .lines = MAP_OF(uint64_t, struct cached_line) };
	SCOPED(fd_drop) int folder = cache_folder_open(KIND);
	SCOPED(cache_file_unmap) struct bytes file = cache_file_map(folder, cache->name);
	struct cursor c = cursor_over(file);
	uint64_t hash = cursor_u64(&c);
	if (cursor_left(&c) && hash == hash_bytes(file.data + c.at, cursor_left(&c)))
		read_entries(cache, &c);
}

bool line_cache_get(const struct line_cache *cache, uint64_t address, struct site_name *out)
{
	const struct cached_line *found = map_find(&cache->lines, &address);
	if (found)
		*out = (struct site_name){ .file = found->file ? cache->files.strings.items[found->file - 1]
							       : NULL,
					   .line = found->line };
	return found;
}

void line_cache_put(struct line_cache *cache, uint64_t address, struct site_name name)
{
	if (!cache->name || cache->lines.count >= ENTRIES_MAX)
		return;
	uint32_t file = name.file ? strpool_number(&cache->files, name.file, strlen(name.file)) + 1 : 0;
	*(struct cached_line *)map_put(&cache->lines, &address, NULL) =
		(struct cached_line){ file, name.line };
	cache->grew = true;
}

void line_cache_store(struct line_cache *cache)
{
	if (!cache->grew)
		return;
	cache->grew = false;
	SCOPED(buffer_free) struct buffer body = { 0 };
	buffer_uleb(&body, cache->files.strings.count);
	VEC_EACH(path, &cache->files.strings)
		buffer_put(&body, *path, strlen(*path) + 1);
	MAP_EACH(struct cached_line, entry, &cache->lines) {
		buffer_uleb(&body, *(const uint64_t *)map_key_of(&cache->lines, entry));
		buffer_uleb(&body, entry->file);
		buffer_uleb(&body, entry->line);
	}
	uint64_t hash = hash_bytes(body.data, body.size);
	SCOPED(fd_drop) int folder = cache_folder_open(KIND);
	cache_file_store(folder, cache->name,
			 (struct iovec[]){ { &hash, sizeof hash }, { body.data, body.size } }, 2);
}

void line_cache_free(struct line_cache *cache)
{
	free(cache->name);
	map_free(&cache->lines);
	strpool_free(&cache->files);
}
