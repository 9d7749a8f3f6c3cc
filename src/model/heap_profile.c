#include "model/heap_profile.h"

#include <string.h>

static bool find_counter(const char *counter, enum heap_pool *pool, enum heap_measure *measure)
{
	for (*pool = 0; counter && *pool < HEAP_POOLS; ++*pool)
		for (*measure = 0; *measure < HEAP_MEASURES; ++*measure)
			if (strcmp(counter, heap_counter(*pool, *measure)) == 0)
				return true;
	return false;
}

/* An exec begins another heap. */
static struct heap_process *process_of(struct heap_profile *profile, const struct event *event)
{
	bool fresh;
	size_t *number = map_put(&profile->process_numbers,
				 (uintptr_t[]){ event->pid, (uintptr_t)event->comm }, &fresh);
	if (fresh) {
		*number = profile->processes.count;
		VEC_PUSH(&profile->processes, { .pid = event->pid, .comm = event->comm });
	}
	return &profile->processes.items[*number];
}

static struct error *observe(struct event_sink *sink, const struct event *event)
{
	struct heap_profile *profile = CONTAINER_OF(sink, struct heap_profile, sink);
	enum heap_pool pool;
	enum heap_measure measure;
	if (event->kind == EVENT_END) {
		profile->exited = event->end.reason == END_EXITED;
		profile->wait_status = event->end.wait_status;
	}
	if (event->kind != EVENT_SAMPLE || sample_is_heading(event) ||
	    !find_counter(event->sample.counter, &pool, &measure))
		return NULL;
	uint64_t amount = event->sample.period;
	const struct stack *stack = stack_past_allocator(event->stack);
	struct heap_figures *figures = map_put(&profile->stacks[pool], &stack, NULL);
	figures->of[measure] += amount;
	profile->totals[pool].of[measure] += amount;
	process_of(profile, event)->pools[pool].of[measure] += amount;
	if (measure == HEAP_CALLS && (!event->stack || event->stack->cut))
		profile->cut_calls += amount;
	return NULL;
}

static int by_peak(const void *left, const void *right)
{
	const struct heap_process *a = left, *b = right;
	return COMPARE(b->pools[POOL_BLOCKS].of[HEAP_PEAK], a->pools[POOL_BLOCKS].of[HEAP_PEAK])
		       ?: COMPARE(a->pid, b->pid);
}

struct error *heap_profile_load(struct heap_profile *profile, struct recording *rec)
{
	*profile = (struct heap_profile){ .sink = { observe },
					  .rec = rec,
					  .process_numbers = MAP_OF(uintptr_t[2], size_t) };
	for (size_t pool = 0; pool < HEAP_POOLS; pool++)
		profile->stacks[pool] = MAP_OF(const struct stack *, struct heap_figures);
	if (!(recording_run(rec)->flags & RUN_HEAP))
		return error_hint(error_new("the recording is not of a heap"), "open it with sonde report");
	TRY(recording_replay(rec, &profile->sink));
	VEC_SORT(&profile->processes, by_peak);
	recording_warnings(rec, &profile->warnings);
	return NULL;
}

void heap_profile_free(struct heap_profile *profile)
{
	for (size_t pool = 0; pool < HEAP_POOLS; pool++)
		map_free(&profile->stacks[pool]);
	map_free(&profile->process_numbers);
	VEC_FREE(&profile->processes);
	VEC_FREE(&profile->warnings);
}

static uint64_t hash_of_top(const struct stack *stack, size_t depth)
{
	uint64_t words[2] = { 0 };
	for (; stack && depth; stack = stack->caller, depth--) {
		words[1] = stack->frame->id;
		words[0] = hash_bytes(words, sizeof words);
	}
	return words[0];
}

heap_group_list heap_profile_groups(const struct heap_profile *profile, enum heap_pool pool, size_t depth)
{
	heap_group_list groups = { 0 };
	SCOPED(map_free) struct map by_top = MAP_OF(uint64_t, struct heap_group);
	MAP_EACH(struct heap_figures, figures, &profile->stacks[pool]) {
		const struct stack *stack =
			*(const struct stack *const *)map_key_of(&profile->stacks[pool], figures);
		uint64_t key = depth ? hash_of_top(stack, depth) : (uintptr_t)stack;
		struct heap_group *group = map_put(&by_top, &key, NULL);
		if (!group->stacks++)
			group->stack = stack;
		for (size_t measure = 0; measure < HEAP_MEASURES; measure++)
			group->figures.of[measure] += figures->of[measure];
	}
	MAP_EACH(struct heap_group, group, &by_top)
		VEC_PUSH(&groups, *group);
	return groups;
}

static int by_measure(const void *left, const void *right, void *measure)
{
	const struct heap_group *a = left, *b = right;
	enum heap_measure which = *(const enum heap_measure *)measure;
	return COMPARE(b->figures.of[which], a->figures.of[which]);
}

size_t heap_groups_sort(heap_group_list *groups, enum heap_measure measure)
{
	size_t count = 0;
	if (groups->count)
		qsort_r(groups->items, groups->count, sizeof *groups->items, by_measure, &measure);
	while (count < groups->count && groups->items[count].figures.of[measure])
		count++;
	return count;
}
