/* Counters: from what the user types after -e to events that this kernel accepts from this user. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/lists.h"
#include "source/perf/access.h"

/* In a list of typed events, an item that begins so holds a filter for the item before it. */
#define COUNTER_FILTER_PREFIX "--filter="

enum {
	COUNTER_TEXT_MAX = 200,             /* Of one event, as typed. */
	COUNTER_TYPE_PROBE = INT32_MAX - 1, /* One of the user's definitions, which `event` names. */
	COUNTER_TYPE_TOOL = INT32_MAX,      /* sonde measures it without the kernel's help. */
};

enum tool_event {
	TOOL_DURATION,
	TOOL_USER_TIME,
	TOOL_SYSTEM_TIME,
	TOOL_RUN_DELAY,
	TOOL_FREQUENCY,
	TOOL_THERMAL,
	TOOL_QUOTA,
};

struct counter_modifiers {
	bool user, kernel, hypervisor; /* u, k, h. With none of them, all count. */
	bool guest, host;              /* G, H */
	bool not_idle;                 /* I */
	bool pinned, exclusive;        /* D, e */
	bool weak;                     /* W: its group may be broken up if it does not fit. */
	unsigned precision;            /* How many times p was given. */
};

struct counter {
	const char *event; /* The usual name, without modifiers. */
	const char *label; /* As typed. */
	uint32_t type;     /* These five are as in perf_event_attr. */
	uint32_t bp_type;
	uint64_t config, config1, config2;
	struct counter_modifiers modifiers;
	unsigned group;     /* Counters of one group are neighbours, and share a number above 0. */
	const char *filter; /* For a tracepoint, or NULL. */
	const char *cpus;   /* The only CPUs on which its PMU counts, as a list, or NULL. */
	bool shared;        /* It counts for a part of the machine, and cannot follow a thread. */
	double scale;       /* Turns a count into `unit`. */
	const char *unit;   /* Or NULL. */

	uint32_t hz; /* Used if `period` is 0. */
	uint64_t period;
	uint64_t members; /* For a tracepoint or a probe, the `sample_type` of its samples; otherwise 0. */
	char name[COUNTER_TEXT_MAX + 56]; /* As samples name it. */
	uint64_t sampled;                 /* The sum of the periods of the samples decoded so far. */
};

/* All zeros is the empty list. */
struct counters {
	VEC(struct counter) each;
	unsigned groups;
	struct arena arena;
};

/* Appends what the values of -e name. Each may be a list, with groups and wildcards. */
struct error *counters_parse(const text_list *typed, struct counters *into);
void counters_free(struct counters *counters);

/* Sets the members of `attr` that say what is counted. */
void counter_select(const struct counter *counter, struct perf_event_attr *attr);
/* Gives an open event its counter's filter, if there is one. */
struct error *counter_apply_filter(const struct counter *counter, int fd);
/* Whether the errno of a failed perf_open means that the machine has no such event. */
bool counter_is_absent(int code);
/* Whether a user who may count only in user space would always read 0. */
bool counter_needs_kernel(const struct counter *counter);
/* The error for that. `verb` is "count" or "sample". */
struct error *counter_kernel_denied(const struct counter *counter, const char *verb) MUST_USE;
/* Appends a line, unless `notes` has it already. */
void note_once(struct buffer *notes, const char *format, ...) PRINTF_LIKE(2, 3);
/* Brings `name` up to date with the modifiers. */
void counter_spell(struct counter *counter);
/* That of a software or a generic hardware event, or NULL. */
const char *counter_generic_name(uint32_t type, uint64_t config);

/* Tries to sample the counter on sonde itself, and asks for less until the kernel accepts it. Appends a line
 * to `notes` for each thing given up. */
struct error *counter_settle(struct counter *counter, struct buffer *notes);
/* For sampling. */
struct perf_event_attr counter_attr(const struct counter *counter);
/* The nanoseconds between samples if it is a clock, otherwise 0. */
uint64_t counter_interval(const struct counter *counter);

static inline bool counter_sees_kernel(const struct counter *counter)
{
	const struct counter_modifiers *m = &counter->modifiers;
	return m->kernel || !(m->user || m->hypervisor);
}

static inline bool counter_is_point(const struct counter *counter)
{
	return counter->type == PERF_TYPE_TRACEPOINT || counter->type == COUNTER_TYPE_PROBE;
}

static inline bool counter_is_software(const struct counter *counter, uint64_t config)
{
	return counter->type == PERF_TYPE_SOFTWARE && counter->config == config;
}

static inline bool counter_is_tool(const struct counter *counter, enum tool_event event)
{
	return counter->type == COUNTER_TYPE_TOOL && counter->config == event;
}

static inline bool counter_is_clock(const struct counter *counter)
{
	return counter_is_software(counter, PERF_COUNT_SW_CPU_CLOCK) ||
	       counter_is_software(counter, PERF_COUNT_SW_TASK_CLOCK);
}
