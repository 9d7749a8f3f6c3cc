/* Turns a thread's counts of ways, steps and edges into costs of instructions, arcs and paths. */
#include "dbt/callgraph/internal.h"

/* A program has far more paths than anyone can look at. Past this many, those below a share of the total are
 * joined to the nearest caller that is above it. */
enum {
	PATHS_KEPT_WHOLE = 20000,
	PATH_SHARE = 20000,
};

struct graph_tally *graph_tally_new(unsigned thread)
{
	uint32_t costs = profiler.width * sizeof(uint64_t);
	struct graph_tally *tally = NEW(struct graph_tally);
	*tally = (struct graph_tally){
		.thread = thread,
		.width = profiler.width,
		.spots = { .key_size = sizeof(struct spot), .value_size = costs },
		.arcs = { .key_size = sizeof(struct arc), .value_size = sizeof(struct arc_cost) + costs },
		.paths = { .key_size = sizeof(struct path), .value_size = sizeof(struct path_cost) + costs },
	};
	return tally;
}

void graph_tally_clear(struct graph_tally *tally)
{
	map_free(&tally->spots);
	map_free(&tally->arcs);
	map_free(&tally->paths);
	memset(tally->totals, 0, sizeof tally->totals);
	tally->pruned = false;
}

static void add_arc(struct counter *counter, const struct edge *edge)
{
	const struct context *contexts = counter->contexts.items;
	struct arc arc = { .to = edge->routine, .recursive = contexts[edge->callee].nested };
	uint32_t caller = contexts[edge->caller].routine;
	if (caller)
		arc.from = way_spot(edge->way, MAX(profiler.tables.ways[edge->way].length, 1) - 1);
	/* After a switch of stacks, the instruction may be another routine's. */
	if (arc.from.routine != caller)
		arc.from = (struct spot){ routine_by_id(caller)->entry, caller, 0 };
	struct arc_cost *cost = map_put(&counter->tally->arcs, &arc, NULL);
	cost->calls += edge->calls;
	costs_add(cost->inclusive, edge->inclusive, profiler.width);
}

static void add_paths(struct counter *counter, const uint64_t *selves)
{
	struct graph_tally *tally = counter->tally;
	size_t count = counter->contexts.count;
	const struct context *contexts = counter->contexts.items;
	SCOPED(memory_drop) uint64_t *below = xcalloc(count, sizeof *below);
	for (size_t i = count; --i;)
		below[contexts[i].caller] += below[i] += selves[i * profiler.width];
	uint64_t least = count + tally->paths.count > PATHS_KEPT_WHOLE
				 ? tally->totals[COST_INSTRUCTIONS] / PATH_SHARE
				 : 0;

	/* For each context, the path under which its callees go. */
	SCOPED(memory_drop) uint32_t *paths = xcalloc(count, sizeof *paths);
	for (size_t i = 1; i < count; i++) {
		if (!below[i])
			continue;
		uint32_t caller = paths[contexts[i].caller];
		struct path_cost *cost =
			map_put(&tally->paths, &(struct path){ caller, contexts[i].routine }, NULL);
		if (!cost->number)
			cost->number = tally->paths.count;
		costs_add(cost->self, &selves[i * profiler.width], profiler.width);
		bool kept = below[i] >= least || !caller;
		paths[i] = kept ? cost->number : caller;
		tally->pruned |= !kept && below[i] > selves[i * profiler.width];
	}
}

void harvest_edges(struct counter *counter)
{
	for (unsigned i = 0; i < profiler.width; i++)
		counter->tally->totals[i] += counter->totals[i] - counter->harvested[i];
	memcpy(counter->harvested, counter->totals, sizeof counter->totals);
	if (profiler.config->totals_only)
		return;
	SCOPED(memory_drop)
	uint64_t *selves = xcalloc(counter->contexts.count * profiler.width, sizeof *selves);
	for (uint32_t number = 1; number < counter->edges.count; number++) {
		const struct edge *edge = edge_at(&counter->edges, number, profiler.width);
		if (!edge->calls && !edge->inclusive[COST_INSTRUCTIONS])
			continue;
		add_arc(counter, edge);
		costs_add(&selves[(size_t)edge->callee * profiler.width], edge->inclusive, profiler.width);
		for (unsigned i = 0; i < profiler.width; i++)
			selves[(size_t)edge->caller * profiler.width + i] -= edge->inclusive[i];
	}
	if (profiler.config->with_paths)
		add_paths(counter, selves);
}

