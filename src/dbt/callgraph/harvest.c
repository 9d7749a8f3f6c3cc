/* Turns a thread's counts of ways, steps and edges into costs of instructions, arcs and paths. */
#include "dbt/callgraph/internal.h"

/* A program has far more paths than anyone can look at. Past this many, those below a share of the total are
 * joined to the nearest caller that is above it. */
enum {
	PATHS_KEPT_WHOLE = 20000,
	PATH_SHARE = 20000,
};

struct tally *tally_new(unsigned thread, pid_t tid)
{
	uint32_t costs = profiler.width * sizeof(uint64_t);
	struct tally *tally = NEW(struct tally);
	*tally = (struct tally){
		.thread = thread,
		.tid = tid,
		.width = profiler.width,
		.spots = { .key_size = sizeof(struct spot), .value_size = costs },
		.arcs = { .key_size = sizeof(struct arc), .value_size = sizeof(struct arc_cost) + costs },
		.paths = { .key_size = sizeof(struct path), .value_size = sizeof(struct path_cost) + costs },
	};
	return tally;
}

void tally_clear(struct tally *tally)
{
	map_free(&tally->spots);
	map_free(&tally->arcs);
	map_free(&tally->paths);
	memset(tally->totals, 0, sizeof tally->totals);
	tally->pruned = false;
}

static void add_arc(struct counter *counter, const struct edge *edge)
{
	struct arc arc = { .to = routine_by_id(edge->routine), .to_nested = edge->callee % 2 };
	const struct routine *caller = routine_by_id(counter->contexts.items[edge->caller / 2].routine);
	if (caller) {
		arc.from = way_spot(edge->way, MAX(profiler.tables.ways[edge->way].length, 1) - 1);
		/* After a switch of stacks, the instruction may be another routine's. */
		if (arc.from.routine != caller)
			arc.from = (struct spot){ .routine = caller, .address = caller->entry };
		arc.from.nested = edge->caller % 2;
	}
	struct arc_cost *cost = map_put(&counter->tally->arcs, &arc, NULL);
	cost->calls += edge->calls;
	costs_add(cost->inclusive, edge->inclusive, profiler.width);
}

static void add_paths(struct counter *counter, const uint64_t *selves)
{
	struct tally *tally = counter->tally;
	size_t count = counter->contexts.count;
	const struct context *contexts = counter->contexts.items;
	SCOPED(memory_drop) uint64_t *below = xcalloc(count, sizeof *below);
	for (size_t i = count; --i;)
		below[contexts[i].caller] += below[i] += selves[i * profiler.width];
	uint64_t least = count + tally->paths.count > PATHS_KEPT_WHOLE
				 ? tally->totals[COUNT_INSTRUCTIONS] / PATH_SHARE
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
	costs_add(counter->tally->totals, counter->totals, profiler.width);
	memset(counter->totals, 0, sizeof counter->totals);
	if (profiler.config->totals_only)
		return;
	SCOPED(memory_drop)
	uint64_t *selves = xcalloc(counter->contexts.count * profiler.width, sizeof *selves);
	for (uint32_t number = 1; number < counter->edge_count; number++) {
		const struct edge *edge = edge_at(counter, number, profiler.width);
		if (!edge->calls && !edge->inclusive[COUNT_INSTRUCTIONS])
			continue;
		add_arc(counter, edge);
		costs_add(&selves[(size_t)(edge->callee / 2) * profiler.width], edge->inclusive,
			  profiler.width);
		for (unsigned i = 0; i < profiler.width; i++)
			selves[(size_t)(edge->caller / 2) * profiler.width + i] -= edge->inclusive[i];
	}
	add_paths(counter, selves);
}

static void add_step(uint64_t *costs, const struct step *step, const uint64_t *counts)
{
	uint64_t runs = costs[COUNT_INSTRUCTIONS];
	if (step->kind == STEP_BRANCH || step->kind == STEP_INDIRECT) {
		enum count made = step->kind == STEP_BRANCH ? COUNT_BRANCHES : COUNT_INDIRECTS;
		costs[made] += runs;
		costs[made + 1] += counts[2 * STEP_MISSES];
		return;
	}
	bool repeated = step->kind >= STEP_REPEATED_READ;
	enum access access = repeated ? ACCESS_READ + step->kind - STEP_REPEATED_READ : step->kind;
	if (access != ACCESS_FETCH)
		costs[COUNT_INSTRUCTIONS + access] += repeated ? counts[2 * STEP_REPETITIONS] : runs;
	costs[COUNT_FETCH_MISSES + access] += counts[2 * STEP_MISSES];
	costs[COUNT_LAST_FETCH_MISSES + access] += counts[2 * STEP_LAST_MISSES];
	costs[COUNT_FETCH_TLB_MISSES + access] += counts[2 * STEP_TLB_MISSES];
}

/* `ends` tells for each length how often the trace was left after that many instructions. */
static void add_trace(struct counter *counter, uint32_t longest, const uint64_t *ends, bool nested)
{
	const struct way_source *source = &profiler.tables.sources[longest];
	uint32_t step = source->first_step + source->step_count;
	uint64_t runs = 0;
	for (unsigned index = profiler.tables.ways[longest].length; index--;) {
		uint64_t costs[COUNT_KINDS];
		memset(costs, 0, profiler.width * sizeof *costs);
		costs[COUNT_INSTRUCTIONS] = runs += ends[index + 1];
		for (; step > source->first_step && profiler.tables.steps[step - 1].index == index; step--) {
			uint64_t *counts =
				counter->step_counts + (size_t)(step - 1) * 2 * STEP_COUNTS + nested;
			add_step(costs, &profiler.tables.steps[step - 1], counts);
			/* A trace that was cut short comes here twice. */
			for (size_t what = 0; what < STEP_COUNTS; what++)
				if (counts[2 * what])
					counts[2 * what] = 0;
		}
		struct spot spot = way_spot(longest, index);
		spot.nested = nested;
		costs_add(map_put(&counter->tally->spots, &spot, NULL), costs, profiler.width);
	}
}

/* A trace's ways are numbered in a row, but for those that the host has added. */
static void harvest_ways(struct counter *counter, bool nested)
{
	const struct tables *tables = &profiler.tables;
	uint64_t ends[TRACE_LENGTH_MAX + 1] = { 0 };
	uint32_t longest = 0, count = MIN(tables->way_count, counter->way_room);
	for (uint32_t way = 1; way <= count; way++) {
		uint64_t runs = way < count ? counter->way_counts[2 * (size_t)way + nested] : 0;
		if (longest && (way == count ||
				(runs && tables->sources[way].trace != tables->sources[longest].trace))) {
			add_trace(counter, longest, ends, nested);
			memset(ends, 0, (tables->ways[longest].length + 1) * sizeof *ends);
			longest = 0;
		}
		if (!runs || !tables->ways[way].length)
			continue;
		ends[tables->ways[way].length] += runs;
		if (tables->ways[way].length > tables->ways[longest].length)
			longest = way;
	}
}

void harvest(struct counter *counter)
{
	replay(counter);
	stack_settle(counter, harvest_edges);
	for (int nested = 0; nested < 2 && !profiler.config->totals_only; nested++)
		harvest_ways(counter, nested);
	counts_drop(counter);
}
