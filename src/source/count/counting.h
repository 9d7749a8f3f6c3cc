/* Counts events in threads or on CPUs, for one run of `stat`. */
#pragma once

#include <sys/resource.h>

#include "model/tally.h"
#include "os/cpus.h"

struct counting;

struct counting_config {
	struct counters *counters; /* Those that the kernel allows only in user space are changed to that. */
	pid_list pids;             /* Empty for the whole machine. */
	cpu_list cpus;             /* Of the whole machine; empty for all. */
	enum split split;
	bool threads_alone; /* `pids` are threads, and the others of their processes are left out. */
	bool started;       /* The one process is a command that has not called exec yet. */
	bool from_exec;     /* Counting begins at that exec. */
	bool in_intervals;  /* It will be read on the way. */
	bool no_inherit, no_scale;
	struct buffer *notes;      /* Receives a line for each thing that is missing from the counts. */
	struct buffer *attributes; /* If not NULL, receives what each perf_event_open is given. */
};

/* What `config` points to must outlive the result. */
struct error *counting_open(const struct counting_config *config, struct counting **out);
struct error *counting_start(struct counting *counting);
/* Call it at `*next` at the latest, or when `counting_ready_fd` is readable. */
struct error *counting_tend(struct counting *counting, uint64_t *next);
int counting_ready_fd(const struct counting *counting);
/* Call it before a command that has ended is waited for. */
struct error *counting_stop(struct counting *counting);
/* What the command and the children that it waited for have used. */
void counting_set_usage(struct counting *counting, const struct rusage *before, const struct rusage *after);
/* Fills an empty tally with the counts since the start, or with those since the last interval. */
void counting_read(struct counting *counting, bool interval, struct tally *into);
void counting_drop(struct counting **owner);
