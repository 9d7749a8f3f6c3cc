/* Translated code does little itself: on a way out of a trace it appends a record to its thread's log. When
 * the log is full, C code replays it, and so counts, follows calls and simulates. While all that is wanted is
 * to count everything, jumps within a routine need no record, and hot code counts them itself. */
#pragma once

#include "dbt/callgraph/callgraph.h"
#include "dbt/core/emit.h"

enum {
	LOG_SIZE = 32 << 10,
	LOG_SLACK = 8 << 10, /* For the record that fills it, and one that the host adds. */
	/* More than the translator's cache can hold. */
	WAYS_MAX = 1 << 23,
};

/* With simulation, the words that its steps need follow it. */
struct record {
	uint32_t tag;
	uint32_t sp;       /* The low half. */
	uint64_t executed; /* Only while hot code counts. */
};

#define RECORD_TAG(way, transfer) ((way) << 2 | (transfer))

/* A way out of a trace. Way 0 leads into a thread. */
struct way {
	uint32_t routine;
	uint8_t length; /* In instructions. */
	bool to_entry;  /* As far as is known, it leads to the entry of a routine. */
	bool forwards;  /* As its routine does. */
};

struct way_source {
	const struct dbt_trace *trace; /* NULL for a way that only marks a position. */
	uint64_t address;              /* Of the trace's first instruction, as in `struct site`. */
	uint32_t offset;               /* Of that from its symbol. */
};

/* What a way gives the simulator to do. */
struct script {
	uint32_t first_step;
	uint16_t step_count, words;
	uint8_t reads, writes, branches, indirect;
	bool turns; /* It ends with a branch that goes the other way than the trace. */
};

enum step_kind {
	STEP_ACCESS, /* A fetch, or data whose address is in the log. */
	STEP_BRANCH,
	STEP_INDIRECT,
	STEP_THREAD_LOCAL,
	STEP_REPEATED, /* Takes the address and the count from the log. */
};

struct step {
	uint64_t address; /* Of the instruction; for data, what to add to the word in the log. */
	uint8_t kind, access, size;
	uint8_t index; /* Of the instruction in its trace. */
	uint8_t words; /* That it takes from the log. */
	bool taken;
};

/* What is counted for each step. Other counts follow from how often its instruction ran. */
enum step_count {
	STEP_MISSES,
	STEP_LAST_MISSES,
	STEP_TLB_MISSES,
	STEP_REPETITIONS,
	STEP_COUNTS
};

#define STEP_COUNTS_SIZE (sizeof(uint64_t) * STEP_COUNTS)

/* They grow under the lock but never move, so any thread may read them. */
struct tables {
	struct way *ways;
	struct way_source *sources;
	struct script *scripts;
	struct step *steps;
	const struct routine **routines;
	uint32_t way_count, step_count, routine_count;
};

/* A routine with a chain of callers. Number 0 is the root. */
struct context {
	uint32_t caller, routine;
	bool nested; /* The routine is among its callers. */
	bool toggled;
};

/* The calls that a context has made by one way to one routine. */
struct edge {
	uint64_t calls;
	uint32_t caller, way, routine, callee;
	uint32_t next; /* The edge that was taken after it the last time, and most likely will be again. */
	uint64_t inclusive[]; /* The totals at the returns, less those at the calls. */
};

struct edge_table {
	uint8_t *edges;
	uint32_t *slots; /* A hash table of their numbers, which count from 1. */
	uint32_t count, mask;
};

struct activation {
	uint32_t sp; /* At the entry. A tail call has its caller's. */
	uint32_t routine, edge, context;
};

/* In the `edge` of the first activation on a stack: a thread's, a coroutine's or a signal handler's. */
#define EDGE_BASE (1U << 31)

/* An activation while it is off the stack. */
struct call {
	uint32_t way, routine, sp;
	bool base;
};

typedef VEC(struct call) call_list;

enum stack_switch {
	SWITCH_NONE,
	SWITCH_TO_HANDLER,
	SWITCH_FROM_HANDLER
};

/* A thread's part, in its tool area. */
struct counter {
	int64_t cursor;    /* Into the log, from LOG_SIZE before its end; so it is full when this is not
			      negative. */
	uint64_t executed; /* Instructions, while hot code counts. */
	uint8_t log[LOG_SIZE + LOG_SLACK];
	size_t replayed;

	struct dbt_thread *thread;
	uint64_t totals[COST_KINDS];
	uint64_t harvested[COST_KINDS]; /* The part of them that is in the tally. */
	struct record last;
	uint32_t last_way;          /* Its way, during a flush. */
	enum stack_switch switched; /* Since that record. */
	bool collects;              /* Unless a context toggles that. */

