/* Keeps stacks that have no names yet. Those with the same callers share them. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "rec/site.h"

struct trail_level {
	struct site site;
	uint64_t caller;
};

struct trails {
	struct map numbers; /* Of each level. */
	VEC(struct trail_level) levels;
	VEC(uint32_t) recent; /* The levels of the last one kept, outermost first. */
	VEC(struct site) sites;
};

void trails_init(struct trails *trails);
void trails_free(struct trails *trails);
uint32_t trails_keep(struct trails *trails, const struct trail *trail);
/* Valid until the next call. */
struct trail trails_get(struct trails *trails, uint32_t number);
