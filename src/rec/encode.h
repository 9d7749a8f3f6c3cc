/* Builds one chunk. It has its own strings, sites and stacks, so it can be read without any other. */
#pragma once

#include "base/buffer.h"
#include "base/strpool.h"
#include "rec/writer.h"

struct chunk {
	struct strpool strings;
	struct map sites;  /* struct site to its index */
	struct map stacks; /* struct stack_key to its number */
	struct buffer events, data;
	uint64_t time; /* Of the last event. */

	/* The previous trail from its root, with the number of the stack that ends at each site. */
	VEC(struct recent_site {
		struct site site;
		uint32_t stack;
	})
	recent;
	bool recent_cut;
};

struct chunk *chunk_new(void);
void chunk_drop(struct chunk **chunk);
void chunk_add(struct chunk *chunk, const struct event *event, const struct trail *trail);
bool chunk_full(const struct chunk *chunk);
/* Names the sites, and appends the chunk's uncompressed bytes to `out`. */
void chunk_finish(struct chunk *chunk, const struct run_info *run, struct namer *namer, struct buffer *out);
