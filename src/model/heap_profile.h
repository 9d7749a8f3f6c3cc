/* A heap recording's figures, summed by stack and by process. */
#pragma once

#include "base/map.h"
#include "model/heap_measure.h"
#include "rec/reader.h"

struct heap_figures {
	uint64_t of[HEAP_MEASURES];
};

struct heap_process {
	uint32_t pid;
	const char *comm;
	struct heap_figures pools[HEAP_POOLS];
};

/* Stacks that have the same innermost frames. */
struct heap_group {
	const struct stack *stack; /* The first of them; or NULL. */
	size_t stacks;
	struct heap_figures figures;
};

typedef VEC(struct heap_group) heap_group_list;

struct heap_profile {
	struct event_sink sink;
	struct recording *rec;
	struct heap_figures totals[HEAP_POOLS];
	struct map stacks[HEAP_POOLS];      /* To their figures. */
	VEC(struct heap_process) processes; /* The highest peak first. */
	struct map process_numbers;
	uint64_t cut_calls;
	bool exited; /* The watching lasted until the target's end. */
	uint32_t wait_status;
	text_list warnings;
};

/* `rec` must outlive the profile. */
struct error *heap_profile_load(struct heap_profile *profile, struct recording *rec);
void heap_profile_free(struct heap_profile *profile);
/* Gathers the stacks by their `depth` innermost frames. A `depth` of 0 keeps each stack apart. */
heap_group_list heap_profile_groups(const struct heap_profile *profile, enum heap_pool pool, size_t depth);
/* Puts the groups with the most of a measure first, and returns how many have any. */
size_t heap_groups_sort(heap_group_list *groups, enum heap_measure measure);
