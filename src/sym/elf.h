/* The inside of an image, for src/sym and src/unwind. Debug files are images too. */
#pragma once

#include <gelf.h>

#include "base/arena.h"
#include "base/vec.h"
#include "sym/file.h"
#include "sym/image.h"

struct section {
	const char *name;
	GElf_Shdr header;
	struct bytes bytes; /* Empty if they are not in the file. */
};

struct image {
	struct bytes bytes;
	struct guard *guard; /* Set if `bytes` is a file that the image has mapped. */
	void *allocation;    /* Set if `bytes` is heap memory that the image owns. */
	uid_t owner;         /* Of the file, or 0. */
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;
	VEC(struct section) sections; /* By their number in the file. */
	const char *build_id, *interpreter;
	struct arena arena;
};

/* `name` is for messages. The descriptor is not kept. */
struct error *image_from_file(int fd, const struct stat *status, const char *name, struct image **out);
struct error *image_from_path(const char *path, struct image **out);
/* Takes over `allocation`, which may be NULL, even on failure. */
struct error *image_from_memory(struct bytes bytes, void *allocation, const char *name, struct image **out);

/* Each gives NULL if there is none. */
const struct section *image_find_section(const struct image *image, const char *name);
const struct section *image_section_number(const struct image *image, size_t number);

struct note {
	const char *owner;
	uint32_t type;
	struct bytes contents;
};

/* Reads one note from a cursor over a series of them. A damaged one has no contents. */
struct note note_next(struct cursor *c, uint64_t alignment);
/* The text at an offset in a string table, or "". */
const char *string_at(struct bytes table, uint64_t offset);
char *hex_of(struct bytes bytes);

static inline size_t image_word_size(const struct image *image)
{
	return image_is_64bit(image) ? sizeof(uint64_t) : sizeof(uint32_t);
}
