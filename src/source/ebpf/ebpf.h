/* The eBPF source: samples with stacks unwound in the kernel, and on request the scheduler's switches and
 * wake-ups and the sums of system calls. Needs privilege. */
#pragma once

#include "base/lists.h"
#include "source/ebpf/unwinder.h"
#include "source/source.h"

struct ebpf_config {
	pid_list pids; /* As in `struct perf_config`. */
	bool from_exec;
	bool switches;
	bool calls; /* Needs `switches`. */
};

struct error *ebpf_source_open(const struct ebpf_config *config, struct source **out);
/* The program for the perf source to run at each sample. */
int ebpf_source_sample_program(const struct source *source);
/* Names the samples whose cookie is `index`. The text must outlive the source. */
void ebpf_source_name_counter(struct source *source, size_t index, const char *name);

struct unwinder *ebpf_source_unwinder(struct source *source);

/* Emits HOLDER events for the threads that are waiting now; unless `all`, only for those that were in the
 * same wait at the previous call, and only once for each wait that is not for a mutex. */
struct error *ebpf_source_find_holders(struct source *source, bool all, struct event_sink *sink);
/* Nanoseconds spent so far in the sampling and scheduler programs. */
uint64_t ebpf_source_probe_time(const struct source *source);
