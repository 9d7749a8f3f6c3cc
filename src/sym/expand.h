/* Compressed sections. Large ones are kept expanded in the cache, since expanding libc's debug data takes
 * longer than all the rest of a short command. */
#pragma once

#include "sym/elf.h"

/* All zeros is the empty set. */
struct expansions {
	VEC(void *) allocated;
	VEC(struct bytes) cached;
	size_t memory;
};

/* The contents of any section. They last as long as `owner` and the image do. */
struct error *section_contents(struct expansions *owner, const struct image *image,
			       const struct section *section, struct bytes *out);
void expansions_free(struct expansions *expansions);
