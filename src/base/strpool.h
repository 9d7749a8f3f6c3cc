/* Interned strings: equal texts get the same pointer and number. All zeros is the empty pool. */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/vec.h"

struct strpool {
	VEC(const char *) strings; /* By number. */
	struct map by_hash;
	struct arena arena;
};

uint32_t strpool_number(struct strpool *pool, const char *text, size_t length);
/* NULL stays NULL. */
const char *strpool_intern(struct strpool *pool, const char *text);
void strpool_free(struct strpool *pool);
