/* Callers and callees. A branch is a chain of calls, and it costs what the stacks that hold the chain cost,
 * each counted once. */
#pragma once

#include "model/profile_tree.h"

enum direction {
	TO_CALLERS,
	TO_CALLEES
};

/* Where the graph of a row starts. */
enum graph_start {
	/* One step from every call of the row's function. A stack with recursion can be in several branches.
	 */
	START_NEIGHBOURS,
	/* At the row's outermost frame in each stack. */
	START_OUTERMOST,
	/* At one end of each stack that makes up the row's self cost. */
	START_SELF,
};

/* One place in the tree where a branch's chain is found. */
struct link {
	uint32_t at;
	uint32_t anchor; /* The node whose cost it stands for. */
};

struct branch {
	const struct function *function;
	enum node_kind kind; /* NODE_INLINED only if it always was. */
	bool recursive;
	bool origin; /* A chain of one function, which is neither a caller nor a callee. */
	struct cost cost;

	enum direction direction;
	bool self_only;
	VEC(struct link) links;

	/* Its place in an outline. */
	uint32_t depth; /* From 0. */
	uint64_t parent_weight;
	struct cost ending; /* What goes no further; of use where no stack is in two branches. */
	bool last;          /* Of the siblings that are listed. */
	bool sole;          /* It has no siblings, and weighs what its parent weighs. */
};

typedef VEC(struct branch) branch_list;

struct outline_limits {
	uint64_t min_weight;
	size_t max_depth, max_count;    /* 0 for no limit. */
	const struct function *stop_at; /* Is listed, but not followed. */
	bool by_name;                   /* Siblings are otherwise dearest first. */
};

/* These three return siblings, dearest first. */
branch_list graph_of_row(const struct tree *tree, const struct row *row, enum graph_start start,
			 enum direction direction);
/* The outermost functions for TO_CALLEES, the innermost for TO_CALLERS. */
branch_list graph_of_tree(const struct tree *tree, enum direction direction);
branch_list graph_follow(const struct tree *tree, const struct branch *branch);
bool graph_goes_on(const struct tree *tree, const struct branch *branch);

/* Consumes `roots`, and lists each branch before those that follow from it. These cannot be followed again.
 */
branch_list graph_outline(const struct tree *tree, branch_list roots, struct outline_limits limits);
void branches_free(branch_list *branches);
