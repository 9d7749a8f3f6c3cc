/* What a recording's samples and waits cost, summed by stack and thread. */
#pragma once

#include "base/map.h"
#include "model/profile_filter.h"
#include "probe/hits.h"

enum measure {
	MEASURE_CPU,     /* Samples, each weighing its period. */
	MEASURE_OFF_CPU, /* The time from leaving a CPU to getting one. */
	MEASURE_WALL,    /* Both. */
};

enum activity {
	ACTIVITY_RUNNING,
	ACTIVITY_WAITING,
	ACTIVITY_PREEMPTED
};

struct cost {
	uint64_t weight;  /* Nanoseconds, or events of a counter that is no clock. */
	uint64_t count;   /* Samples and waits. */
	uint64_t off_cpu; /* The part of `weight` that was spent off the CPU. */
};

struct profile_key {
	const struct stack *stack; /* Or NULL. */
	const char *comm;          /* NULL gathers the threads that the filter left out. */
	const char *counter;       /* NULL off the CPU. */
	const char *fields; /* Of a tracepoint or a probe, and "" unless `by_fields`; otherwise NULL. */
	uint32_t pid, tid, cpu;
	enum activity activity;
};

struct profile_thread {
	struct profile_key wait;
	uint64_t since;
	bool off_cpu;
	bool ended; /* A thread leaves its CPU once more after its exit, never to return. */
};

/* Sees a profile being filled. */
struct profile_observer {
	/* After the costs that the event ends. */
	void (*event)(struct profile_observer *observer, const struct event *event);
	/* `sample` is NULL for a wait. */
	void (*cost)(struct profile_observer *observer, const struct profile_key *key,
		     const struct event *sample, struct time_range when, struct cost cost);
};

struct profile {
	struct event_sink sink;
	struct recording *rec;
	const struct profile_filter *filter;
	bool by_cpu; /* Otherwise every key's `cpu` is 0. */
	bool by_fields;
	bool only_hits; /* Every sample so far was a tracepoint's or a probe's, and there was one. */
	struct hit_reader hits;
	struct strpool field_texts;
	struct strpool *field_pool; /* If set, it takes their place. */
	bool unfolded;              /* Python stacks keep the interpreter's own functions. */
	struct map costs;           /* From struct profile_key to struct cost. */
	struct map threads;         /* Their waits in progress. */
	text_list counters;         /* Every one that has a sample, selected or not. */
	bool live;                  /* It is only `span` of a recording that goes on. */
	struct time_range span;
	struct profile_observer *observer; /* Or NULL. */
};

/* One table's or one graph's part of a profile. */
struct section {
	enum measure measure;
	const char *counter; /* NULL off the CPU, and if the recording has no samples. */
};

typedef VEC(struct section) section_list;

/* An empty profile, to be filled through its sink. `rec` and `filter` must outlive it. */
struct profile profile_of(struct recording *rec, const struct profile_filter *filter);
/* Fills it from the whole recording. */
struct error *profile_load(struct profile *profile);
/* Reads the recording of a loaded profile again, for the observer alone. */
struct error *profile_observe(const struct profile *profile, struct profile_observer *observer);
/* Charges the waits in progress up to `time`, and forgets the threads that no longer matter. */
void profile_settle(struct profile *profile, uint64_t time);
/* For how long the recording ran. */
uint64_t profile_length(const struct profile *profile);
void profile_free(struct profile *profile);

/* Fails unless the recording tells when threads were off the CPU. */
struct error *profile_needs_switches(const struct profile *profile);
/* Fails unless events tell their CPU. */
struct error *run_needs_cpus(const struct run_info *run);
/* Appends at least one section, or tells what the recording lacks. `event` picks a counter, or is NULL. */
struct error *profile_sections(const struct profile *profile, enum measure measure, const char *event,
			       section_list *sections);
/* Where the cost arose, or NULL. Every wait ends in the scheduler, so a wait's is its last user frame. */
const struct stack *profile_key_level(const struct profile_key *key);
bool section_holds(struct section section, const struct profile_key *key);
/* Whether the counts of its costs are numbers of samples. Exact counts have none, and other tools' sums
 * seldom say. */
bool profile_counts_samples(const struct profile *profile, struct section section);
/* Whether its weights are nanoseconds. */
bool section_is_time(struct section section);
bool section_is_bytes(struct section section);
/* "bytes", or one of the two words that the caller has for time and for anything else. */
const char *section_unit(struct section section, const char *time, const char *other);
/* `wanted` may leave out the modifiers: "cycles" is "cycles:u". */
bool counter_is(const char *counter, const char *wanted);

static inline void cost_add(struct cost *sum, struct cost part)
{
	sum->weight += part.weight;
	sum->count += part.count;
	sum->off_cpu += part.off_cpu;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
