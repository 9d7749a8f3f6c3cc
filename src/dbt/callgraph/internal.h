/* Translated code does little itself: on each way out of a trace it appends a record to its thread's log.
 * When the log is full, C code replays it, and so counts, follows calls and simulates. */
#pragma once

#include "dbt/callgraph/callgraph.h"
#include "dbt/core/emit.h"

enum {
	NO_ROUTINE = 0,
	LOG_SIZE = 16 << 10,
	LOG_SLACK = 8 << 10, /* For the record that fills it, and one that the host adds. */
};

/* With simulation, the words that its steps need follow it. */
struct record {
	uint32_t way;
	uint32_t sp; /* The low half. */
};

/* What replaying needs to know of a way out of a trace. Way 0 leads into a thread. */
struct way {
	uint32_t routine;
	uint8_t length;   /* In instructions. */
	uint8_t transfer; /* enum dbt_transfer */
	bool from_entry;  /* The trace begins at the routine's entry. */
	bool taken;
};

/* The rest. */
struct way_source {
	const struct dbt_trace *trace; /* NULL for a way that only marks a position. */
	uint64_t address, symbol;      /* Of the trace's first instruction, and of its symbol. */
	uint32_t first_step, step_count;
};

enum step_kind {
	STEP_FETCH = ACCESS_FETCH,
	STEP_READ = ACCESS_READ,
	STEP_WRITE = ACCESS_WRITE,
	STEP_REPEATED_READ, /* Takes the address and the count from the log. */
	STEP_REPEATED_WRITE,
	STEP_BRANCH,
	STEP_INDIRECT,
};

/* One thing to simulate. */
struct step {
	uint64_t address; /* Of the instruction; for data, what to add to the word in the log. */
	uint8_t kind, size;
	uint8_t index; /* Of the instruction in its trace. */
	uint8_t words; /* That it takes from the log. */
	bool from_fs, taken, begins_trace;
};

/* What is counted for each step. Other counts follow from how often its instruction ran. */
enum step_count {
	STEP_MISSES,
	STEP_LAST_MISSES,
	STEP_TLB_MISSES,
	STEP_REPETITIONS,
	STEP_COUNTS
};

/* They grow under the lock but never move, so any thread may read them. */
struct tables {
	struct way *ways;
	struct way_source *sources;
	struct step *steps;
	const struct routine **routines;
	uint32_t way_count, step_count, routine_count;
};

/* A routine with a chain of callers. Number 0 is the root. Edges and activations refer to one by twice its
 * number, plus one if it is nested. */
struct context {
	uint32_t caller, routine;
	bool nested; /* The routine is among its callers. */
	bool toggled;
};

/* The calls that a context has made by one way to one routine. */
struct edge {
	uint32_t caller, way, routine, callee;
	uint64_t calls;
	uint64_t inclusive[]; /* The totals at the returns, less those at the calls. */
};

struct activation {
	uint32_t sp; /* At the entry. A tail call has its caller's. */
	uint32_t routine, context;
	uint32_t edge;
};

/* In the `edge` of the first activation on a stack: a thread's, a coroutine's or a signal handler's. */
#define EDGE_BASE (1U << 31)

/* An activation while it is off the stack. */
struct call {
	uint32_t way, routine, sp;
	bool base;
};

typedef VEC(struct call) parked_stack;

/* A thread's part, in its tool area. */
struct counter {
	int64_t cursor; /* Into the log, from LOG_SIZE before its end; so it is full when this is not
			   negative. */
	uint8_t log[LOG_SIZE + LOG_SLACK];
	size_t replayed;

	struct dbt_thread *thread;
	uint64_t totals[COUNT_KINDS];
	struct record last;
	uint32_t routine; /* In which the next record goes on with no more ado, or NO_ROUTINE. */
	bool enters_handler;
	bool collects; /* Unless a context toggles that. */

	/* Two for each way, and for each count of each step: for outermost and for nested activations. */
	uint64_t *way_counts, *step_counts;
	uint32_t way_room, step_room;

