/* What `why` needs, without eBPF. It takes switches and user-space samples from a perf source if there is
 * one, and otherwise polls /proc. It looks at blocked threads through /proc, and infers the rest. */
#pragma once

#include "source/pythons.h"
#include "source/source.h"

/* The counters that the perf source must sample, with its switches. */
#define WATCH_CLOCK "cpu-clock:u"
#define WATCH_FAULTS "page-faults/period=251/u"

enum {
	WATCH_POLLED_HZ = 200
};

struct watch_config {
	pid_list pids; /* The processes to follow, with their descendants. */
	bool from_exec;
	struct source *perf; /* Or NULL. It stays the caller's, who only closes it. */
	uint32_t hz;
	struct pythons *pythons;
};

struct source *watch_source_open(const struct watch_config *config);
/* How long the recorder may sleep before the next drain. */
uint64_t watch_source_pause(struct source *source);
/* Emits HOLDER for each wait that has gone on since the last call, or for `all` waits. */
struct error *watch_source_find_holders(struct source *source, bool all, struct event_sink *sink);
/* For how long it has kept threads paused. */
uint64_t watch_source_paused_time(const struct source *source);
