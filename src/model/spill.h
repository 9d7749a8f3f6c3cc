/* An array that lives in a temporary file, with a few megabytes of it in memory. A long run then costs
 * disk, not memory. It is quick while accesses stay near each other. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Items are numbered from 1, so that 0 can mean none. */
struct spill {
	size_t item_size;
	uint64_t count;
	int fd; /* -1 until something is written out. */
	struct spill_page *pages;
	struct error *failure;
};

#define SPILL_OF(type) ((struct spill){ .item_size = sizeof(type), .fd = -1 })

uint64_t spill_add(struct spill *spill, const void *item);
/* The pointers hold until the next call on this spill. After a failure, items read as zeros. */
const void *spill_at(struct spill *spill, uint64_t number);
void *spill_edit(struct spill *spill, uint64_t number);
/* The first failure, if there was one. */
struct error *spill_check(struct spill *spill);
void spill_free(struct spill *spill);
