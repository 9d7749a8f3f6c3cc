/* Takes one uncompressed chunk apart. */
#pragma once

#include "base/cursor.h"
#include "rec/event.h"
#include "rec/names.h"

/* A limit that a chunk has passed. */
enum excess {
	EXCESS_NONE,
	EXCESS_BYTES,
	EXCESS_ENTRIES,
	EXCESS_DEPTH
};

struct decoder {
	struct names *names;
	struct cursor about, events;
	struct bytes data;
	uint64_t time;
	enum excess excess;    /* The latest. */
	struct map late_names; /* By the path of a module, and an address. */

	/* By their numbers in the chunk. */
	VEC(const char *) strings;
	VEC(const struct module *) modules;
	VEC(const struct frame *) frames;
	VEC(size_t) site_ends; /* Site i has the frames from site_ends[i - 1] up to site_ends[i]. */
	VEC(const struct stack *) stacks;
};

/* Reads the chunk's tables into `decoder->names`. False if they are damaged. */
bool decoder_begin(struct decoder *decoder, struct bytes chunk);
/* The lists in `run` are allocated from the names' arena. */
bool decoder_run(struct decoder *decoder, struct run_info *run);
/* False at the end, or at damage, which leaves `events.failed` set. Skips kinds that it does not know. */
bool decoder_next(struct decoder *decoder, struct event *event);
/* Once, with the last chunk begun: the chunks that are read afterwards get its LATE_NAMEs. */
void decoder_take_late_names(struct decoder *decoder);
void decoder_free(struct decoder *decoder);