	VEC(struct activation) stack; /* Its first stands for the root. */
	struct map parked;            /* The stacks of suspended coroutines. */
	VEC(struct context) contexts;
	struct map context_numbers;
	struct edge_table edges;

	struct simulator simulator;
	uint64_t *step_counts;
	uint32_t step_room;
	struct graph_tally *tally;
	_Alignas(4096) uint64_t way_counts[WAYS_MAX];
};

#define IN_LOG(offset) FROM_GS(RCX, DBT_TOOL_AREA + offsetof(struct counter, log) + LOG_SIZE + (offset))

struct profiler {
	const struct callgraph_config *config;
	unsigned width;
	bool simulates, instruments;
	bool inlines; /* Hot code counts. */
	struct tables tables;
};

extern struct profiler profiler;

/* routines.c */
struct whereabouts {
	const struct routine *routine;
	uint64_t start, end; /* Of the symbol, at run time. */
	bool at_entry;
	bool certain; /* All of that range is the routine's. */
};
struct whereabouts routine_at(uint64_t pc);

/* ways.c */
void tables_open(void);
/* Keeps only the ways that the threads' stacks refer to, without their traces. */
void tables_clear(void);
void ways_extent(uint64_t pc, uint64_t *start, uint64_t *end);
void ways_begin_trace(struct emitter *e);
void ways_emit(struct emitter *e, struct dbt_way *out);
uint32_t way_cut_short(const struct dbt_trace *trace, unsigned done);
/* A way of no instructions. */
uint32_t way_at(uint64_t pc);
/* An instruction of its trace. */
struct spot way_spot(uint32_t number, unsigned index);
/* With the words of its steps. */
unsigned way_record_size(uint32_t way);

/* steps.c */
void steps_begin_trace(void);
void steps_emit(struct emitter *e);
void steps_emit_way(struct emitter *e, const struct dbt_way *way);
struct script script_of(const struct dbt_trace *trace, unsigned done);

/* simulate.c: returns what follows the record's words in the log. */
const uint64_t *simulate(struct counter *counter, uint32_t way, const uint64_t *words, bool weight);

/* replay.c. The helper is for a full log; the others need the lock, and the thread stopped. */
void replay_helper(struct dbt_thread *thread, uint64_t unused);
void replay(struct counter *counter);
void replay_with(struct counter *counter, uint32_t way, enum dbt_transfer transfer);
/* Includes what hot code has counted since the last record. */
void replay_to_now(struct counter *counter);
void counts_drop(struct counter *counter);

/* contexts.c. These and the rest need the lock. */
void contexts_start(struct counter *counter);
void contexts_free(struct counter *counter);
bool contexts_are_full(const struct counter *counter);
uint32_t edge_add(struct counter *counter, uint32_t caller, uint32_t way, uint32_t routine);

/* stack.c */
void stack_open(struct counter *counter);
void stack_free(struct counter *counter);
/* Goes from the last record to the routine, whatever lies between. */
void stack_arrive(struct counter *counter, uint32_t routine);
/* Ends every activation for the edges' sake, has the edges read, and starts them anew. */
void stack_settle(struct counter *counter, void (*read_edges)(struct counter *counter));

/* harvest.c */
struct graph_tally *graph_tally_new(unsigned thread);
void graph_tally_clear(struct graph_tally *tally);
/* These move a thread's counts to its tally. */
void harvest_edges(struct counter *counter);
void harvest(struct counter *counter);

static inline struct counter *counter_of(struct dbt_thread *thread)
{
	return dbt_tool_area(thread);
}

static inline uint32_t record_way(const struct record *record)
{
	return record->tag >> 2;
}

static inline enum dbt_transfer record_transfer(const struct record *record)
{
	return record->tag & 3;
}

static inline struct edge *edge_at(const struct edge_table *table, uint32_t number, unsigned width)
{
	return (struct edge *)(table->edges +
			       (size_t)number * (sizeof(struct edge) + width * sizeof(uint64_t)));
}

static inline uint32_t edge_hash(uint32_t caller, uint32_t way, uint32_t routine)
{
	return (way * 0x9e3779b1 >> 10) + routine + caller * 9;
}

/* 0 if there is no such edge. */
static inline uint32_t edge_find(const struct edge_table *table, uint32_t caller, uint32_t way,
				 uint32_t routine, unsigned width)
{
	for (uint32_t at = edge_hash(caller, way, routine);; at++) {
		uint32_t number = table->slots[at & table->mask];
		const struct edge *edge = edge_at(table, number, width);
		if (!number || (edge->caller == caller && edge->way == way && edge->routine == routine))
			return number;
	}
}

static inline bool context_collects(const struct counter *counter, uint32_t context)
{
	return profiler.instruments && counter->collects != counter->contexts.items[context].toggled;
}
