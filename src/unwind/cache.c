/* An entry is a header, the starts and the rules. */
#include "unwind/cache.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/map.h"
#include "os/cache.h"

enum {
	/* Raise it whenever the same file would compile to other rules. */
	RULES_VERSION = 4,
	ROW_BYTES = sizeof(uint32_t) + sizeof(struct unwind_rule),
	/* The ELF header, the program headers and, in practice, the notes. */
	HEAD_BYTES = 4096,
	BUILD_ID_DIGITS_MAX = 64,
};

struct header {
	uint64_t key;
	uint64_t count;
	uint64_t starts_hash, rules_hash;
};

static uint64_t hash_section(const struct image *image, const char *name)
{
	struct bytes bytes = image_section(image, name).bytes;
	return hash_bytes(bytes.data, bytes.size);
}

/* strip and post-link tools change a file and keep its build id. */
static uint64_t key_of(const struct image *image)
{
	struct bytes file = image_bytes(image);
	uint64_t parts[] = {
		RULES_VERSION,
		file.size,
		hash_bytes(file.data, MIN(file.size, HEAD_BYTES)),
		hash_section(image, ".eh_frame"),
		hash_section(image, ".debug_frame"),
		/* The rules for bare code come from the code itself. */
		image_build_id(image) ? 0 : hash_section(image, ".text"),
	};
	return hash_bytes(parts, sizeof parts);
}

struct cache_entry cache_entry_open(const struct image *image)
{
	const char *build_id = image_build_id(image);
	struct cache_entry entry = { .folder = cache_folder_open("unwind") };
	if (entry.folder >= 0) {
		entry.key = key_of(image);
		entry.name = xasprintf("%.*s-%016" PRIx64, BUILD_ID_DIGITS_MAX, build_id ? build_id : "none",
				       entry.key);
	}
	return entry;
}

void cache_entry_close(struct cache_entry *entry)
{
	fd_drop(&entry->folder);
	free(entry->name);
}

static struct header header_of(const struct cache_entry *entry, const struct unwind_table *table)
{
	return (struct header){
		.key = entry->key,
		.count = table->count,
		.starts_hash = hash_bytes(table->starts, table->count * sizeof *table->starts),
		.rules_hash = hash_bytes(table->rules, table->count * sizeof *table->rules),
	};
}

struct bytes cache_entry_map(const struct cache_entry *entry, struct unwind_table *table)
{
	struct bytes file = cache_file_map(entry->folder, entry->name);
	const struct header *stored = (const void *)file.data;
	if (file.size < sizeof *stored + ROW_BYTES) {
		cache_file_unmap(&file);
		return file;
	}
	size_t count = (file.size - sizeof *stored) / ROW_BYTES;
	const uint32_t *starts = (const uint32_t *)(stored + 1);
	*table = (struct unwind_table){ starts, (const struct unwind_rule *)(starts + count), count };
	struct header expected = header_of(entry, table);
	if (memcmp(stored, &expected, sizeof expected) != 0)
		cache_file_unmap(&file);
	return file;
}

void cache_entry_store(const struct cache_entry *entry, const struct unwind_table *table)
{
	if (entry->folder < 0)
		return;
	struct header header = header_of(entry, table);
	struct iovec parts[] = {
		{ &header, sizeof header },
		{ (void *)table->starts, table->count * sizeof *table->starts },
		{ (void *)table->rules, table->count * sizeof *table->rules },
	};
	cache_file_store(entry->folder, entry->name, parts, COUNT_OF(parts));
}
