/* Functions, lines and inlined calls of a Go program that has no DWARF. */
#pragma once

#include "rec/site.h"
#include "sym/go_table.h"

struct go_names {
	struct go_table table;
	uint64_t trees; /* What the offsets of inline trees count from; 0 if they are addresses or lost. */
};

struct go_names go_names_of(const struct image *image);
/* False if the address is in no Go function. The strings last as long as the image. */
bool go_names_find(const struct go_names *names, struct link_addr addr, struct site_names *out);
