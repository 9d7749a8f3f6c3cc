/* The perf_event_open call, what all of sonde's events have in common, and why the kernel refuses one. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"

enum {
	PERF_SELF = 0,
	PERF_ANY = -1, /* Thread or CPU. */
};

/* A disabled event that counts nothing, in user space only, whose records end as decode.c expects. */
struct perf_event_attr perf_base_attr(void);
/* A descriptor, or -1 with errno set. Raises the limit on descriptors if that is in the way. */
int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu);
long perf_paranoid_level(void);
/* Explains the errno of a failed perf_open for `tid`. */
struct error *perf_refusal(int code, pid_t tid) MUST_USE;
