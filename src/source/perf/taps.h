/* The open perf events. A channel is one kind of event; a tap is a channel opened for one thread, or for all,
 * on one CPU, and writes to that CPU's ring. */
#pragma once

#include "base/map.h"
#include "rec/event.h"
#include "source/perf/counter.h"
#include "source/perf/ring.h"

struct channel {
	struct perf_event_attr attr;
	const char *carries;     /* A plural noun, for losses. */
	struct counter *counter; /* Or NULL. */
	int program;             /* Takes the samples, or -1. */
	uint64_t cookie;
	bool per_cpu; /* For all threads, rather than for each followed one. */
};

struct tap {
	const struct channel *channel;
	const struct ring *ring;
	int fd, link_fd;
	uint64_t lost; /* As last read. */
};

typedef VEC(struct channel) channel_list;

struct taps {
	channel_list channels; /* Opened in this order. */
	struct rings rings;
	VEC(struct tap) open;
	struct map counters; /* From an event's id to its `struct counter *`. */
};

/* Opens the per-thread channels for `tid`, or the per-CPU ones for PERF_ANY. A thread that has ended is no
 * error. */
struct error *taps_open(struct taps *taps, pid_t tid);
/* Enables those that do not wait for an exec. */
struct error *taps_enable(const struct taps *taps);
/* Empties the rings, with the records of forks and exits among them. */
struct error *taps_read_tasks(struct taps *taps, struct event_sink *sink);
void taps_disable(const struct taps *taps);
/* How many records of a channel did not fit in `ring` since the last call. */
uint64_t taps_take_lost(struct taps *taps, const struct channel *channel, const struct ring *ring);
/* All that a channel has counted, sampled or not. */
uint64_t taps_count(const struct taps *taps, const struct channel *channel);
/* Closes the taps, and with them the copies that threads inherited. The channels and rings stay. */
void taps_close(struct taps *taps);
