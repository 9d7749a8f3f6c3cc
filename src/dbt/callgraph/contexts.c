/* A thread's tree of calling contexts, and the edges between them. */
#include "dbt/callgraph/internal.h"

enum {
	FIRST_SLOTS = 256,
	SLOTS_PER_EDGE = 4,
	EDGE_BYTES_MAX = 2 << 20,
};

static size_t edge_size(void)
{
	return sizeof(struct edge) + profiler.width * sizeof(uint64_t);
}

/* The newest edge gets the first place, as those of the program's start are the ones that go out of use. */
static void add_slot(struct edge_table *table, uint32_t number)
{
	const struct edge *edge = edge_at(table, number, profiler.width);
	for (uint32_t at = edge_hash(edge->caller, edge->way, edge->routine); number; at++) {
		uint32_t moved = table->slots[at & table->mask];
		table->slots[at & table->mask] = number;
		number = moved;
	}
}

static void make_slots(struct edge_table *table, uint32_t count)
{
	free(table->slots);
	table->slots = xcalloc(count, sizeof *table->slots);
	table->mask = count - 1;
	table->edges = xreallocarray(table->edges, count / SLOTS_PER_EDGE, edge_size());
	memset(table->edges, 0, edge_size());
	for (uint32_t number = 1; number < table->count; number++)
		add_slot(table, number);
}

void contexts_start(struct counter *counter)
{
	counter->contexts.count = 0;
	VEC_PUSH(&counter->contexts, { 0 });
	map_free(&counter->context_numbers);
	counter->context_numbers = MAP_OF(struct path, uint32_t);
	counter->edges.count = 1;
	make_slots(&counter->edges, FIRST_SLOTS);
}

void contexts_free(struct counter *counter)
{
	VEC_FREE(&counter->contexts);
	map_free(&counter->context_numbers);
	free(counter->edges.edges);
	free(counter->edges.slots);
}

bool contexts_are_full(const struct counter *counter)
{
	return (counter->edges.count + 1) * edge_size() >= EDGE_BYTES_MAX &&
	       counter->edges.count > 2 * counter->stack.count;
}

/* Recursion is folded into an earlier context only where that has the same routines as its callers, so that
 * each routine's inclusive cost stays what it is. */
static uint32_t context_for(struct counter *counter, uint32_t caller, uint32_t routine)
{
	uint32_t *known = map_put(&counter->context_numbers, &(struct path){ caller, routine }, NULL);
	if (*known)
		return *known;
	const struct context *contexts = counter->contexts.items;
	uint32_t same = caller;
	bool all_nested = true;
	for (; same && contexts[same].routine != routine; same = contexts[same].caller)
		all_nested &= contexts[same].nested;
	bool nested = same != 0;
	if (nested && all_nested && contexts[same].nested)
		return *known = same;
	bool toggled = contexts[caller].toggled != (!nested && routine_by_id(routine)->toggles);
	VEC_PUSH(&counter->contexts, { caller, routine, nested, toggled });
	return *known = counter->contexts.count - 1;
}

uint32_t edge_add(struct counter *counter, uint32_t caller, uint32_t way, uint32_t routine)
{
	struct edge_table *table = &counter->edges;
	uint32_t number = edge_find(table, caller, way, routine, profiler.width);
	if (number)
		return number;
	if (table->count > table->mask / SLOTS_PER_EDGE)
		make_slots(table, 2 * (table->mask + 1));
	number = table->count++;
	struct edge *edge = memset(edge_at(table, number, profiler.width), 0, edge_size());
	*edge = (struct edge){ 0, caller, way, routine, context_for(counter, caller, routine), 0 };
	add_slot(table, number);
	return number;
}
