#include "model/profile_graph.h"

#include <string.h>

static int compare_links(const void *a, const void *b, void *nodes)
{
	const struct link *left = a, *right = b;
	const struct node *node = nodes;
	int order = COMPARE((uintptr_t)node[left->at].function, (uintptr_t)node[right->at].function);
	return order ? order : COMPARE(left->anchor, right->anchor);
}

static int by_name(const void *a, const void *b)
{
	const struct function *left = ((const struct branch *)a)->function;
	const struct function *right = ((const struct branch *)b)->function;
	int order = strcmp(left->name, right->name);
	return order ? order : COMPARE(left->id, right->id);
}

static int dearest_first(const void *a, const void *b)
{
	int order = COMPARE(((const struct branch *)b)->cost.weight, ((const struct branch *)a)->cost.weight);
	return order ? order : by_name(a, b);
}

/* Consumes the links of `all`, and makes a branch for each function that they are at. */
static branch_list group(const struct tree *tree, struct branch *all)
{
	branch_list branches = { 0 };
	uint32_t counted_until = 0;
	if (all->links.count > 1)
		qsort_r(all->links.items, all->links.count, sizeof(struct link), compare_links,
			tree->nodes.items);
	VEC_EACH(link, &all->links) {
		const struct node *node = &tree->nodes.items[link->at];
		const struct node *anchor = &tree->nodes.items[link->anchor];
		if (!branches.count || VEC_LAST(&branches)->function != node->function) {
			VEC_PUSH(&branches, { .function = node->function,
					      .kind = node->kind,
					      .direction = all->direction,
					      .self_only = all->self_only,
					      .depth = all->depth,
					      .parent_weight = all->cost.weight });
			counted_until = 0;
		}
		struct branch *branch = VEC_LAST(&branches);
		VEC_PUSH(&branch->links, *link);
		branch->recursive |= node->recursive;
		if (branch->kind == NODE_INLINED)
			branch->kind = node->kind;
		if (all->self_only) {
			cost_add(&branch->cost, anchor->own);
		} else if (link->anchor >= counted_until) {
			cost_add(&branch->cost, anchor->total);
			counted_until = anchor->end;
		}
	}
	VEC_FREE(&all->links);
	VEC_SORT(&branches, dearest_first);
	if (branches.count == 1)
		branches.items->sole = branches.items->cost.weight == all->cost.weight;
	return branches;
}

/* Gives `next` the links that lie one call further than `link`. */
static void step(const struct tree *tree, struct link link, struct branch *next)
{
	const struct node *nodes = tree->nodes.items;
	if (next->direction == TO_CALLERS) {
		if (nodes[link.at].parent)
			VEC_PUSH(&next->links, { nodes[link.at].parent, link.anchor });
		return;
	}
	for (uint32_t child = link.at + 1; child < nodes[link.at].end; child = nodes[child].end) {
		if (!next->self_only && nodes[child].total.count)
			VEC_PUSH(&next->links, { child, child });
		else if (next->self_only && child <= link.anchor && link.anchor < nodes[child].end)
			VEC_PUSH(&next->links, { child, link.anchor });
	}
}

branch_list graph_follow(const struct tree *tree, const struct branch *branch)
{
	struct branch next = { .cost = branch->cost,
			       .direction = branch->direction,
			       .self_only = branch->self_only,
			       .depth = branch->depth + 1 };
	VEC_EACH(link, &branch->links)
		step(tree, *link, &next);
	return group(tree, &next);
}

bool graph_goes_on(const struct tree *tree, const struct branch *branch)
{
	struct branch next = { .direction = branch->direction, .self_only = branch->self_only };
	for (size_t i = 0; i < branch->links.count && !next.links.count; i++)
		step(tree, branch->links.items[i], &next);
	free(next.links.items);
	return next.links.count > 0;
}

static void start_at_self(const struct tree *tree, const struct row *row, struct branch *all)
{
	for (uint32_t i = row->first_owned; i; i = tree->nodes.items[i].next_owned) {
		if (all->direction == TO_CALLERS)
			VEC_PUSH(&all->links, { i, i });
		else
			step(tree, (struct link){ 0, i }, all);
	}
}

/* A row lists its nodes backwards, so the nodes inside one are those that came just before it. */
static void start_outermost(const struct tree *tree, const struct row *row, struct branch *all)
{
	for (uint32_t i = row->first_node; i; i = tree->nodes.items[i].next_in_row) {
		while (all->links.count && VEC_LAST(&all->links)->at < tree->nodes.items[i].end)
			all->links.count--;
		VEC_PUSH(&all->links, { i, i });
	}
}

branch_list graph_of_row(const struct tree *tree, const struct row *row, enum graph_start start,
			 enum direction direction)
{
	struct branch all = { .cost = start == START_SELF ? row->self : row->total,
			      .direction = direction,
			      .origin = start != START_NEIGHBOURS,
			      .self_only = start == START_SELF };
	if (start == START_SELF)
		start_at_self(tree, row, &all);
	else if (start == START_OUTERMOST)
		start_outermost(tree, row, &all);
	else
		for (uint32_t i = row->first_node; i; i = tree->nodes.items[i].next_in_row)
			step(tree, (struct link){ i, i }, &all);
	return group(tree, &all);
}

branch_list graph_of_tree(const struct tree *tree, enum direction direction)
{
	struct branch all = { .cost = tree->total,
			      .direction = direction,
			      .self_only = direction == TO_CALLERS };
	step(tree, (struct link){ 0 }, &all);
	for (uint32_t i = 1; all.self_only && i < tree->nodes.count; i++)
		if (tree->nodes.items[i].own.count)
			VEC_PUSH(&all.links, { i, i });
	return group(tree, &all);
}

/* Consumes `siblings`, and stacks those that are heavy enough so that the first is on top. */
static void push_siblings(branch_list *pending, branch_list siblings, const struct outline_limits *limits)
{
	size_t before = pending->count;
	if (limits->by_name)
		VEC_SORT(&siblings, by_name);
	for (size_t i = siblings.count; i-- > 0;) {
		struct branch *branch = &siblings.items[i];
		branch->last = pending->count == before;
		if (branch->cost.weight >= limits->min_weight)
			VEC_PUSH(pending, *branch);
		else
			VEC_FREE(&branch->links);
	}
	VEC_FREE(&siblings);
}

static struct cost cost_less(struct cost cost, const branch_list *parts)
{
	VEC_EACH(part, parts) {
		cost.weight -= MIN(cost.weight, part->cost.weight);
		cost.count -= MIN(cost.count, part->cost.count);
		cost.off_cpu -= MIN(cost.off_cpu, part->cost.off_cpu);
	}
	return cost;
}

branch_list graph_outline(const struct tree *tree, branch_list roots, struct outline_limits limits)
{
	branch_list outline = { 0 };
	SCOPED(branches_free) branch_list pending = { 0 };
	push_siblings(&pending, roots, &limits);
	while (pending.count && (!limits.max_count || outline.count < limits.max_count)) {
		struct branch branch = pending.items[--pending.count];
		bool followed = branch.function != limits.stop_at && branch.depth + 1 != limits.max_depth;
		branch_list next = followed ? graph_follow(tree, &branch) : (branch_list){ 0 };
		branch.ending = cost_less(branch.cost, &next);
		push_siblings(&pending, next, &limits);
		VEC_FREE(&branch.links);
		VEC_PUSH(&outline, branch);
	}
	return outline;
}

void branches_free(branch_list *branches)
{
	VEC_EACH(branch, branches)
		VEC_FREE(&branch->links);
	VEC_FREE(branches);
}
