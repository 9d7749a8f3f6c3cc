/* Where functions begin and end according to .eh_frame, which stripping leaves in place. */
#pragma once

#include "sym/image.h"
#include "sym/spans.h"

struct extents {
	struct image_section frames, header;
	struct bytes table; /* The header's search table. */
	span_list listed;   /* Stands in for it in a file that has none, as a static program may. */
};

struct extents extents_of(const struct image *image);
/* The function that covers the address. */
bool extents_find(const struct extents *extents, struct link_addr addr, struct span *function);
void extents_free(struct extents *extents);
