#include "sym/expand.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <zstd.h>

#include "base/map.h"
#include "os/cache.h"

enum {
	COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack. */
	EXPANDED_BYTES_MAX = 1 << 30,
	CACHED_BYTES_MIN = 256 << 10,
	CACHED_BYTES_MAX = 32 << 20,
};

struct packed {
	uint32_t method; /* 0 if the section is not compressed. */
	uint64_t size;
	struct bytes bytes;
};

static struct packed packing_of(const struct image *image, const struct section *section)
{
	struct cursor c = cursor_over(section->bytes);
	struct packed packed = { 0 };
	size_t word = image_word_size(image);
	if (section->header.sh_flags & SHF_COMPRESSED) {
		packed.method = cursor_uint(&c, word);
		packed.size = cursor_uint(&c, word);
		cursor_uint(&c, word);
	} else if (section->name[1] == 'z') {
		cursor_u32(&c);
		packed.method = ELFCOMPRESS_ZLIB;
		packed.size = __builtin_bswap64(cursor_u64(&c));
	}
	packed.bytes = cursor_bytes(&c, cursor_left(&c));
	return packed;
}

static bool expand(struct packed packed, void *out)
{
	if (packed.method == COMPRESSED_WITH_ZSTD)
		return ZSTD_decompress(out, packed.size, packed.bytes.data, packed.bytes.size) == packed.size;
	struct libdeflate_decompressor *zlib = libdeflate_alloc_decompressor();
	bool done = zlib && packed.method == ELFCOMPRESS_ZLIB && packed.bytes.size &&
		    libdeflate_zlib_decompress(zlib, packed.bytes.data, packed.bytes.size, out, packed.size,
					       NULL) == LIBDEFLATE_SUCCESS;
	libdeflate_free_decompressor(zlib);
	return done;
}

/* Several times as fast as hash_bytes, over the megabytes of a library's DWARF. */
static uint64_t checksum(struct bytes bytes)
{
	return libdeflate_crc32(0, bytes.data, bytes.size);
}

/* An entry is the contents and then their checksum. */
static bool take_cached(struct expansions *owner, int folder, const char *name, struct bytes *contents)
{
	struct bytes file = cache_file_map(folder, name);
	struct cursor c = cursor_over(file);
	contents->data = cursor_bytes(&c, contents->size).data;
	if (!contents->data || cursor_u64(&c) != checksum(*contents)) {
		cache_file_unmap(&file);
		return false;
	}
	VEC_PUSH(&owner->cached, file);
	return true;
}

struct error *section_contents(struct expansions *owner, const struct image *image,
			       const struct section *section, struct bytes *out)
{
	struct packed packed = packing_of(image, section);
	*out = packed.bytes;
	if (!packed.method)
		return NULL;
	if (packed.size > EXPANDED_BYTES_MAX - owner->memory)
		return error_new("%s expands to more than %d MiB", section->name, EXPANDED_BYTES_MAX >> 20);
	owner->memory += out->size = packed.size;

	bool worth_keeping =
		image->build_id && packed.size >= CACHED_BYTES_MIN && packed.size <= CACHED_BYTES_MAX;
	SCOPED(fd_drop) int folder = worth_keeping ? cache_folder_open("sections") : -1;
	SCOPED(memory_drop)
	char *name = folder < 0 ? NULL : xasprintf("%s-%016" PRIx64, image->build_id, checksum(packed.bytes));
	if (name && take_cached(owner, folder, name, out))
		return NULL;

	void *data = malloc(packed.size + 1);
	VEC_PUSH(&owner->allocated, data);
	if (!data || !expand(packed, data))
		return error_new("%s cannot be expanded", section->name);
	out->data = data;
	if (name) {
		uint64_t hash = checksum(*out);
		cache_file_store(folder, name,
				 (struct iovec[]){ { data, packed.size }, { &hash, sizeof hash } }, 2);
	}
	return NULL;
}

void expansions_free(struct expansions *expansions)
{
	VEC_EACH(data, &expansions->allocated)
		free(*data);
	VEC_EACH(file, &expansions->cached)
		cache_file_unmap(file);
	VEC_FREE(&expansions->allocated);
	VEC_FREE(&expansions->cached);
}
