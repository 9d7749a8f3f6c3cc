/* The shadow of a thread's call stack, in all the cases that replay.c leaves: new edges, longjmp, exceptions,
 * signals and coroutines. Stack pointers are compared by their difference, as only their low halves are
 * known. */
#include "dbt/callgraph/internal.h"

enum {
	FIRST_SLOTS = 256,
	EDGE_BYTES_MAX = 8 << 20,
	FRAME_SIZE_MAX = 64 << 20,
	PARKED_MAX = 1 << 16,
	BASES_MAX = 64,
	RETURN_ADDRESS = sizeof(uint64_t),
};

static size_t edge_size(void)
{
	return sizeof(struct edge) + profiler.width * sizeof(uint64_t);
}

static struct edge *edge_of(const struct counter *counter, const struct activation *activation)
{
	return edge_at(counter, activation->edge & ~EDGE_BASE, profiler.width);
}

static void make_slots(struct counter *counter, uint32_t count)
{
	free(counter->edge_slots);
	counter->edge_slots = xcalloc(count, sizeof *counter->edge_slots);
	counter->edge_mask = count - 1;
	counter->edges = xreallocarray(counter->edges, count / 2, edge_size());
	memset(counter->edges, 0, edge_size());
	for (uint32_t number = 1; number < counter->edge_count; number++) {
		const struct edge *edge = edge_at(counter, number, profiler.width);
		*edge_slot(counter, edge->caller, edge->way, edge->routine, profiler.width) = number;
	}
}

void stack_open(struct counter *counter)
{
	counter->stack.count = counter->contexts.count = 0;
	VEC_PUSH(&counter->stack, { .edge = EDGE_BASE });
	VEC_PUSH(&counter->contexts, { 0 });
	map_free(&counter->context_numbers);
	counter->context_numbers = MAP_OF(struct path, uint32_t);
	counter->edge_count = 1;
	make_slots(counter, FIRST_SLOTS);
	if (!counter->parked.key_size)
		counter->parked = MAP_OF(uint32_t, parked_stack);
}

static void forget_parked(struct counter *counter)
{
	MAP_EACH(parked_stack, parked, &counter->parked)
		VEC_FREE(parked);
	map_free(&counter->parked);
}

void stack_free(struct counter *counter)
{
	forget_parked(counter);
	VEC_FREE(&counter->stack);
	VEC_FREE(&counter->contexts);
	map_free(&counter->context_numbers);
	free(counter->edges);
	free(counter->edge_slots);
}

/* Recursion is folded into an earlier context only where that has the same routines as its callers, so that
 * each routine's inclusive cost stays what it is. Returns the number as an edge has it. */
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
		return *known = 2 * same + 1;
	bool toggled = contexts[caller].toggled != (!nested && routine_by_id(routine)->toggles);
	VEC_PUSH(&counter->contexts, { caller, routine, nested, toggled });
	return *known = 2 * (counter->contexts.count - 1) + nested;
}

static void add_totals(const struct counter *counter, struct edge *edge, int64_t sign)
{
	for (unsigned i = 0; i < profiler.width; i++)
		edge->inclusive[i] += sign * counter->totals[i];
}

static struct edge *edge_for(struct counter *counter, uint32_t way, uint32_t routine, uint32_t *number)
{
	if (counter->edge_count > counter->edge_mask / 2)
		make_slots(counter, 2 * (counter->edge_mask + 1));
	uint32_t caller = VEC_LAST(&counter->stack)->context;
	uint32_t *slot = edge_slot(counter, caller, way, routine, profiler.width);
	if (!*slot) {
		struct edge *edge = memset(edge_at(counter, *slot = counter->edge_count++, profiler.width), 0,
					   edge_size());
		*edge = (struct edge){ caller, way, routine, context_for(counter, caller / 2, routine), 0 };
	}
	return edge_at(counter, *number = *slot, profiler.width);
}

static void push(struct counter *counter, struct call call, bool counts)
{
	uint32_t number;
	struct edge *edge = edge_for(counter, call.way, call.routine, &number);
	VEC_PUSH(&counter->stack,
		 { call.sp, call.routine, edge->callee, number | (call.base ? EDGE_BASE : 0) });
	edge->calls += counts && context_collects(counter, edge->callee);
	add_totals(counter, edge, -1);
}

static struct call call_at(const struct counter *counter, size_t depth)
{
	const struct activation *activation = &counter->stack.items[depth];
	return (struct call){ edge_of(counter, activation)->way, activation->routine, activation->sp,
			      activation->edge & EDGE_BASE };
}

static void pop_to(struct counter *counter, size_t count)
{
	while (counter->stack.count > count)
		add_totals(counter, edge_of(counter, &counter->stack.items[--counter->stack.count]), 1);
}

static parked_stack calls_from(const struct counter *counter, size_t first)
{
	parked_stack calls = { 0 };
	for (size_t depth = first; depth < counter->stack.count; depth++)
		VEC_PUSH(&calls, call_at(counter, depth));
	return calls;
}

void stack_settle(struct counter *counter, void (*read_edges)(struct counter *counter))
{
	SCOPED(vec_drop) parked_stack calls = calls_from(counter, 1);
	pop_to(counter, 1);
	read_edges(counter);
	stack_open(counter);
	VEC_EACH(call, &calls)
		push(counter, *call, false);
}

/* Leaves `count` activations. Whole stacks among the others may be resumed, by a return from their last. */
static void unwind(struct counter *counter, size_t count)
{
	for (size_t depth = counter->stack.count; depth-- > count;) {
		if (!(counter->stack.items[depth].edge & EDGE_BASE))
			continue;
		if (counter->parked.count >= PARKED_MAX)
			forget_parked(counter);
		parked_stack *parked = map_put(&counter->parked, &VEC_LAST(&counter->stack)->sp, NULL);
		VEC_FREE(parked);
		*parked = calls_from(counter, depth);
		pop_to(counter, depth);
	}
	pop_to(counter, count);
}

