#include "model/window.h"

#include "model/profile_tree.h"

enum {
	SLICES_PER_NAMES = 8, /* Then the stacks that have left the window are forgotten. */
	LATENESS_PERCENT = 2, /* Ticks are never quite on time. */
};

static void slice_free(struct slice *slice)
{
	map_free(&slice->costs);
	VEC_FREE(&slice->carried);
}

static void drop_old_slices(struct window *window)
{
	uint64_t end = VEC_LAST(&window->slices)->span.to;
	uint64_t length = window->length + window->length / 100 * LATENESS_PERCENT;
	struct slice *oldest = window->slices.items;
	while (window->slices.count > 1 && end - oldest->span.from > length) {
		slice_free(oldest);
		memmove(oldest, oldest + 1, --window->slices.count * sizeof *oldest);
	}
}

static void close_slice(struct window *window, uint64_t time)
{
	struct profile *gathered = &window->gathered;
	profile_settle(gathered, time);
	window->next.span.to = time;
	window->next.costs = gathered->costs;
	gathered->costs = MAP_OF(struct profile_key, struct cost);
	VEC_PUSH(&window->slices, window->next);
	window->slices_named++;

	window->next = (struct slice){ .span.from = time };
	MAP_EACH(struct profile_thread, thread, &gathered->threads)
		if (thread->off_cpu)
			VEC_PUSH(&window->next.carried, thread->wait);
	drop_old_slices(window);
	window->moved(window);
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct window *window = CONTAINER_OF(sink, struct window, sink);
	if (event->kind == EVENT_TICK || event->kind == EVENT_END)
		close_slice(window, event->time);
	return window->gathered.sink.accept(&window->gathered.sink, event);
}

/* Frees names that nothing points into any more. */
static void release(const struct window *window, struct names *names)
{
	if (!names || names == window->names || names == window->sum_names)
		return;
	names_free(names);
	free(names);
}

/* Returns the names that were in use. */
static struct names *begin_names(struct window *window)
{
	struct names *old = window->names;
	window->names = NEW(struct names);
	window->slices_named = 0;
	names_init(window->names);
	window->gathered.field_pool = &window->names->strings;
	return old;
}

static void move_key(struct names_move *move, struct profile_key *key)
{
	key->stack = names_move_stack(move, key->stack);
	key->comm = strpool_intern(&move->to->strings, key->comm);
	key->counter = strpool_intern(&move->to->strings, key->counter);
	key->fields = strpool_intern(&move->to->strings, key->fields);
}

static void move_costs(struct names_move *move, struct map *costs)
{
	SCOPED(map_free) struct map old = *costs;
	*costs = MAP_OF(struct profile_key, struct cost);
	MAP_EACH(struct cost, cost, &old) {
		struct profile_key key = *(const struct profile_key *)map_key_of(&old, cost);
		move_key(move, &key);
		cost_add(map_put(costs, &key, NULL), *cost);
	}
}

static void move_slice(struct names_move *move, struct slice *slice)
{
	move_costs(move, &slice->costs);
	VEC_EACH(key, &slice->carried)
		move_key(move, key);
}

static void renew_names(struct window *window)
{
	struct names *old = begin_names(window);
	SCOPED(names_move_free) struct names_move move = { .to = window->names };
	VEC_EACH(slice, &window->slices)
		move_slice(&move, slice);
	move_slice(&move, &window->next);
	move_costs(&move, &window->gathered.costs);
	MAP_EACH(struct profile_thread, thread, &window->gathered.threads)
		move_key(&move, &thread->wait);
	VEC_EACH(counter, &window->gathered.counters)
		*counter = strpool_intern(&window->names->strings, *counter);
	release(window, old);
}

struct error *window_follow(struct window *window)
{
	TRY(recording_follow(window->gathered.rec, window->names, &window->sink));
	if (window->slices_named >= MAX(SLICES_PER_NAMES, window->slices.count))
		renew_names(window);
	return NULL;
}

static void add_slice(struct profile *sum, const struct slice *slice, bool first)
{
	MAP_EACH(struct cost, cost, &slice->costs)
		cost_add(map_put(&sum->costs, map_key_of(&slice->costs, cost), NULL), *cost);
	/* A wait that lasts through several slices is still one wait. */
	VEC_EACH(key, &slice->carried) {
		struct cost *cost = first ? NULL : map_find(&sum->costs, key);
		if (cost && cost->count > 1)
			cost->count--;
	}
	sum->span = (struct time_range){ first ? slice->span.from : sum->span.from, slice->span.to };
}

const struct profile *window_sum(struct window *window)
{
	struct names *old = window->sum_names;
	struct profile *sum = &window->sum;
	window->sum_names = window->names;
	release(window, old);
	profile_free(sum);
	*sum = profile_of(window->gathered.rec, window->gathered.filter);
	sum->live = true;
	VEC_EACH(counter, &window->gathered.counters)
		VEC_PUSH(&sum->counters, *counter);
	VEC_EACH(slice, &window->slices)
		add_slice(sum, slice, slice == window->slices.items);
	return sum;
}

void window_empty(struct window *window)
{
	VEC_EACH(slice, &window->slices)
		slice_free(slice);
	VEC_FREE(&window->slices);
}

static void forget_slices(struct window *window)
{
	window_empty(window);
	slice_free(&window->next);
	profile_free(&window->gathered);
}

void window_begin(struct window *window, struct recording *rec, const struct profile_filter *filter,
		  unsigned keys)
{
	forget_slices(window);
	window->sink.accept = accept_event;
	window->gathered = profile_of(rec, filter);
	window->gathered.by_cpu = keys & SORT_CPU;
	window->gathered.by_fields = keys & SORT_FIELDS;
	release(window, begin_names(window));
	window->next = (struct slice){ .span.from = recording_run(rec)->start };
}

void window_free(struct window *window)
{
	forget_slices(window);
	profile_free(&window->sum);
	release(window, TAKE(window->names));
	release(window, TAKE(window->sum_names));
}
