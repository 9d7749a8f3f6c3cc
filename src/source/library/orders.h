/* Answers the agent's questions: turns what the roster chooses into orders. */
#pragma once

#include "library/roster.h"

#include "source/agent/link.h"

struct planner {
	struct roster *roster;
	const struct agent_link *link;
	struct map sheets;                   /* By file and origin. */
	struct strpool unhooked, unfollowed; /* Symbols: at their start, and through a pointer. */
};

void planner_init(struct planner *planner, struct roster *roster, const struct agent_link *link);
/* As an agent_listener's `answer`. */
size_t planner_answer(struct planner *planner, const struct agent_identity *who, struct bytes asked,
		      void *answer);
/* Adds what could not be hooked to the roster's warnings. */
void planner_conclude(struct planner *planner);
void planner_free(struct planner *planner);
