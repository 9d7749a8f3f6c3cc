/* Attaches the user's probes for one run. Their hits are counted, or written as records to perf events. */
#pragma once

#include "base/lists.h"
#include "probe/plan.h"

struct prober;

struct prober_config {
	text_list names; /* Of the definitions. A probe's number is its place here. */
	pid_list pids;   /* Empty for the whole machine. */
	bool from_exec;  /* The one process is a started command that has not called exec yet. */
	bool follow;     /* New children too. */
	bool counting, by_thread;
};

/* Finds the places and loads the programs. */
struct error *prober_open(const struct prober_config *config, struct prober **out);
const struct probe_plan *prober_plan(const struct prober *prober, size_t number);
/* Sends the hits on a CPU to a PERF_COUNT_SW_BPF_OUTPUT event. Each record begins with a fetch_header. */
struct error *prober_connect(struct prober *prober, int cpu, int event);
struct error *prober_attach(struct prober *prober);
/* Hits count from here on. */
void prober_start(struct prober *prober);
/* No hit counts after this. The probes themselves stay until the prober is dropped, which takes a while. */
void prober_stop(struct prober *prober);
void prober_drop(struct prober **owner);

/* The hits of a probe so far. `cpu` is -1 for all, and `tid` is 0 unless they are counted by thread. */
uint64_t prober_count(const struct prober *prober, size_t number, int cpu, pid_t tid);
/* Once stopped: hits that the kernel side could not take. */
uint64_t prober_lost(const struct prober *prober);
/* Appends a line for each thing that the user should know and has not been told. */
void prober_take_notes(struct prober *prober, struct buffer *into);
