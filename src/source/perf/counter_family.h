/* The kinds of event. The parser asks each in turn for a name, and `sonde list` for all of its names. */
#pragma once

#include "source/perf/counter.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

/* Its texts are valid during the visit. */
struct counter_entry {
	const char *name;
	const char *other_name;  /* Or NULL. */
	const char *description; /* Or NULL. */
};

struct counter_visitor {
	void (*visit)(struct counter_visitor *visitor, const struct counter_entry *entry);
};

struct counter_family {
	const char *name;  /* As `sonde list` takes it. */
	const char *title; /* As it shows it. */
	/* Appends the events that `name` stands for: none, if it is not of this family. */
	struct error *(*find)(const char *name, struct counters *into);
	/* NULL if it has no list of names. */
	struct error *(*list)(struct counter_visitor *visitor);
};

/* In the order in which they are asked. Ends with NULL. */
extern const struct counter_family *const counter_families[];

extern const struct counter_family hardware_family, software_family, tool_family, cache_family, raw_family,
	breakpoint_family, pmu_family, probe_family, tracepoint_family, pfm_family;

/* For `find`. The result is valid until the next is added. */
struct counter *counters_add(struct counters *counters, const char *event, uint32_t type, uint64_t config);

/* Of the clocks and the tool events, however they were named. */
void counter_set_usual_unit(struct counter *counter);

/* Appends a counter for each PMU that `name` matches: uncore_imc matches uncore_imc_0 and so on. */
struct error *pmu_find(const char *name, const char *terms, struct counters *into);
/* Applies "event=0x3c,edge,name=x". Without a `pmu`, only the terms that every event has. */
struct error *pmu_apply_terms(const char *pmu, const char *terms, struct counter *counter,
			      struct arena *arena);
