/* Replays a thread's log. This is where the time goes, so the usual cases are handled here without the lock,
 * and the loop is compiled once for each kind of run. */
#include <sys/mman.h>

#include "dbt/callgraph/internal.h"

#define INLINE static inline __attribute__((always_inline))

enum {
	RECORDS_MAX = (LOG_SIZE + LOG_SLACK) / sizeof(struct record)
};

/* The state of the loop, which the compiler can keep in registers. */
struct progress {
	struct counter *counter;
	struct edge_table edges;
	struct activation *top;
	const struct record *last;
	struct edge *taken; /* Last. */
	uint64_t instructions;
	unsigned width;
	bool inlines;
};

INLINE void add_totals(const struct progress *p, uint32_t edge, int64_t sign)
{
	uint64_t *restrict inclusive = edge_at(&p->edges, edge, p->width)->inclusive;
	const uint64_t *restrict totals = p->counter->totals;
	if (p->width == 1)
		*inclusive += sign * (p->inlines ? p->last->executed : p->instructions);
	else
		for (unsigned i = 0; i < p->width; i++)
			inclusive[i] += sign * totals[i];
}

INLINE bool is_collecting(const struct progress *p, uint32_t context)
{
	return p->inlines || context_collects(p->counter, context);
}

/* `caller` is the top, or the one below if the call takes the top's place. The stack has room for a call in
 * every record. */
INLINE bool try_call(struct progress *p, struct activation *caller, uint32_t way, uint32_t routine,
		     uint32_t sp)
{
	uint32_t number = p->taken->next;
	struct edge *edge = edge_at(&p->edges, number, p->width);
	if (edge->way != way || edge->routine != routine || edge->caller != caller->context) {
		if (!(number = edge_find(&p->edges, caller->context, way, routine, p->width)))
			return false;
		edge = edge_at(&p->edges, p->taken->next = number, p->width);
	}
	if (caller != p->top)
		add_totals(p, p->top->edge, 1);
	p->taken = edge;
	p->top = caller + 1;
	p->top->sp = sp;
	p->top->edge = number;
	edge->calls += is_collecting(p, edge->callee);
	p->top->routine = routine;
	add_totals(p, number, -1);
	p->top->context = edge->callee;
	return true;
}

INLINE bool try_return(struct progress *p, uint32_t routine)
{
	struct activation *top = p->top, *caller = top - 1;
	if (top->sp != p->last->sp || (top->edge & EDGE_BASE))
		return false;
	if (__builtin_expect(caller->sp == top->sp, false)) {
		while (caller->sp == top->sp && !(caller->edge & EDGE_BASE))
			caller--;
		for (const struct activation *each = caller + 1; caller->routine == routine && each < top;
		     each++)
			add_totals(p, each->edge, 1);
	}
	if (caller->routine != routine)
		return false;
	add_totals(p, top->edge, 1);
	p->top = caller;
	return true;
}

/* A tail call that closes no cycle. */
INLINE bool try_jump(struct progress *p, uint32_t routine)
{
	struct activation *top = p->top;
	const struct way *way = &profiler.tables.ways[record_way(p->last)];
	if (!way->to_entry || top->sp != p->last->sp)
		return false;
	if (way->forwards)
		return !(top->edge & EDGE_BASE) &&
		       try_call(p, top - 1, edge_at(&p->edges, top->edge, p->width)->way, routine, top->sp);
	for (const struct activation *earlier = top; earlier->sp == top->sp; earlier--)
		if (earlier->routine == routine || (earlier->edge & EDGE_BASE))
			return false;
	return try_call(p, top, record_way(p->last), routine, top->sp);
}

INLINE bool try_arrive(struct progress *p, uint32_t routine)
{
	enum dbt_transfer transfer = record_transfer(p->last);
	if (transfer == TRANSFER_CALL)
		return try_call(p, p->top, record_way(p->last), routine, p->last->sp - sizeof(uint64_t));
	if (transfer == TRANSFER_RETURN)
		return try_return(p, routine);
	if (transfer == TRANSFER_HOST)
		return routine == p->top->routine && p->counter->switched == SWITCH_NONE;
	return routine == p->top->routine || try_jump(p, routine);
}

