/* The hits of tracepoints and probes, for a trace. Its engine sets the pace, and they are fitted in by time.
 */
#pragma once

#include "source/tracing.h"

struct hit_feed;

/* Attaches, and begins to collect. */
struct error *hit_feed_open(const struct trace_config *config, const struct target *target,
			    struct hit_feed **out);
/* Emits the hits up to `time`, with the formats, notes and losses that go with them. */
struct error *hit_feed_release(struct hit_feed *feed, uint64_t time, struct event_sink *sink);
/* Ends collecting, and emits the rest. */
struct error *hit_feed_finish(struct hit_feed *feed, struct event_sink *sink);
void hit_feed_drop(struct hit_feed **owner);
