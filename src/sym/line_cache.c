/* A file is a hash of the rest, the number of entries, the entries in order, and then the paths. */
#include "sym/line_cache.h"

#include "base/buffer.h"
#include "os/cache.h"

#define KIND "lines"

enum {
	ENTRIES_MAX = 1 << 17
};

struct cached_line {
	uint32_t address;
	uint32_t file; /* Its number plus one, or 0. */
	uint32_t line;
};

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct cached_line *)a)->address, ((const struct cached_line *)b)->address);
}

void line_cache_open(struct line_cache *cache, const char *build_id)
{
	*cache = (struct line_cache){ .name = xasprintf("%s.2", build_id),
				      .added = MAP_OF(uint64_t, struct cached_line) };
	SCOPED(fd_drop) int folder = cache_folder_open(KIND);
	SCOPED(cache_file_unmap) struct bytes file = cache_file_map(folder, cache->name);
	struct cursor c = cursor_over(file);
	uint64_t hash = cursor_u64(&c);
	if (!cursor_left(&c) || hash != hash_bytes(file.data + c.at, cursor_left(&c)))
		return;
	struct bytes entries = cursor_array(&c, cursor_u32(&c), sizeof(struct cached_line));
	if (entries.size)
		buffer_put(&cache->sorted, entries.data, entries.size);
	while (cursor_left(&c)) {
		const char *path = cursor_string(&c);
		strpool_number(&cache->files, path, strlen(path));
	}
}

static size_t sorted_count(const struct line_cache *cache)
{
	return cache->sorted.size / sizeof(struct cached_line);
}

bool line_cache_get(const struct line_cache *cache, uint64_t address, struct site_name *out)
{
	const struct cached_line *found = NULL;
	if (cache->sorted.size && address <= UINT32_MAX)
		found = bsearch(&(struct cached_line){ .address = address }, cache->sorted.data,
				sorted_count(cache), sizeof *found, compare_entries);
	if (!found)
		found = map_find(&cache->added, &address);
	if (!found || found->file > cache->files.strings.count)
		return false;
	*out = (struct site_name){ .file = found->file ? cache->files.strings.items[found->file - 1] : NULL,
				   .line = found->line };
	return true;
}

void line_cache_put(struct line_cache *cache, uint64_t address, struct site_name name)
{
	if (!cache->name || address > UINT32_MAX || sorted_count(cache) + cache->added.count >= ENTRIES_MAX)
		return;
	uint32_t file = name.file ? strpool_number(&cache->files, name.file, strlen(name.file)) + 1 : 0;
	*(struct cached_line *)map_put(&cache->added, &address, NULL) =
		(struct cached_line){ address, file, name.line };
}

void line_cache_store(struct line_cache *cache)
{
	MAP_EACH(struct cached_line, entry, &cache->added)
		buffer_put(&cache->sorted, entry, sizeof *entry);
	map_free(&cache->added);
	qsort(cache->sorted.data, sorted_count(cache), sizeof(struct cached_line), compare_entries);

	SCOPED(buffer_free) struct buffer body = { 0 };
	buffer_put(&body, &(uint32_t){ sorted_count(cache) }, sizeof(uint32_t));
	buffer_put(&body, cache->sorted.data, cache->sorted.size);
	VEC_EACH(path, &cache->files.strings)
		buffer_put(&body, *path, strlen(*path) + 1);
	uint64_t hash = hash_bytes(body.data, body.size);
	SCOPED(fd_drop) int folder = cache_folder_open(KIND);
	cache_file_store(folder, cache->name,
			 (struct iovec[]){ { &hash, sizeof hash }, { body.data, body.size } }, 2);
}

void line_cache_free(struct line_cache *cache)
{
	free(cache->name);
	buffer_free(&cache->sorted);
	map_free(&cache->added);
	strpool_free(&cache->files);
}
