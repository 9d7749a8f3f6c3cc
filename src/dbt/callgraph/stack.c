/* The shadow of a thread's call stack, in all the cases that replay.c leaves: new edges, longjmp, exceptions,
 * signals and coroutines. Stack pointers are compared by their difference, as only their low halves are
 * known. */
#include "dbt/callgraph/internal.h"

enum {
	FRAME_SIZE_MAX = 64 << 20,
	PARKED_MAX = 1 << 16,
	BASES_MAX = 64,
	RETURN_ADDRESS = sizeof(uint64_t),
};

static struct edge *edge_of(const struct counter *counter, const struct activation *activation)
{
	return edge_at(&counter->edges, activation->edge & ~EDGE_BASE, profiler.width);
}

void stack_open(struct counter *counter)
{
	VEC_PUSH(&counter->stack, { .edge = EDGE_BASE });
	counter->parked = MAP_OF(uint32_t, call_list);
	contexts_start(counter);
}

static void forget_parked(struct counter *counter)
{
	MAP_EACH(call_list, parked, &counter->parked)
		VEC_FREE(parked);
	map_free(&counter->parked);
}

void stack_free(struct counter *counter)
{
	forget_parked(counter);
	VEC_FREE(&counter->stack);
	contexts_free(counter);
}

static void add_totals(const struct counter *counter, struct edge *edge, int64_t sign)
{
	for (unsigned i = 0; i < profiler.width; i++)
		edge->inclusive[i] += sign * counter->totals[i];
}

static void push(struct counter *counter, struct call call, bool counts)
{
	uint32_t number = edge_add(counter, VEC_LAST(&counter->stack)->context, call.way, call.routine);
	struct edge *edge = edge_at(&counter->edges, number, profiler.width);
	VEC_PUSH(&counter->stack,
		 { call.sp, call.routine, number | (call.base ? EDGE_BASE : 0), edge->callee });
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

static call_list calls_from(const struct counter *counter, size_t first)
{
	call_list calls = { 0 };
	for (size_t depth = first; depth < counter->stack.count; depth++)
		VEC_PUSH(&calls, call_at(counter, depth));
	return calls;
}

void stack_settle(struct counter *counter, void (*read_edges)(struct counter *counter))
{
	SCOPED(vec_drop) call_list calls = calls_from(counter, 1);
	pop_to(counter, 1);
	read_edges(counter);
	contexts_start(counter);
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
		call_list *parked = map_put(&counter->parked, &VEC_LAST(&counter->stack)->sp, NULL);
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
	call_list *found = map_find(&counter->parked, &sp);
	if (!found)
		return false;
	SCOPED(vec_drop) call_list calls = *found;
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

static void push_base(struct counter *counter, uint32_t way, uint32_t to, uint32_t sp)
{
	make_room_for_base(counter);
	push(counter, (struct call){ way, to, sp, true }, true);
}

static void arrive_by_return(struct counter *counter, uint32_t to)
{
	const struct record *last = &counter->last;
	uint32_t way = record_way(last);
	size_t depth = counter->stack.count - 1;
	while (depth && counter->stack.items[depth].sp != last->sp)
		depth--;
	if (depth)
		unwind(counter, depth + 1);
	else if (!resume(counter, last->sp, way))
		return push_base(counter, way, to, last->sp + RETURN_ADDRESS);
	struct call ended = pop_call(counter);
	if (VEC_LAST(&counter->stack)->routine == to && !ended.base)
		return;
	/* A return that stands for a jump, as in a retpoline, or one to where a handler or a coroutine ends.
	 */
	if (ended.base)
		push_base(counter, ended.way, to, last->sp + RETURN_ADDRESS);
	else
		push(counter, (struct call){ ended.way, to, last->sp + RETURN_ADDRESS, false }, true);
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

static void arrive_by_jump(struct counter *counter, uint32_t to)
{
	const struct record *last = &counter->last;
	uint32_t way = record_way(last);
	struct activation top = *VEC_LAST(&counter->stack);
	size_t owner = find_owner(counter, to, last->sp);
	if (owner) {
		unwind(counter, owner + 1);
		/* A cycle of tail calls would otherwise grow without end. The call counts, but has no cost.
		 */
		if (profiler.tables.ways[way].to_entry && VEC_LAST(&counter->stack)->sp == last->sp &&
		    top.sp == last->sp) {
			push(counter, (struct call){ way, to, last->sp, false }, true);
			pop_to(counter, owner + 1);
		}
	} else if (resume(counter, last->sp - RETURN_ADDRESS, way)) {
		pop_call(counter);
		if (VEC_LAST(&counter->stack)->routine != to)
			push_base(counter, way, to, last->sp);
	} else if (!top.routine || top.sp - last->sp >= FRAME_SIZE_MAX) {
		push_base(counter, way, to, last->sp);
	} else {
		struct call call = { way, to, top.sp, false };
		if (routine_by_id(top.routine)->forwards) {
			call = call_at(counter, counter->stack.count - 1);
			call.routine = to;
			pop_to(counter, counter->stack.count - 1);
		}
		push(counter, call, true);
	}
}

void stack_arrive(struct counter *counter, uint32_t routine)
{
	if (contexts_are_full(counter))
		stack_settle(counter, harvest_edges);
	const struct record *last = &counter->last;
	uint32_t way = record_way(last);
	if (record_transfer(last) == TRANSFER_CALL)
		push(counter, (struct call){ way, routine, last->sp - RETURN_ADDRESS, false }, true);
	else if (record_transfer(last) == TRANSFER_RETURN)
		arrive_by_return(counter, routine);
	else if (counter->switched == SWITCH_TO_HANDLER)
		push_base(counter, way, routine, last->sp);
	else
		arrive_by_jump(counter, routine);
	counter->switched = SWITCH_NONE;
}
