#include "unwind/table.h"

#include <sys/mman.h>

#include "unwind/cache.h"
#include "unwind/compile.h"

/* A smaller file compiles as quickly as its entry is found and checked. */
enum {
	CACHED_FILE_BYTES_MIN = 256 << 10
};

struct loaded_table {
	struct unwind_table table;
	struct bytes mapping; /* It points into one of these two. */
	struct rows rows;
};

struct unwind_table *unwind_table_load(const struct image *image)
{
	struct loaded_table *loaded = NEW(struct loaded_table);
	SCOPED(cache_entry_close) struct cache_entry entry = { .folder = -1 };
	if (image_bytes(image).size >= CACHED_FILE_BYTES_MIN)
		entry = cache_entry_open(image);
	loaded->mapping = cache_entry_map(&entry, &loaded->table);
	if (!loaded->mapping.size) {
		struct rows rows = loaded->rows = unwind_compile(image);
		loaded->table =
			(struct unwind_table){ rows.starts.items, rows.rules.items, rows.starts.count };
		if (!image_changed(image))
			cache_entry_store(&entry, &loaded->table);
		image_release_pages(image);
	}
	return &loaded->table;
}

void unwind_table_drop(struct unwind_table **table)
{
	if (!*table)
		return;
	struct loaded_table *loaded = CONTAINER_OF(TAKE(*table), struct loaded_table, table);
	if (loaded->mapping.size)
		munmap((void *)loaded->mapping.data, loaded->mapping.size);
	rows_free(&loaded->rows);
	free(loaded);
}

struct unwind_rule unwind_table_find(const struct unwind_table *table, struct file_off off)
{
	return table->rules[unwind_row(table->starts, table->count, off.value)];
}
