/* What `stat` shows: a count of each event in each place. It does not matter here who counted. */
#pragma once

#include "source/perf/counter.h"

enum split {
	SPLIT_NONE,
	SPLIT_THREAD,
	SPLIT_CPU,
	SPLIT_CORE,
	SPLIT_DIE,
	SPLIT_SOCKET,
	SPLIT_NODE,
};

/* A thread, some CPUs, or with SPLIT_NONE everything. */
struct tally_place {
	char name[32]; /* The thread's name, or "CPU3", "S0-D0-C1". */
	int id;        /* Of the thread or the one CPU. */
	unsigned cpus;
};

enum count_state {
	COUNT_ELSEWHERE, /* The event is counted in other places only. */
	COUNT_NOT_SUPPORTED,
	COUNT_NOT_COUNTED, /* It exists, but never ran. */
	COUNT_COUNTED,
};

/* As the kernel gives it. The times are nanoseconds. */
struct raw_count {
	uint64_t value, enabled, running;
};

/* One figure over repeated runs. All zeros is the empty series. */
struct series {
	unsigned runs;
	double mean, squares, least, most;
};

struct count {
	enum count_state state;
	double value; /* In the counter's unit, and scaled up to the time enabled. */
	double enabled, running;
	bool lower_bound;
	struct series series; /* Of `value`, after tally_merge. */
};

/* Set `counters` and `split`, and leave the rest zero. */
struct tally {
	const struct counters *counters;
	enum split split;
	VEC(struct tally_place) places;
	VEC(struct count) counts;

	uint64_t wall;
	uint64_t time;  /* For one of several intervals, when it ended, from the start. Otherwise 0. */
	bool has_usage; /* The next two are known. */
	uint64_t user, system;
	struct series walls; /* After tally_merge. */
};

/* A figure derived from a count. */
struct metric {
	const char *unit; /* "insn per cycle"; NULL if there is no figure. */
	double value;
	enum metric_form {
		METRIC_PLAIN,
		METRIC_RATIO,
		METRIC_PERCENT,
		METRIC_FINE_PERCENT,
	} form;
};

/* Its counts begin as COUNT_ELSEWHERE. */
void tally_add_place(struct tally *tally, const struct tally_place *place);
void tally_free(struct tally *tally);
/* Adds a run to those in `total`, which then holds their means. Both have the same places. */
void tally_merge(struct tally *total, const struct tally *run);
/* None if a count that it needs is missing. */
struct metric tally_metric(const struct tally *tally, size_t place, size_t index);

static inline struct count *tally_count(const struct tally *tally, size_t place, size_t counter)
{
	return &tally->counts.items[place * tally->counters->each.count + counter];
}

struct raw_count raw_minus(struct raw_count a, struct raw_count b);
/* One thread may be counted in parts, on each CPU or each type of core. A part then stands still while the
 * thread is elsewhere, which is no reason to scale it up. So parts are first joined into a whole... */
void raw_join(struct raw_count *whole, struct raw_count part);
/* ...and then each is scaled by the time for which the whole did not run. `unit` multiplies its value. */
void count_add(struct count *count, struct raw_count part, struct raw_count whole, double unit, bool scale);
/* The percentage of the time enabled for which it ran. */
double count_running_percent(const struct count *count);

double series_deviation(const struct series *series);
/* The standard error of the mean, and the same as a percentage of the mean. */
double series_error(const struct series *series);
double series_error_percent(const struct series *series);
