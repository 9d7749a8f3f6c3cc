/* Numbers the ways out of traces, and emits the code that logs them. */
#include <sys/mman.h>

#include "dbt/callgraph/internal.h"

/* More than the translator's cache can hold. */
enum {
	WAYS_MAX = 1 << 23,
	STEPS_MAX = 1 << 25,
	ROUTINES_MAX = 1 << 24,
};

struct position {
	uint64_t place; /* A trace, or an address. */
	uint64_t detail;
};

static struct map positions; /* The ways that the host has logged. */
static struct whereabouts translated;
static uint64_t translated_address;

static void *reserve(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return memory == MAP_FAILED ? xcalloc(count, size) : memory;
}

void tables_open(void)
{
	profiler.tables = (struct tables){
		.ways = reserve(WAYS_MAX, sizeof(struct way)),
		.sources = reserve(WAYS_MAX, sizeof(struct way_source)),
		.steps = profiler.simulates ? reserve(STEPS_MAX, sizeof(struct step)) : NULL,
		.routines = reserve(ROUTINES_MAX, sizeof(struct routine *)),
		.way_count = 1,
		.routine_count = 1,
	};
	profiler.tables.ways[0].transfer = TRANSFER_HOST;
	positions = MAP_OF(struct position, uint32_t);
}

static uint32_t add_way(struct way way, struct way_source source)
{
	struct tables *tables = &profiler.tables;
	tables->ways[tables->way_count] = way;
	tables->sources[tables->way_count] = source;
	return tables->way_count++;
}

/* A way that outlives its trace: it keeps the place of the last instruction, and counts none. */
static void detach(uint32_t *number, struct map *renumbered, const struct tables *former)
{
	if (!*number)
		return;
	uint32_t *known = map_put(renumbered, number, NULL);
	if (!*known) {
		struct way way = former->ways[*number];
		struct way_source source = former->sources[*number];
		if (source.trace && way.length)
			source.address += dbt_trace_pc(source.trace, way.length - 1) - source.trace->pc;
		way.length = 0;
		*known = add_way(way,
				 (struct way_source){ .address = source.address, .symbol = source.symbol });
	}
	*number = *known;
}

void tables_clear(void)
{
	struct tables *tables = &profiler.tables, former = *tables;
	SCOPED(memory_drop) struct way *ways = xcalloc(former.way_count, sizeof *ways);
	SCOPED(memory_drop) struct way_source *sources = xcalloc(former.way_count, sizeof *sources);
	former.ways = memcpy(ways, former.ways, former.way_count * sizeof *ways);
	former.sources = memcpy(sources, former.sources, former.way_count * sizeof *sources);
	tables->way_count = 1;
	tables->step_count = 0;
	map_free(&positions);
	SCOPED(map_free) struct map renumbered = MAP_OF(uint32_t, uint32_t);
	DBT_EACH_THREAD(thread)
	{
		struct counter *counter = counter_of(thread);
		detach(&counter->last.way, &renumbered, &former);
		for (uint32_t edge = 1; edge < counter->edge_count; edge++)
			detach(&edge_at(counter, edge, profiler.width)->way, &renumbered, &former);
		MAP_EACH(parked_stack, parked, &counter->parked)
			VEC_EACH(call, parked)
				detach(&call->way, &renumbered, &former);
		stack_settle(counter, harvest_edges);
	}
}

void ways_extent(uint64_t pc, uint64_t *start, uint64_t *end)
{
	translated = routine_at(pc);
	translated_address = dbt_site(pc).address;
	*start = translated.start;
	*end = translated.end;
}

void ways_begin_trace(struct emitter *e)
{
	/* The trace's first way is a model for those that the host makes. It is never logged. */
	uint64_t symbol = translated_address - (e->trace->pc - translated.start);
	e->trace->tool_number = add_way(
		(struct way){ translated.routine->id, .from_entry = translated.at_entry },
		(struct way_source){ e->trace, translated_address, symbol, profiler.tables.step_count, 0 });
	steps_begin_trace();
}

