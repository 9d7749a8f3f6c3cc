/* Counts every instruction and call that a program makes, and can simulate its caches and branches. */
#pragma once

#include "base/lists.h"
#include "dbt/callgraph/simulator.h"
#include "dbt/core/dbt.h"

/* A function. Its clones and its cold parts share its name, and so belong to it. */
struct routine {
	const char *name;
	const struct module *module;
	uint64_t entry; /* As in `struct site`. */
	uint32_t id;
	bool named, has_lines;
	bool stub;     /* Of the procedure linkage table. */
	bool forwards; /* Where it jumps to counts as called by its caller. */
	bool toggles;  /* Collection changes while it is active. */
};

/* One instruction. */
struct spot {
	uint64_t address;
	uint32_t routine; /* 0 as the caller of a thread's first routine. */
	uint32_t offset;  /* From the start of the symbol. */
};

struct arc {
	struct spot from;
	uint32_t to;
	uint32_t recursive; /* The callee was active already, so another call's cost holds this one's. */
};

struct arc_cost {
	uint64_t calls;
	uint64_t inclusive[];
};

/* A routine with a chain of callers, in which repetitions are folded. */
struct path {
	uint32_t caller; /* Its number, or 0. */
	uint32_t routine;
};

struct path_cost {
	uint64_t number; /* From 1, in the map's order. */
	uint64_t self[];
};

/* What a thread, or all of them, has done since the counts were last zeroed. */
struct graph_tally {
	unsigned thread; /* Its number, or 0 for all. */
	pid_t tid;
	unsigned width; /* How many of `enum cost_kind` each cost has: 1 or all. */
	uint64_t totals[COST_KINDS];
	struct map spots; /* To their costs. */
	struct map arcs;  /* To struct arc_cost. */
	struct map paths; /* To struct path_cost. */
	bool pruned;      /* The rarest paths lack some of their callers. */
};

typedef VEC(struct graph_tally *) graph_tally_list;

struct callgraph_config {
	text_list toggles; /* Patterns of names. */
	bool collect_at_start, instrument_at_start, separate_threads;
	bool by_instruction; /* Otherwise code that has no lines is counted by routine. */
	bool with_paths;
	bool totals_only;
	struct simulation simulation;
	/* Called when the program asks for a dump, with a `trigger` that says why, and when the process ends,
	 * with `end`. It may change the tallies, which are then zeroed. */
	void (*report)(const graph_tally_list *tallies, const char *trigger, struct dbt_end *end);
};

/* `config` must last. */
const struct dbt_tool *callgraph_tool(const struct callgraph_config *config);
const struct routine *routine_by_id(uint32_t id);
uint32_t routine_count(void);
