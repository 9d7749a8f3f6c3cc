/* The tracepoints and probes of a perf source, each hit of which is a sample with a record. */
#pragma once

#include "source/perf/perf.h"
#include "source/perf/taps.h"

struct points;

/* Takes those of `counters` that are points; `*out` stays NULL if there are none. The counters must outlive
 * it. */
struct error *points_open(const struct perf_config *config, struct counters *counters, struct points **out);
/* Appends the channels that the hits come through, for the caller to complete. */
void points_list_channels(struct points *points, channel_list *into);
/* Once the taps are open and enabled. Emits the formats. */
struct error *points_start(struct points *points, const struct taps *taps, uint64_t start,
			   struct event_sink *sink);
/* What a decoder should emit to: it completes the hits, and passes everything on to `next`. */
struct event_sink *points_sink(struct points *points, struct event_sink *next);
struct error *points_stop(struct points *points, struct event_sink *sink);
void points_drop(struct points **owner);