static uint32_t add_way_of(const struct dbt_trace *trace, struct dbt_way out)
{
	const struct tables *tables = &profiler.tables;
	struct way way = tables->ways[trace->tool_number];
	struct way_source source = tables->sources[trace->tool_number];
	way.length = out.done;
	way.transfer = profiler.config->totals_only ? TRANSFER_JUMP : out.transfer;
	way.taken = out.taken;
	uint32_t end = source.first_step;
	while (end < tables->step_count && tables->steps[end].index < out.done &&
	       (end == source.first_step || !tables->steps[end].begins_trace))
		end++;
	source.step_count = end - source.first_step;
	return add_way(way, source);
}

/* The jump to the helper lies in the operand of a load, so that nothing has to jump over it. */
static void emit_full_test(struct emitter *e)
{
	EMIT(e, 0x48, 0xb9); /* movabs rcx */
	uint8_t *helper = e->at;
	emit_helper(e, replay_helper, 0);
	EMIT(e, 0x0f, 0x1f, 0x00); /* nop */
	struct place sign = IN_TOOL(struct counter, cursor);
	sign.offset += 3;
	emit_memory(e, OP_LOAD_BYTE, RCX, sign);
	EMIT(e, JUMP_IF_RCX_ZERO, helper - (e->at + 2));
}

void ways_emit_record(struct emitter *e, struct dbt_way *way)
{
	if (profiler.simulates)
		steps_emit_way(e, way);
	uint32_t number = add_way_of(e->trace, *way);
	emit_borrow(e, RCX);
	emit_memory(e, WIDE | OP_LOAD, RCX, IN_TOOL(struct counter, cursor));
	emit_memory(e, OP_STORE_IMMEDIATE, 0, IN_LOG(offsetof(struct record, way)));
	emit_u32(e, number);
	emit_memory(e, OP_STORE, RSP, IN_LOG(offsetof(struct record, sp)));
	emit_memory(e, WIDE | OP_LEA, RCX, BASED(RCX, (int32_t)way_record_size(number)));
	emit_memory(e, WIDE | OP_STORE, RCX, IN_TOOL(struct counter, cursor));
	emit_full_test(e);
}

unsigned way_record_size(uint32_t way)
{
	const struct way_source *source = &profiler.tables.sources[way];
	unsigned size = sizeof(struct record);
	for (uint32_t i = 0; i < source->step_count; i++)
		size += profiler.tables.steps[source->first_step + i].words * sizeof(uint64_t);
	return size;
}

uint32_t way_cut_short(const struct dbt_trace *trace, unsigned done)
{
	uint32_t *known = map_put(&positions, &(struct position){ (uintptr_t)trace, done }, NULL);
	if (*known)
		return *known;
	*known = add_way_of(trace, (struct dbt_way){ .transfer = TRANSFER_JUMP, .done = done });
	const struct way_source *source = &profiler.tables.sources[*known];
	if (source->step_count)
		profiler.tables.ways[*known].taken =
			profiler.tables.steps[source->first_step + source->step_count - 1].taken;
	return *known;
}

uint32_t way_at(uint64_t pc, enum dbt_transfer transfer)
{
	struct whereabouts where = routine_at(pc);
	if (profiler.config->totals_only)
		transfer = TRANSFER_JUMP;
	uint64_t address = dbt_site(pc).address, detail = (uint64_t)where.routine->id << 32 | transfer;
	uint32_t *known = map_put(&positions, &(struct position){ pc, detail }, NULL);
	if (!*known)
		*known = add_way(
			(struct way){ where.routine->id, .transfer = transfer, .from_entry = where.at_entry },
			(struct way_source){ .address = address, .symbol = address - (pc - where.start) });
	return *known;
}

struct spot way_spot(uint32_t number, unsigned index)
{
	const struct way_source *source = &profiler.tables.sources[number];
	uint64_t address = source->address +
			   (source->trace ? dbt_trace_pc(source->trace, index) - source->trace->pc : 0);
	return (struct spot){ routine_by_id(profiler.tables.ways[number].routine), address,
			      address - source->symbol, false };
}