/* Returns false before a record that needs the lock. */
INLINE bool replay_usual(struct counter *counter, bool inlines, unsigned width)
{
	const struct way *ways = profiler.tables.ways;
	const struct record *at = (const struct record *)(counter->log + counter->replayed);
	const struct record *end = (const struct record *)(counter->log + LOG_SIZE + counter->cursor);
	struct progress p = {
		.counter = counter,
		.edges = counter->edges,
		.top = VEC_LAST(&counter->stack),
		.last = &counter->last,
		.taken = edge_at(&counter->edges, 0, width),
		.instructions = counter->totals[COST_INSTRUCTIONS],
		.width = width,
		.inlines = inlines,
	};
	while (at < end && try_arrive(&p, ways[record_way(at)].routine)) {
		uint32_t way = record_way(at);
		bool weight = is_collecting(&p, p.top->context);
		counter->way_counts[way] += weight;
		if (!inlines)
			p.instructions += (uint64_t)weight * ways[way].length;
		p.last = at++;
		if (width > 1) {
			counter->totals[COST_INSTRUCTIONS] = p.instructions;
			at = (const struct record *)simulate(counter, way, (const uint64_t *)at, weight);
		}
	}
	counter->stack.count = p.top + 1 - counter->stack.items;
	counter->last = *p.last;
	counter->totals[COST_INSTRUCTIONS] = inlines ? counter->last.executed : p.instructions;
	counter->replayed = at < end ? (const uint8_t *)at - counter->log : 0;
	if (at >= end)
		counter->cursor = -LOG_SIZE;
	return at >= end;
}

__attribute__((noinline)) static bool replay_inlined(struct counter *counter)
{
	return replay_usual(counter, true, 1);
}

static bool replay_some(struct counter *counter)
{
	if (profiler.inlines)
		return replay_inlined(counter);
	return profiler.simulates ? replay_usual(counter, false, COST_KINDS)
				  : replay_usual(counter, false, 1);
}

/* Mapped, so that a thread pays only for the counts of code that it runs. */
static void make_step_room(struct counter *counter)
{
	if (counter->step_room >= profiler.tables.step_count)
		return;
	size_t size = counter->step_room * STEP_COUNTS_SIZE;
	counter->step_room = 2 * profiler.tables.step_count;
	size_t wanted = counter->step_room * STEP_COUNTS_SIZE;
	counter->step_counts =
		size ? mremap(counter->step_counts, size, wanted, MREMAP_MAYMOVE)
		     : mmap(NULL, wanted, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (counter->step_counts == MAP_FAILED)
		out_of_memory();
}

void counts_drop(struct counter *counter)
{
	madvise(counter->way_counts, profiler.tables.way_count * sizeof(uint64_t), MADV_DONTNEED);
	if (counter->step_room)
		munmap(TAKE(counter->step_counts), counter->step_room * STEP_COUNTS_SIZE);
	counter->step_room = 0;
}

void replay(struct counter *counter)
{
	make_step_room(counter);
	for (;;) {
		VEC_RESERVE(&counter->stack, counter->stack.count + RECORDS_MAX);
		if (replay_some(counter))
			return;
		const struct record *next = (const struct record *)(counter->log + counter->replayed);
		stack_arrive(counter, profiler.tables.ways[record_way(next)].routine);
		/* The next try finds itself at a jump within the routine. */
		counter->last.tag = RECORD_TAG(record_way(&counter->last), TRANSFER_JUMP);
	}
}

void replay_helper(struct dbt_thread *thread, uint64_t unused)
{
	(void)unused;
	struct counter *counter = counter_of(thread);
	if (counter->step_room >= profiler.tables.step_count &&
	    counter->stack.capacity - counter->stack.count >= RECORDS_MAX && replay_some(counter))
		return;
	dbt_lock(thread);
	replay(counter);
	dbt_unlock(thread);
}

void replay_with(struct counter *counter, uint32_t way, enum dbt_transfer transfer)
{
	counter->executed += profiler.tables.ways[way].length;
	struct record record = { RECORD_TAG(way, transfer), counter->thread->regs[RSP], counter->executed };
	memcpy(counter->log + LOG_SIZE + counter->cursor, &record, sizeof record);
	counter->cursor += way_record_size(way);
	replay(counter);
}

void replay_to_now(struct counter *counter)
{
	replay(counter);
	if (profiler.inlines && counter->executed != counter->last.executed)
		replay_with(counter, way_at(counter->thread->pc), TRANSFER_JUMP);
}
