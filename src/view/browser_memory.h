/* Carries what is open and chosen in a browser's list over to a list of another profile. */
#pragma once

#include "view/browser_list.h"

/* A line is known by a hash of its names and those of the lines that it hangs from. */
struct list_memory {
	struct map opened; /* From a line to its directions, a bit for each. */
	uint64_t chosen;   /* Or 0 for the first line, whatever comes to be there. */
	size_t chosen_index;
};

struct list_memory list_remember(const struct browser_list *list);
/* For a list that has just been filled. */
void list_recall(struct browser_list *list, const struct list_memory *memory);
void list_memory_free(struct list_memory *memory);