/* Switches that were not understood would pile up stacks without end. */
static void make_room_for_base(struct counter *counter)
{
	unsigned bases = 0;
	size_t second = 0;
	for (size_t depth = 2; depth < counter->stack.count; depth++)
		if ((counter->stack.items[depth].edge & EDGE_BASE) && !bases++)
			second = depth;
	if (bases >= BASES_MAX)
		unwind(counter, second);
}

/* Puts the stack whose last call has this stack pointer on top, as if it were called from here. */
static bool resume(struct counter *counter, uint32_t sp, uint32_t way)
{
	parked_stack *found = map_find(&counter->parked, &sp);
	if (!found)
		return false;
	SCOPED(vec_drop) parked_stack calls = *found;
	map_remove(&counter->parked, &sp);
	make_room_for_base(counter);
	calls.items[0].way = way;
	VEC_EACH(call, &calls)
		push(counter, *call, false);
	return true;
}

/* Ends the last call and those that it continues. Returns the first of them. */
static struct call pop_call(struct counter *counter)
{
	size_t depth = counter->stack.count - 1;
	const struct activation *stack = counter->stack.items;
	while (!(stack[depth].edge & EDGE_BASE) && stack[depth - 1].sp == stack[depth].sp)
		depth--;
	struct call call = call_at(counter, depth);
	pop_to(counter, depth);
	return call;
}

static void push_base(struct counter *counter, uint32_t way, const struct way *to, uint32_t sp)
{
	make_room_for_base(counter);
	push(counter, (struct call){ way, to->routine, sp, true }, true);
}

static void arrive_by_return(struct counter *counter, const struct way *to)
{
	struct record last = counter->last;
	size_t depth = counter->stack.count - 1;
	while (depth && counter->stack.items[depth].sp != last.sp)
		depth--;
	if (depth)
		unwind(counter, depth + 1);
	else if (!resume(counter, last.sp, last.way))
		return push_base(counter, last.way, to, last.sp + RETURN_ADDRESS);
	struct call ended = pop_call(counter);
	if (VEC_LAST(&counter->stack)->routine == to->routine && !ended.base)
		return;
	/* A return that stands for a jump, as in a retpoline, or one to where a handler or a coroutine ends.
	 */
	if (ended.base)
		push_base(counter, ended.way, to, last.sp + RETURN_ADDRESS);
	else
		push(counter, (struct call){ ended.way, to->routine, last.sp + RETURN_ADDRESS, false }, true);
}

/* The latest activation of the routine whose frame can hold `sp`, or 0. */
static size_t find_owner(const struct counter *counter, uint32_t routine, uint32_t sp)
{
	const struct activation *stack = counter->stack.items, *inner = NULL;
	for (size_t depth = counter->stack.count - 1; depth; depth--) {
		const struct activation *next = depth + 1 < counter->stack.count ? &stack[depth + 1] : NULL;
		if (next && (next->edge & EDGE_BASE))
			inner = NULL;
		else if (next && next->sp != stack[depth].sp)
			inner = next;
		if (stack[depth].routine == routine && stack[depth].sp - sp < FRAME_SIZE_MAX &&
		    (!inner || (int32_t)(sp - inner->sp) > 0))
			return depth;
	}
	return 0;
}

static void arrive_by_jump(struct counter *counter, const struct way *to)
{
	struct record last = counter->last;
	struct activation top = *VEC_LAST(&counter->stack);
	size_t owner = find_owner(counter, to->routine, last.sp);
	if (owner) {
		unwind(counter, owner + 1);
		/* A cycle of tail calls would otherwise grow without end. The call counts, but has no cost.
		 */
		if (to->from_entry && profiler.tables.ways[last.way].transfer == TRANSFER_JUMP &&
		    VEC_LAST(&counter->stack)->sp == last.sp && top.sp == last.sp) {
			push(counter, (struct call){ last.way, to->routine, last.sp, false }, true);
			pop_to(counter, owner + 1);
		}
	} else if (!to->from_entry && resume(counter, last.sp - RETURN_ADDRESS, last.way)) {
		pop_call(counter);
		if (VEC_LAST(&counter->stack)->routine != to->routine)
			push_base(counter, last.way, to, last.sp);
	} else if (!top.routine || top.sp - last.sp >= FRAME_SIZE_MAX) {
		push_base(counter, last.way, to, last.sp);
	} else {
		struct call call = { last.way, to->routine, top.sp, false };
		if (routine_by_id(top.routine)->forwards) {
			call = call_at(counter, counter->stack.count - 1);
			call.routine = to->routine;
			pop_to(counter, counter->stack.count - 1);
		}
		push(counter, call, true);
	}
}

void stack_arrive(struct counter *counter, const struct way *to)
{
	if (counter->edge_count * edge_size() >= EDGE_BYTES_MAX &&
	    counter->edge_count > 2 * counter->stack.count)
		stack_settle(counter, harvest_edges);
	struct record last = counter->last;
	enum dbt_transfer transfer = profiler.tables.ways[last.way].transfer;
	if (transfer == TRANSFER_CALL)
		push(counter, (struct call){ last.way, to->routine, last.sp - RETURN_ADDRESS, false }, true);
	else if (transfer == TRANSFER_RETURN)
		arrive_by_return(counter, to);
	else if (counter->enters_handler)
		push_base(counter, last.way, to, last.sp);
	else
		arrive_by_jump(counter, to);
	counter->enters_handler = false;
}
