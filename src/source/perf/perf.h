/* The perf_event source. It always reports mappings and thread names. It also takes the samples, either
 * itself, with a copy of the stack, or by running an eBPF program for each. */
#pragma once

#include "base/lists.h"
#include "source/source.h"

enum {
	PERF_COUNTERS_MAX = 8,
	STACK_COPY_MAX = 65528, /* A record's size has 16 bits. */
};

struct perf_config {
	/* The processes to follow, with their threads and future children. Empty for the whole machine. */
	pid_list pids;
	/* The one process is a started command that has not called exec yet; events begin at the exec. */
	bool from_exec;
	/* Take no samples; and do not report the mappings and threads that exist already. */
	bool mappings_only, only_new;
	/* As typed after -e. Empty: cycles where they can be counted, otherwise cpu-clock. */
	text_list counters;
	uint32_t hz; /* Used if `period` is 0. */
	uint64_t period;
	/* Emit LEAVE and ENTER, without stacks. */
	bool switches;
	bool gaps_filled; /* The reader accounts for the time that has no samples. */
	/* A perf_event program that takes the samples, or -1. Its cookie is the counter's index. That
	 * program's source then also reports TASK and EXIT, and this one does not.
	 * The kernel gives an inherited event no cookie, so bpf_get_attach_cookie is right only with
	 * `sample_cpus` or for the whole machine. Otherwise read `bpf_cookie` from the event in the
	 * program's `struct bpf_perf_event_data_kern`, or from that event's `parent` if it has one. */
	int sample_program;
	/* With a program: count on each CPU instead of in each thread, and leave the choice of threads to it.
	 * Clocks of up to 2 kHz always do, or they would miss short-lived threads. */
	bool sample_cpus;
	uint32_t hit_stack_bytes; /* Of the stack to copy at a tracepoint or a probe; 0 for no callers. */
	bool alone;               /* New threads and children are left out. */
};

struct error *perf_source_open(const struct perf_config *config, struct source **out);
/* What counter `index` turned out to be, as samples name it: "cpu-clock", "cycles:u". NULL past the last. */
const char *perf_source_counter(const struct source *source, size_t index);
/* The name of what is sampled if that is one event, otherwise NULL. */
const char *perf_source_only_event(const struct source *source);
/* The rate in use, which the kernel's limit may have lowered. */
uint32_t perf_source_hz(const struct source *source);
bool perf_source_sees_kernel(const struct source *source);
