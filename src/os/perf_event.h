/* The perf_event_open call. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/lists.h"

/* A fork copies the events, shows the thread in /proc and writes its record, all within about this time. */
#define FORK_TIME (200 * MICROSECOND)

enum {
	PERF_SELF = 0,
	PERF_ANY = -1, /* Thread or CPU. */
};

/* A descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
/* The same, as a member of the group that `leader` leads, unless that is -1. */
int perf_open_in_group(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader);
/* With the copies that threads have inherited. */
struct error *perf_enable_all(const fd_list *fds);
/* Closes events, among which are those of so many tracepoints. Skips negative descriptors. */
void perf_close_all(const fd_list *fds, size_t tracepoints);
