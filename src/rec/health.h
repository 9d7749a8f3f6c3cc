/* What is known to be missing from a recording. */
#pragma once

#include "base/arena.h"
#include "base/lists.h"
#include "rec/event.h"

struct loss_total {
	const char *what;
	uint64_t count;
};

struct recording_health {
	uint64_t end;           /* When watching stopped, or the time of the last event. */
	bool finished;          /* The recorder closed it. */
	uint64_t damaged_bytes; /* Skipped. */
	uint32_t user;          /* The joint user of the processes. */
	uint64_t stacks, cut_stacks;
	VEC(struct loss_total) losses;
	text_list notes;
};

/* The text of a note or a loss must be interned, and outlive `health`. */
void health_observe(struct recording_health *health, const struct event *event);
/* Appends a sentence for each kind of loss, and each note. */
void health_warnings(const struct recording_health *health, struct arena *arena, text_list *warnings);
/* Leaves it empty. */
void health_free(struct recording_health *health);