	VEC(struct activation) stack; /* Its first stands for the root. */
	struct map parked;            /* The stacks of suspended coroutines. */
	VEC(struct context) contexts;
	struct map context_numbers;
	uint8_t *edges;
	uint32_t edge_count, edge_mask;
	uint32_t *edge_slots; /* A hash table of their numbers, which count from 1. */

	struct simulator simulator;
	struct tally *tally;
};

#define IN_LOG(offset) FROM_GS(RCX, DBT_TOOL_AREA + offsetof(struct counter, log) + LOG_SIZE + (offset))
#define WAY_COUNTS_SIZE (2 * sizeof(uint64_t))
#define STEP_COUNTS_SIZE (2 * sizeof(uint64_t) * STEP_COUNTS)

struct profiler {
	const struct callgraph_config *config;
	unsigned width;
	bool simulates, instruments;
	struct tables tables;
};

extern struct profiler profiler;

/* routines.c */
struct whereabouts {
	const struct routine *routine;
	uint64_t start, end; /* Of the symbol, at run time. */
	bool at_entry;
};
struct whereabouts routine_at(uint64_t pc);

/* ways.c */
void tables_open(void);
/* Keeps only the ways that the threads' stacks refer to, without their traces. */
void tables_clear(void);
void ways_extent(uint64_t pc, uint64_t *start, uint64_t *end);
void ways_begin_trace(struct emitter *e);
void ways_emit_record(struct emitter *e, struct dbt_way *way);
uint32_t way_cut_short(const struct dbt_trace *trace, unsigned done);
/* A way of no instructions. */
uint32_t way_at(uint64_t pc, enum dbt_transfer transfer);
/* An instruction of its trace. */
struct spot way_spot(uint32_t number, unsigned index);
/* With the words of its steps. */
unsigned way_record_size(uint32_t way);

/* steps.c */
void steps_begin_trace(void);
void steps_emit(struct emitter *e);
void steps_emit_way(struct emitter *e, const struct dbt_way *way);

/* replay.c. The helper is for a full log; the others need the lock, and the thread stopped. */
void replay_helper(struct dbt_thread *thread, uint64_t unused);
void replay(struct counter *counter);
void replay_with(struct counter *counter, uint32_t way, uint64_t sp);
void counts_drop(struct counter *counter);

/* stack.c. They need the lock. */
void stack_open(struct counter *counter);
void stack_free(struct counter *counter);
/* Goes from the last record to this way's routine, whatever lies between. */
void stack_arrive(struct counter *counter, const struct way *way);
/* Ends every activation for the edges' sake, has the edges read, and starts them anew. */
void stack_settle(struct counter *counter, void (*read_edges)(struct counter *counter));

/* harvest.c. They need the lock. */
struct tally *tally_new(unsigned thread, pid_t tid);
void tally_clear(struct tally *tally);
/* These move a thread's counts to its tally. */
void harvest_edges(struct counter *counter);
void harvest(struct counter *counter);

static inline struct counter *counter_of(struct dbt_thread *thread)
{
	return dbt_tool_area(thread);
}

static inline struct edge *edge_at(const struct counter *counter, uint32_t number, unsigned width)
{
	return (struct edge *)(counter->edges + number * (sizeof(struct edge) + width * sizeof(uint64_t)));
}

/* The slot that holds the edge, or the empty one where it belongs. */
static inline uint32_t *edge_slot(const struct counter *counter, uint32_t caller, uint32_t way,
				  uint32_t routine, unsigned width)
{
	uint32_t at = ((uint64_t)caller << 32 | (way ^ routine << 16)) * 0x9e3779b97f4a7c15 >> 40;
	for (;; at++) {
		uint32_t *slot = &counter->edge_slots[at & counter->edge_mask];
		const struct edge *edge = edge_at(counter, *slot, width);
		if ((edge->caller == caller && edge->way == way && edge->routine == routine) || !*slot)
			return slot;
	}
}

static inline bool context_collects(const struct counter *counter, uint32_t context)
{
	return profiler.instruments && counter->collects != counter->contexts.items[context / 2].toggled;
}
