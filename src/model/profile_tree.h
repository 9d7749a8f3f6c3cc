/* One section of a profile as a call tree, and the rows of a table over that tree. */
#pragma once

#include "base/arena.h"
#include "model/profile.h"

/* What tells one row from another. */
enum sort_key {
	SORT_SYMBOL = 1,
	SORT_MODULE = 2,
	SORT_LINE = 4,
	SORT_COMM = 8,
	SORT_PID = 16,
	SORT_TID = 32,
	SORT_CPU = 64,
	SORT_FIELDS = 128,
};

struct tree_shape {
	unsigned keys;       /* enum sort_key */
	bool hide_inlined;   /* Inlined code is part of its host. */
	bool self_to_host;   /* Inlined functions are shown, but their hosts get the self cost. */
	bool fold_recursion; /* A function that calls itself is one node. */
	bool comm_roots;     /* Stacks stand on the name of their thread. */
	bool only_matching;  /* Leaves out the stacks in which the filter takes no function. */
};

enum node_kind {
	NODE_USER,
	NODE_KERNEL,
	NODE_INLINED,
	/* The rest are marks, not code. */
	NODE_CUT,
	NODE_WAITING,
	NODE_PREEMPTED,
	NODE_LABEL,
};

/* Node 0 is the root of the tree, and row 0 belongs to all that the filter leaves out. */
struct node {
	const struct function *function;
	enum node_kind kind;
	bool recursive; /* Calls to itself were folded into it. */
	bool matched;   /* The filter takes it, or one of its callers. */
	uint32_t parent;
	uint32_t end; /* Its descendants are the nodes between itself and this one. */
	uint32_t row;
	uint32_t owner; /* The row that gets `own` as self cost. */
	uint32_t next_in_row, next_owned;
	struct cost own; /* Of the stacks that end here. */
	struct cost total;
};

/* Members that the shape's keys do not ask for are zero. */
struct row_key {
	const struct function *function;
	const struct module *module;
	const char *comm, *file, *fields;
	uint32_t line, pid, tid, cpu;
};

struct row {
	struct row_key key;
	enum node_kind kind;         /* NODE_INLINED only if it always was. */
	const struct function *host; /* What it was inlined into, if that was always the same. */
	const char *comm;            /* The latest name of its thread. */
	const struct frame *hottest; /* The source line with the most self cost, or NULL. */
	struct cost self, total;
	uint32_t first_node, first_owned;
};

struct tree {
	struct section section;
	struct tree_shape shape;
	VEC(struct node) nodes;
	VEC(struct row) rows;
	struct cost total;
	struct cost left_out; /* By the filter on threads. */
	uint64_t preempted;
	uint32_t threads;
	struct arena arena;
};

typedef VEC(const struct row *) row_list;

struct tree tree_build(const struct profile *profile, struct section section, struct tree_shape shape);
void tree_free(struct tree *tree);
/* The rows that cost anything, dearest first. The caller frees the list. */
row_list tree_rows(const struct tree *tree, bool by_total);
bool tree_has_rows(const struct tree *tree);

static inline bool node_is_code(enum node_kind kind)
{
	return kind < NODE_CUT;
}
