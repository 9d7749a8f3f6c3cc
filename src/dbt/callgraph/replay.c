/* Replays a thread's log. This is where the time goes, so the usual cases are handled here without the lock,
 * and the loop is compiled once for plain counting and once for all the rest. */
#include <sys/mman.h>

#include "dbt/callgraph/internal.h"

#define INLINE static inline __attribute__((always_inline))

struct weighing {
	struct counter *counter;
	uint64_t *counts; /* Of the step. */
	bool weight;
};

INLINE void count(struct weighing w, enum step_count what, enum count total, uint64_t amount)
{
	w.counts[2 * what] += w.weight * amount;
	w.counter->totals[total] += w.weight * amount;
}

INLINE void simulate_access(struct weighing w, enum access access, uint64_t address, unsigned size)
{
	const struct simulation *simulation = &profiler.config->simulation;
	const struct simulator *simulator = &w.counter->simulator;
	bool data = access != ACCESS_FETCH;
	if (simulation->tlbs && cache_model_misses(&simulator->tlb[data], address, size))
		count(w, STEP_TLB_MISSES, COUNT_FETCH_TLB_MISSES + access, 1);
	if (!simulation->caches || !cache_model_misses(&simulator->first[data], address, size))
		return;
	count(w, STEP_MISSES, COUNT_FETCH_MISSES + access, 1);
	if (cache_model_misses(&simulator->last, address, size))
		count(w, STEP_LAST_MISSES, COUNT_LAST_FETCH_MISSES + access, 1);
}

/* It is taken to run upwards. */
static void simulate_repetition(struct weighing w, const struct step *step, const uint64_t *words)
{
	enum access access = step->kind == STEP_REPEATED_READ ? ACCESS_READ : ACCESS_WRITE;
	uint64_t line = MIN(profiler.config->simulation.first_data.line, TLB_PAGE);
	count(w, STEP_REPETITIONS, COUNT_INSTRUCTIONS + access, words[1]);
	for (uint64_t at = words[0], end = at + words[1] * step->size; at < end; at = (at | (line - 1)) + 1)
		simulate_access(w, access, at, 1);
}

/* Returns what follows the record's words in the log. */
INLINE const uint64_t *simulate(struct counter *counter, uint32_t way, const uint64_t *words, bool nested,
				bool weight)
{
	const struct way_source *source = &profiler.tables.sources[way];
	const struct step *step = profiler.tables.steps + source->first_step,
			  *end = step + source->step_count;
	struct weighing w = { counter,
			      counter->step_counts + (size_t)source->first_step * 2 * STEP_COUNTS + nested,
			      weight };
	for (; step < end; words += step->words, step++, w.counts += 2 * STEP_COUNTS) {
		if (step->kind <= STEP_WRITE) {
			uint64_t address = step->address + (*words & -(uint64_t)step->words) +
					   (counter->thread->fs & -(uint64_t)step->from_fs);
			counter->totals[COUNT_INSTRUCTIONS + step->kind] +=
				weight & (step->kind != STEP_FETCH);
			simulate_access(w, (enum access)step->kind, address, step->size);
		} else if (step->kind == STEP_BRANCH) {
			const struct way *out = &profiler.tables.ways[way];
			bool taken = step->index + 1 == out->length ? out->taken : step->taken;
			counter->totals[COUNT_BRANCHES] += weight;
			if (branch_is_missed(&counter->simulator, step->address, taken))
				count(w, STEP_MISSES, COUNT_BRANCH_MISSES, 1);
		} else if (step->kind == STEP_INDIRECT) {
			counter->totals[COUNT_INDIRECTS] += weight;
			if (target_is_missed(&counter->simulator, step->address, *words))
				count(w, STEP_MISSES, COUNT_INDIRECT_MISSES, 1);
		} else {
			simulate_repetition(w, step, words);
		}
	}
	return words;
}

/* The state of the loop, which the compiler can keep in registers. */
struct progress {
	struct activation *top;
	struct record last;
	uint64_t instructions;
	unsigned width;
	bool plain;
};

INLINE void add_totals(struct counter *counter, const struct progress *p, uint32_t edge, int64_t sign)
{
	uint64_t *inclusive = edge_at(counter, edge, p->width)->inclusive;
	inclusive[COUNT_INSTRUCTIONS] += sign * p->instructions;
	for (unsigned i = COUNT_INSTRUCTIONS + 1; i < p->width; i++)
		inclusive[i] += sign * counter->totals[i];
}

INLINE bool is_collecting(const struct counter *counter, const struct progress *p)
{
	return p->plain || context_collects(counter, p->top->context);
}

INLINE bool try_call(struct counter *counter, struct progress *p, struct activation *caller, uint32_t way,
		     uint32_t routine, uint32_t sp)
{
	uint32_t number = *edge_slot(counter, caller->context, way, routine, p->width);
	if (!number || caller + 1 == counter->stack.items + counter->stack.capacity)
		return false;
	if (caller != p->top)
		add_totals(counter, p, p->top->edge, 1);
	struct edge *edge = edge_at(counter, number, p->width);
	p->top = caller + 1;
	*p->top = (struct activation){ sp, routine, edge->callee, number };
	edge->calls += is_collecting(counter, p);
	add_totals(counter, p, number, -1);
	return true;
}

INLINE bool try_return(struct counter *counter, struct progress *p, uint32_t routine)
{
	struct activation *caller = p->top;
	while (caller->sp == p->last.sp && !(caller->edge & EDGE_BASE))
		caller--;
	if (caller == p->top || caller->routine != routine)
		return false;
	for (; p->top > caller; p->top--)
		add_totals(counter, p, p->top->edge, 1);
	return true;
}

