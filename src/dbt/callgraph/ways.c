/* Numbers the ways out of traces, and emits the code that counts or logs them. */
#include <sys/mman.h>

#include "dbt/callgraph/internal.h"

enum {
	STEPS_MAX = 1 << 25,
	ROUTINES_MAX = 1 << 24,
	OP_ADD_SMALL = 0x83,
};

struct position {
	uint64_t place;  /* A trace, or an address. */
	uint64_t detail; /* A length, or a routine. */
};

static struct map positions; /* The ways that the host has logged. */
static struct whereabouts translated;

static void *reserve(size_t count, size_t size)
{
	void *memory = dbt_reserve(count * size);
	if (!memory)
		out_of_memory();
	return memory;
}

void tables_open(void)
{
	profiler.tables = (struct tables){
		.ways = reserve(WAYS_MAX, sizeof(struct way)),
		.sources = reserve(WAYS_MAX, sizeof(struct way_source)),
		.scripts = profiler.simulates ? reserve(WAYS_MAX, sizeof(struct script)) : NULL,
		.steps = profiler.simulates ? reserve(STEPS_MAX, sizeof(struct step)) : NULL,
		.routines = reserve(ROUTINES_MAX, sizeof(struct routine *)),
		.way_count = 1,
		.routine_count = 1,
	};
	positions = MAP_OF(struct position, uint32_t);
}

static uint32_t add_way(struct way way, struct way_source source)
{
	struct tables *tables = &profiler.tables;
	tables->ways[tables->way_count] = way;
	tables->sources[tables->way_count] = source;
	if (profiler.simulates)
		tables->scripts[tables->way_count] = (struct script){ .first_step = tables->step_count };
	return tables->way_count++;
}

struct spot way_spot(uint32_t number, unsigned index)
{
	const struct way_source *source = &profiler.tables.sources[number];
	uint64_t distance = source->trace ? dbt_trace_pc(source->trace, index) - source->trace->pc : 0;
	return (struct spot){ source->address + distance, profiler.tables.ways[number].routine,
			      source->offset + distance };
}

struct survivor {
	uint32_t *number;
	struct way way;
	struct spot spot;
};

typedef VEC(struct survivor) survivor_list;

static void add_survivor(survivor_list *survivors, uint32_t *number)
{
	struct way way = profiler.tables.ways[*number];
	if (!*number)
		return;
	VEC_PUSH(survivors, { .way = way, .spot = way_spot(*number, MAX(way.length, 1) - 1) });
	VEC_LAST(survivors)->number = number;
}

static uint32_t way_at_spot(struct way way, struct spot spot)
{
	way.length = 0;
	uint64_t detail = (uint64_t)spot.routine << 32 | way.to_entry;
	uint32_t *known = map_put(&positions, &(struct position){ spot.address, detail }, NULL);
	if (!*known)
		*known = add_way(way, (struct way_source){ .address = spot.address, .offset = spot.offset });
	return *known;
}

/* The threads have been harvested, so their only edges are those of their stacks. */
void tables_clear(void)
{
	SCOPED(vec_drop) survivor_list survivors = { 0 };
	DBT_EACH_THREAD(thread)
	{
		struct counter *counter = counter_of(thread);
		counter->last_way = record_way(&counter->last);
		add_survivor(&survivors, &counter->last_way);
		for (uint32_t edge = 1; edge < counter->edges.count; edge++)
			add_survivor(&survivors, &edge_at(&counter->edges, edge, profiler.width)->way);
		MAP_EACH(call_list, parked, &counter->parked)
			VEC_EACH(call, parked)
				add_survivor(&survivors, &call->way);
	}
	profiler.tables.way_count = 1;
	profiler.tables.step_count = 0;
	map_free(&positions);
	VEC_EACH(survivor, &survivors)
		*survivor->number = way_at_spot(survivor->way, survivor->spot);
	DBT_EACH_THREAD(thread)
	{
		struct counter *counter = counter_of(thread);
		counter->last.tag = RECORD_TAG(counter->last_way, record_transfer(&counter->last));
		stack_settle(counter, harvest_edges);
	}
}

void ways_extent(uint64_t pc, uint64_t *start, uint64_t *end)
{
	translated = routine_at(pc);
	*start = translated.start;
	*end = translated.end;
}

/* The trace's first way is a model for the others, and is never taken. */
void ways_begin_trace(struct emitter *e)
{
	uint64_t pc = e->trace->pc;
	e->trace->tool_number =
		add_way((struct way){ translated.routine->id, .forwards = translated.routine->forwards },
			(struct way_source){ e->trace, dbt_site(pc).address, pc - translated.start });
	steps_begin_trace();
}

static uint32_t add_way_of(const struct dbt_trace *trace, unsigned done)
{
	struct tables *tables = &profiler.tables;
	uint32_t number = add_way(tables->ways[trace->tool_number], tables->sources[trace->tool_number]);
	tables->ways[number].length = done;
	if (profiler.simulates)
		tables->scripts[number] = script_of(trace, done);
	return number;
}

/* Without the flags, it leaves the sum in RAX. */
static void emit_add(struct emitter *e, struct place place, uint8_t amount, bool flags_dead)
{
	if (flags_dead) {
		emit_memory(e, WIDE | OP_ADD_SMALL, 0, place);
		EMIT(e, amount);
		return;
	}
	emit_borrow(e, RAX);
	emit_memory(e, WIDE | OP_LOAD, RAX, place);
	emit_memory(e, WIDE | OP_LEA, RAX, BASED(RAX, amount));
	emit_memory(e, WIDE | OP_STORE, RAX, place);
}

