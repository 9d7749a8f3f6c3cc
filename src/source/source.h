/* A source only captures: it emits events, and never names or formats them. Dropped data becomes a loss
 * event in the same stream. Events need be in time order only roughly; the sorter does the rest. */
#pragma once

#include "rec/event.h"

struct source;

struct source_ops {
	/* Begins capturing, and emits what exists already: threads, mappings, waits. Their time is `start`,
	 * which was read just before this call. */
	struct error *(*start)(struct source *source, uint64_t start, struct event_sink *sink);
	/* Readable when a buffer fills or something needs a quick answer. `drain` is also called on a timer.
	 */
	int (*ready_fd)(const struct source *source);
	/* Never blocks. */
	struct error *(*drain)(struct source *source, struct event_sink *sink);
	/* Ends capturing, and emits all that is left. */
	struct error *(*stop)(struct source *source, struct event_sink *sink);
	/* Undoes every attachment and frees the source. */
	void (*close)(struct source *source);
};

struct source {
	const struct source_ops *ops;
};

static inline void source_drop(struct source **source)
{
	if (*source)
		(*source)->ops->close(TAKE(*source));
}