static void add_step(uint64_t *costs, const struct step *step, const uint64_t *counts)
{
	uint64_t runs = costs[COST_INSTRUCTIONS];
	if (step->kind == STEP_BRANCH || step->kind == STEP_INDIRECT) {
		enum cost_kind made = step->kind == STEP_BRANCH ? COST_BRANCHES : COST_INDIRECTS;
		costs[made] += runs;
		costs[made + 1] += counts[STEP_MISSES];
		return;
	}
	bool repeated = step->kind == STEP_REPEATED;
	enum access access = step->access;
	if (access != ACCESS_FETCH)
		costs[COST_INSTRUCTIONS + access] += repeated ? counts[STEP_REPETITIONS] : runs;
	costs[COST_FETCH_MISSES + access] += counts[STEP_MISSES];
	costs[COST_LAST_FETCH_MISSES + access] += counts[STEP_LAST_MISSES];
	costs[COST_FETCH_TLB_MISSES + access] += counts[STEP_TLB_MISSES];
}

/* `ends` tells for each length how often the trace was left after that many instructions. */
static void add_trace(struct counter *counter, uint32_t longest, const uint64_t *ends)
{
	const struct tables *tables = &profiler.tables;
	struct script script = profiler.simulates ? tables->scripts[longest] : (struct script){ 0 };
	uint32_t step = script.first_step + script.step_count;
	const struct routine *routine = routine_by_id(tables->ways[longest].routine);
	uint64_t runs = 0, *whole = NULL;
	if (!profiler.config->by_instruction && !routine->has_lines)
		whole = map_put(&counter->tally->spots, &(struct spot){ routine->entry, routine->id, 0 },
				NULL);
	for (unsigned index = tables->ways[longest].length; index--;) {
		uint64_t costs[COST_KINDS] = { runs += ends[index + 1] };
		for (; step > script.first_step && tables->steps[step - 1].index == index; step--) {
			uint64_t *counts = counter->step_counts + (size_t)(step - 1) * STEP_COUNTS;
			add_step(costs, &tables->steps[step - 1], counts);
			/* A trace that was cut short comes here twice. */
			memset(counts, 0, STEP_COUNTS_SIZE);
		}
		struct spot spot = way_spot(longest, index);
		costs_add(whole ? whole : map_put(&counter->tally->spots, &spot, NULL), costs,
			  profiler.width);
	}
}

/* A trace's ways are numbered in a row, but for those that the host has added. */
static void harvest_ways(struct counter *counter)
{
	const struct tables *tables = &profiler.tables;
	uint64_t ends[TRACE_LENGTH_MAX + 1] = { 0 };
	uint32_t longest = 0;
	for (uint32_t way = 1; way < tables->way_count; way++) {
		if (!counter->way_counts[way] || !tables->ways[way].length)
			continue;
		if (longest && tables->sources[way].trace != tables->sources[longest].trace) {
			add_trace(counter, longest, ends);
			memset(ends, 0, (tables->ways[longest].length + 1) * sizeof *ends);
			longest = 0;
		}
		ends[tables->ways[way].length] += counter->way_counts[way];
		if (tables->ways[way].length > tables->ways[longest].length)
			longest = way;
	}
	if (longest)
		add_trace(counter, longest, ends);
}

void harvest(struct counter *counter)
{
	replay_to_now(counter);
	stack_settle(counter, harvest_edges);
	if (!profiler.config->totals_only)
		harvest_ways(counter);
	counts_drop(counter);
}