/* The jump to the helper lies in the operand of a load, so that nothing has to jump over it. */
static uint8_t *emit_hidden_helper(struct emitter *e)
{
	EMIT(e, 0x48, 0xb9); /* movabs rcx */
	uint8_t *helper = e->at;
	emit_helper(e, replay_helper, 0);
	EMIT(e, 0x0f, 0x1f, 0x00); /* nop */
	return helper;
}

static void emit_record(struct emitter *e, uint32_t way, enum dbt_transfer transfer)
{
	emit_borrow(e, RCX);
	if (profiler.inlines)
		emit_add(e, IN_TOOL(struct counter, executed), profiler.tables.ways[way].length, false);
	emit_memory(e, WIDE | OP_LOAD, RCX, IN_TOOL(struct counter, cursor));
	emit_memory(e, OP_STORE_IMMEDIATE, 0, IN_LOG(offsetof(struct record, tag)));
	emit_u32(e, RECORD_TAG(way, transfer));
	emit_memory(e, OP_STORE, RSP, IN_LOG(offsetof(struct record, sp)));
	if (profiler.inlines)
		emit_memory(e, WIDE | OP_STORE, RAX, IN_LOG(offsetof(struct record, executed)));
	emit_memory(e, WIDE | OP_LEA, RCX, BASED(RCX, (int32_t)way_record_size(way)));
	emit_memory(e, WIDE | OP_STORE, RCX, IN_TOOL(struct counter, cursor));
	/* Records of one size bring the cursor to 0 exactly. Of others, only its sign tells. */
	struct place rest = IN_TOOL(struct counter, cursor);
	rest.offset += profiler.simulates ? 3 : 0;
	const uint8_t *helper = emit_hidden_helper(e);
	emit_memory(e, profiler.simulates ? OP_LOAD_BYTE : WIDE | OP_LOAD, RCX, rest);
	EMIT(e, JUMP_IF_RCX_ZERO, helper - (e->at + 2));
}

static void emit_counts(struct emitter *e, uint32_t way, bool flags_dead)
{
	struct place count = IN_TOOL(struct counter, way_counts);
	count.offset += (int32_t)(way * sizeof(uint64_t));
	emit_add(e, count, 1, flags_dead);
	emit_add(e, IN_TOOL(struct counter, executed), profiler.tables.ways[way].length, flags_dead);
}

/* Most indirect jumps are those of a switch. The target's distance from the routine's start, less the
 * routine's size, is negative for one that stays, and its upper half shows that without the flags. */
static void emit_indirect_jump(struct emitter *e, uint32_t way)
{
	emit_borrow(e, RAX);
	emit_borrow(e, RCX);
	emit_memory(e, OP_LOAD, RCX, IN_THREAD(target));
	emit_memory(e, OP_LEA, RCX, BASED(RCX, (int32_t)-translated.start));
	emit_memory(e, WIDE | OP_LEA, RCX, BASED(RCX, (int32_t)(translated.start - translated.end)));
	EMIT(e, 0x48, 0x0f, 0xc9, 0x89, 0xc9); /* bswap rcx; mov ecx, ecx */
	uint8_t *leaves = emit_short_jump(e, JUMP_IF_RCX_ZERO);
	emit_counts(e, way, false);
	uint8_t *stayed = emit_jump(e, ALWAYS, NULL);
	emit_land_short(e, leaves);
	emit_record(e, way, TRANSFER_JUMP);
	emit_land(e, stayed);
}

void ways_emit(struct emitter *e, struct dbt_way *out)
{
	if (profiler.simulates)
		steps_emit_way(e, out);
	uint32_t number = add_way_of(e->trace, out->done);
	struct way *way = &profiler.tables.ways[number];
	if (profiler.simulates)
		profiler.tables.scripts[number].turns =
			e->insn->decoded.meta.category == ZYDIS_CATEGORY_COND_BR &&
			out->taken != e->insn->taken;
	if (out->transfer != TRANSFER_JUMP || profiler.config->totals_only)
		return emit_record(e, number, profiler.config->totals_only ? TRANSFER_JUMP : out->transfer);
	uint64_t size = translated.certain ? translated.end - translated.start : 0;
	bool known_to_stay = out->target - translated.start < size;
	struct whereabouts to =
		out->indirect || known_to_stay ? (struct whereabouts){ 0 } : routine_at(out->target);
	way->to_entry = out->indirect || to.at_entry;
	if (profiler.inlines && !out->indirect && (known_to_stay || to.routine == translated.routine))
		emit_counts(e, number, emit_flags_are_dead(e, out));
	else if (profiler.inlines && out->indirect && !way->forwards && size && size <= INT32_MAX)
		emit_indirect_jump(e, number);
	else
		emit_record(e, number, TRANSFER_JUMP);
}

unsigned way_record_size(uint32_t way)
{
	return sizeof(struct record) +
	       (profiler.simulates ? profiler.tables.scripts[way].words * sizeof(uint64_t) : 0);
}

uint32_t way_cut_short(const struct dbt_trace *trace, unsigned done)
{
	uint32_t *known = map_put(&positions, &(struct position){ (uintptr_t)trace, done }, NULL);
	if (!*known)
		*known = add_way_of(trace, done);
	return *known;
}

uint32_t way_at(uint64_t pc)
{
	struct whereabouts where = routine_at(pc);
	return way_at_spot((struct way){ where.routine->id, .forwards = where.routine->forwards },
			   (struct spot){ dbt_site(pc).address, where.routine->id, pc - where.start });
}
