/* Scheduler delay: for each thread, how long it could have run and had no CPU. */
#pragma once

#include "os/cpus.h"
#include "probe/hits.h"
#include "rec/reader.h"

struct task_latency {
	const char *comm;
	uint32_t pid, tid;
	unsigned threads; /* More than 1 after merging, and the ids are then the first one's. */
	uint64_t runtime;
	uint64_t switches;      /* Times it got a CPU. */
	uint64_t delays, delay; /* How many delays are known, and their sum. */
	uint64_t longest, longest_end;
};

enum latency_key {
	LATENCY_AVERAGE,
	LATENCY_LONGEST,
	LATENCY_SWITCHES,
	LATENCY_RUNTIME,
	LATENCY_TOTAL,
	LATENCY_NAME,
	LATENCY_KEYS
};

/* Set `cpus`, and leave the rest zero. */
struct latencies {
	cpu_list cpus; /* Only what happened on these; empty for all. */
	VEC(struct task_latency) tasks;
	uint64_t unknown; /* Switches after a sleep whose wake-up was not recorded. */

	struct event_sink sink;
	struct map threads;
	struct map runners; /* From a CPU to the thread that a tracepoint last gave it. */
	uint64_t gaps;      /* Times that another left it. */
	bool own_switches;  /* The recording has LEAVE and ENTER, so tracepoints would only repeat them. */
	bool has_switches, has_wake_ups;
	struct hit_reader hits;
	struct strpool names;
};

/* The names live as long as both. */
struct error *latencies_load(struct latencies *latencies, struct recording *rec);
void latencies_merge_by_name(struct latencies *latencies);
/* Largest first. `keys` ends with LATENCY_KEYS. */
void latencies_sort(struct latencies *latencies, const enum latency_key *keys);
void latencies_free(struct latencies *latencies);

/* For latency_hits.c. A thread became runnable without leaving a CPU. */
void latencies_wake(struct latencies *latencies, uint32_t tid, uint64_t time);
/* Where switches are missing, or one would pass for a long run or delay. */
void latencies_forget(struct latencies *latencies);
/* Takes the scheduler's tracepoints, which perf sched record writes, as switches and wake-ups. */
void latencies_take_hit(struct latencies *latencies, const struct event *event);

static inline uint64_t latency_average(const struct task_latency *task)
{
	return task->delays ? task->delay / task->delays : 0;
}