/* Only a first tail call, or a jump out of a stub: anything else may close a cycle. */
INLINE bool try_jump(struct counter *counter, struct progress *p, const struct way *to)
{
	struct activation *top = p->top;
	if (!to->from_entry || top->sp != p->last.sp || (top->edge & EDGE_BASE))
		return false;
	for (const struct activation *earlier = top; earlier->sp == top->sp; earlier--)
		if (earlier->routine == to->routine || (earlier->edge & EDGE_BASE))
			return false;
	if (profiler.tables.routines[top->routine]->forwards)
		return try_call(counter, p, top - 1, edge_at(counter, top->edge, p->width)->way, to->routine,
				top->sp);
	return try_call(counter, p, top, p->last.way, to->routine, top->sp);
}

INLINE bool try_arrive(struct counter *counter, struct progress *p, const struct way *to)
{
	enum dbt_transfer transfer = profiler.tables.ways[p->last.way].transfer;
	if (transfer == TRANSFER_CALL)
		return try_call(counter, p, p->top, p->last.way, to->routine, p->last.sp - sizeof(uint64_t));
	return transfer == TRANSFER_RETURN ? try_return(counter, p, to->routine)
					   : transfer == TRANSFER_JUMP && try_jump(counter, p, to);
}

/* Returns false before a record that needs the lock. */
INLINE bool replay_usual(struct counter *counter, bool plain, unsigned width)
{
	const struct way *ways = profiler.tables.ways;
	const struct record *at = (const struct record *)(counter->log + counter->replayed);
	const struct record *end = (const struct record *)(counter->log + LOG_SIZE + counter->cursor);
	struct progress p = { VEC_LAST(&counter->stack), counter->last, counter->totals[COUNT_INSTRUCTIONS],
			      width, plain };
	uint32_t routine = counter->routine;
	uint64_t *counts = counter->way_counts + p.top->context % 2;
	bool weight = is_collecting(counter, &p);
	while (at < end) {
		const struct way *way = &ways[at->way];
		if (way->routine != routine) {
			if (!try_arrive(counter, &p, way))
				break;
			counts = counter->way_counts + p.top->context % 2;
			weight = is_collecting(counter, &p);
		}
		p.last = *at++;
		counts[2 * (size_t)p.last.way] += weight;
		p.instructions += weight * way->length;
		routine = way->transfer == TRANSFER_CALL || way->transfer == TRANSFER_RETURN ? NO_ROUTINE
											     : way->routine;
		if (width > 1)
			at = (const struct record *)simulate(counter, p.last.way, (const uint64_t *)at,
							     p.top->context % 2, weight);
	}
	counter->stack.count = p.top + 1 - counter->stack.items;
	counter->last = p.last;
	counter->totals[COUNT_INSTRUCTIONS] = p.instructions;
	counter->routine = routine;
	counter->replayed = (const uint8_t *)at - counter->log;
	if (at < end)
		return false;
	counter->replayed = 0;
	counter->cursor = -LOG_SIZE;
	return true;
}

static bool replay_some(struct counter *counter)
{
	if (profiler.simulates)
		return replay_usual(counter, false, COUNT_KINDS);
	if (profiler.config->toggles.count || !profiler.instruments || !counter->collects)
		return replay_usual(counter, false, 1);
	return replay_usual(counter, true, 1);
}

static bool has_room(const struct counter *counter)
{
	return counter->way_room >= profiler.tables.way_count &&
	       counter->step_room >= profiler.tables.step_count;
}

/* Mapped, so that a thread pays only for the counts of code that it runs. */
static void grow(uint64_t **counts, uint32_t *room, uint32_t needed, size_t size)
{
	if (*room >= needed)
		return;
	uint32_t wanted = 2 * needed;
	*counts =
		*room ? mremap(*counts, *room * size, wanted * size, MREMAP_MAYMOVE)
		      : mmap(NULL, wanted * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (*counts == MAP_FAILED)
		out_of_memory();
	*room = wanted;
}

void counts_drop(struct counter *counter)
{
	munmap(TAKE(counter->way_counts), counter->way_room * WAY_COUNTS_SIZE);
	munmap(TAKE(counter->step_counts), counter->step_room * STEP_COUNTS_SIZE);
	counter->way_room = counter->step_room = 0;
}

void replay(struct counter *counter)
{
	grow(&counter->way_counts, &counter->way_room, profiler.tables.way_count, WAY_COUNTS_SIZE);
	grow(&counter->step_counts, &counter->step_room, profiler.tables.step_count, STEP_COUNTS_SIZE);
	while (!replay_some(counter)) {
		const struct way *way =
			&profiler.tables
				 .ways[((const struct record *)(counter->log + counter->replayed))->way];
		stack_arrive(counter, way);
		counter->routine = way->routine;
	}
}

void replay_helper(struct dbt_thread *thread, uint64_t unused)
{
	(void)unused;
	struct counter *counter = counter_of(thread);
	if (has_room(counter) && replay_some(counter))
		return;
	dbt_lock(thread);
	replay(counter);
	dbt_unlock(thread);
}

void replay_with(struct counter *counter, uint32_t way, uint64_t sp)
{
	memcpy(counter->log + LOG_SIZE + counter->cursor, &(struct record){ way, sp }, sizeof(struct record));
	counter->cursor += way_record_size(way);
	replay(counter);
}
