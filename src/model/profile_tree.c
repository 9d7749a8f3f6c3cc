#include "model/profile_tree.h"

static const struct module no_module = { .kind = MODULE_UNKNOWN, .path = "" };
static const struct function waiting_mark = { .name = "[waiting]", .module = &no_module };
static const struct function preempted_mark = { .name = "[preempted]", .module = &no_module };
static const struct function no_stack_mark = { .name = "[no stack]", .module = &no_module };

/* Where a level of a stack went, and for which thread. */
struct placing {
	uint32_t thread_number, node;
};

struct builder {
	struct tree *tree;
	const struct profile_filter *filter;
	struct profile_key thread; /* Of the stack being added, less what the shape ignores. */
	const char *comm;
	uint32_t thread_number;       /* From 1. */
	VEC(struct placing) placings; /* By the id of a stack. */
	struct map thread_numbers;
	struct map children; /* From struct child_key to a node. */
	struct map rows;     /* From struct row_key to a row. */
	struct map lines;    /* From struct line_key to self cost. */
	struct map labels;   /* From a thread's name to its mark. */
	VEC(const struct stack *) unplaced;
};

struct child_key {
	const struct function *function;
	uint32_t parent, row;
	uint64_t kind;
};

struct line_key {
	const char *file;
	uint32_t line, row;
};

static struct row_key row_key_of(const struct builder *b, const struct frame *frame)
{
	unsigned keys = b->tree->shape.keys;
	bool by_line = keys & SORT_LINE && frame->file;
	return (struct row_key){
		.function = keys & SORT_SYMBOL || (keys & SORT_LINE && !by_line) ? frame->function : NULL,
		.module = keys & SORT_MODULE ? frame->function->module : NULL,
		.comm = keys & SORT_COMM ? b->comm : NULL,
		.file = by_line ? frame->file : NULL,
		.line = by_line ? frame->line : 0,
		.pid = b->thread.pid,
		.tid = b->thread.tid,
		.cpu = b->thread.cpu,
		.fields = b->thread.fields,
	};
}

static uint32_t row_for(struct builder *b, const struct frame *frame, enum node_kind kind,
			const struct function *host)
{
	if (filter_narrows_code(b->filter) && !filter_takes_function(b->filter, frame->function))
		return 0;
	struct row_key key = row_key_of(b, frame);
	uint32_t *index = map_put(&b->rows, &key, NULL);
	if (!*index) {
		*index = b->tree->rows.count;
		VEC_PUSH(&b->tree->rows, { .key = key, .kind = kind, .host = host, .comm = b->comm });
	}
	struct row *row = &b->tree->rows.items[*index];
	if (row->kind == NODE_INLINED)
		row->kind = kind;
	if (row->host != host)
		row->host = NULL;
	return *index;
}

static uint32_t child_of(struct builder *b, uint32_t parent, const struct frame *frame, enum node_kind kind,
			 const struct function *host)
{
	struct child_key key = { frame->function, parent, row_for(b, frame, kind, host), kind };
	struct node *caller = &b->tree->nodes.items[parent];
	if (b->tree->shape.fold_recursion && caller->function == key.function && caller->row == key.row) {
		caller->recursive = true;
		return parent;
	}
	uint32_t *index = map_put(&b->children, &key, NULL);
	if (!*index) {
		*index = b->tree->nodes.count;
		VEC_PUSH(&b->tree->nodes, { .function = key.function,
					    .kind = kind,
					    .matched = caller->matched || key.row,
					    .parent = parent,
					    .row = key.row });
	}
	return *index;
}

static uint32_t mark_on(struct builder *b, uint32_t parent, const struct function *mark, enum node_kind kind)
{
	return child_of(b, parent, &(struct frame){ .function = mark }, kind, NULL);
}

static uint32_t frame_on(struct builder *b, uint32_t parent, const struct stack *level)
{
	const struct frame *frame = level->frame;
	if (frame->inlined && b->tree->shape.hide_inlined)
		return parent;
	if (frame->inlined)
		return child_of(b, parent, frame, NODE_INLINED, stack_host(level)->frame->function);
	if (frame->function->flags & FUNCTION_CUT_MARK)
		return child_of(b, parent, frame, NODE_CUT, NULL);
	return child_of(b, parent, frame, frame_in_kernel(frame) ? NODE_KERNEL : NODE_USER, NULL);
}

static uint32_t thread_root(struct builder *b)
{
	if (!b->tree->shape.comm_roots)
		return 0;
	struct function **label = map_put(&b->labels, &b->comm, NULL);
	if (!*label) {
		*label = ARENA_NEW(&b->tree->arena, struct function);
		**label = (struct function){ .name = b->comm, .module = &no_module };
	}
	return mark_on(b, 0, *label, NODE_LABEL);
}

/* A level that many stacks share is placed once. */
static uint32_t place(struct builder *b, const struct stack *stack)
{
	if (!stack)
		return thread_root(b);
	while (b->placings.count <= stack->id) /* Callers have lower ids. */
		VEC_PUSH(&b->placings, { 0 });
	struct placing *placings = b->placings.items;
	for (; stack && placings[stack->id].thread_number != b->thread_number; stack = stack->caller)
		VEC_PUSH(&b->unplaced, stack);

	uint32_t node = stack ? placings[stack->id].node : thread_root(b);
	while (b->unplaced.count) {
		stack = b->unplaced.items[--b->unplaced.count];
		node = frame_on(b, node, stack);
		placings[stack->id] = (struct placing){ b->thread_number, node };
	}
	return node;
}

static uint32_t place_leaf(struct builder *b, const struct profile_key *key)
{
	uint32_t node = place(b, key->stack);
	if (key->activity == ACTIVITY_WAITING)
		return mark_on(b, node, &waiting_mark, NODE_WAITING);
	if (key->activity == ACTIVITY_PREEMPTED)
		return mark_on(b, node, &preempted_mark, NODE_PREEMPTED);
	return key->stack ? node : mark_on(b, node, &no_stack_mark, NODE_LABEL);
}

/* The level that gets the self cost, or NULL for the mark on top. */
static const struct stack *self_level(const struct tree_shape *shape, const struct profile_key *key)
{
	const struct stack *level = profile_key_level(key);
	if (!level || key->activity == ACTIVITY_PREEMPTED)
		return NULL;
	return shape->hide_inlined || shape->self_to_host ? stack_host(level) : level;
}

static uint64_t *line_cost(struct builder *b, uint32_t row, const struct frame *frame)
{
	return map_put(&b->lines, &(struct line_key){ frame->file, frame->line, row }, NULL);
}

static void add_line_cost(struct builder *b, uint32_t row, const struct frame *frame, uint64_t weight)
{
	const struct frame **hottest = &b->tree->rows.items[row].hottest;
	uint64_t sum = *line_cost(b, row, frame) += weight;
	if (!*hottest || sum > *line_cost(b, row, *hottest))
		*hottest = frame;
}

static void set_thread(struct builder *b, const struct profile_key *key)
{
	const struct tree_shape *shape = &b->tree->shape;
	b->comm = key->comm;
	b->thread = (struct profile_key){
		.comm = shape->keys & SORT_COMM || shape->comm_roots ? key->comm : NULL,
		.pid = shape->keys & (SORT_PID | SORT_TID) ? key->pid : 0,
		.tid = shape->keys & SORT_TID ? key->tid : 0,
		.cpu = shape->keys & SORT_CPU ? key->cpu : 0,
		.fields = shape->keys & SORT_FIELDS ? key->fields : NULL,
	};
	uint32_t *number = map_put(&b->thread_numbers, &b->thread, NULL);
	if (!*number)
		*number = b->thread_numbers.count;
	b->thread_number = *number;
}

static bool add_stack(struct builder *b, const struct profile_key *key, struct cost cost)
{
	struct tree *tree = b->tree;
	set_thread(b, key);
	const struct stack *self = self_level(&tree->shape, key);
	uint32_t leaf = place_leaf(b, key), owner = self ? place(b, self) : leaf;
	struct node *node = &tree->nodes.items[leaf];
	if (tree->shape.only_matching && !node->matched)
		return false;

	node->owner = tree->nodes.items[owner].row;
	cost_add(&node->own, cost);
	struct row *row = &tree->rows.items[node->owner];
	cost_add(&row->self, cost);
	if (tree->shape.keys & SORT_TID || key->tid == key->pid)
		row->comm = key->comm;
	if (self && self->frame->file)
		add_line_cost(b, node->owner, self->frame, cost.weight);
	return true;
}

/* Sums the totals, and renumbers the nodes so that each is followed by its descendants. */
static void put_in_preorder(struct tree *tree)
{
	size_t count = tree->nodes.count;
	struct node *old = tree->nodes.items, *new = xcalloc(count, sizeof *new);
	SCOPED(memory_drop) uint32_t *moved_to = xcalloc(count, sizeof *moved_to);
	SCOPED(memory_drop) uint32_t *descendants = xcalloc(count, sizeof *descendants);
	for (size_t i = count - 1; i > 0; i--) {
		cost_add(&old[i].total, old[i].own);
		cost_add(&old[old[i].parent].total, old[i].total);
		descendants[old[i].parent] += descendants[i] + 1;
	}
	new[0] = (struct node){ .total = old[0].total, .end = 1 };
	for (size_t i = 1; i < count; i++) {
		uint32_t parent = moved_to[old[i].parent], at = moved_to[i] = new[parent].end;
		new[parent].end += descendants[i] + 1;
		new[at] = old[i];
		new[at].parent = parent;
		new[at].end = at + 1;
	}
	free(old);
	tree->nodes.items = new;
	tree->nodes.capacity = count;
	tree->total = new[0].total;
}

/* A row's total counts only its outermost nodes, so recursion adds nothing. */
static void link_rows(struct tree *tree)
{
	SCOPED(memory_drop) uint32_t *counted_until = xcalloc(tree->rows.count, sizeof *counted_until);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		struct node *node = &tree->nodes.items[i];
		struct row *row = &tree->rows.items[node->row], *owner = &tree->rows.items[node->owner];
		node->next_in_row = row->first_node;
		row->first_node = i;
		if (node->own.count) {
			node->next_owned = owner->first_owned;
			owner->first_owned = i;
		}
		if (i >= counted_until[node->row]) {
			cost_add(&row->total, node->total);
			counted_until[node->row] = node->end;
		}
	}
}

static void builder_free(struct builder *b)
{
	VEC_FREE(&b->placings);
	map_free(&b->thread_numbers);
	map_free(&b->children);
	map_free(&b->rows);
	map_free(&b->lines);
	map_free(&b->labels);
	VEC_FREE(&b->unplaced);
}

static void add_section(struct tree *tree, const struct profile *profile)
{
	SCOPED(map_free) struct map threads = MAP_OF(uint32_t, bool);
	SCOPED(builder_free)
	struct builder b = {
		.tree = tree,
		.filter = profile->filter,
		.thread_numbers = MAP_OF(struct profile_key, uint32_t),
		.children = MAP_OF(struct child_key, uint32_t),
		.rows = MAP_OF(struct row_key, uint32_t),
		.lines = MAP_OF(struct line_key, uint64_t),
		.labels = MAP_OF(const char *, struct function *),
	};
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		if (!section_holds(tree->section, key))
			continue;
		if (!key->comm) {
			cost_add(&tree->left_out, *cost);
		} else if (add_stack(&b, key, *cost)) {
			map_put(&threads, &key->tid, NULL);
			tree->preempted += key->activity == ACTIVITY_PREEMPTED ? cost->weight : 0;
		}
	}
	tree->threads = threads.count;
}

struct tree tree_build(const struct profile *profile, struct section section, struct tree_shape shape)
{
	struct tree tree = { .section = section, .shape = shape };
	VEC_PUSH(&tree.nodes, { 0 });
	VEC_PUSH(&tree.rows, { 0 });
	add_section(&tree, profile);
	put_in_preorder(&tree);
	link_rows(&tree);
	return tree;
}

void tree_free(struct tree *tree)
{
	VEC_FREE(&tree->nodes);
	VEC_FREE(&tree->rows);
	arena_free(&tree->arena);
}

static int compare_rows(const void *a, const void *b, void *by_total)
{
	const struct row *left = *(const struct row *const *)a, *right = *(const struct row *const *)b;
	int self = COMPARE(right->self.weight, left->self.weight);
	int total = COMPARE(right->total.weight, left->total.weight);
	int order = (*(bool *)by_total && total) || !self ? total : self;
	return order ? order : COMPARE(left, right); /* Callers were met before their callees. */
}

row_list tree_rows(const struct tree *tree, bool by_total)
{
	row_list rows = { 0 };
	for (size_t i = 1; i < tree->rows.count; i++)
		if (tree->rows.items[i].total.count)
			VEC_PUSH(&rows, &tree->rows.items[i]);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(const struct row *), compare_rows, &by_total);
	return rows;
}

bool tree_has_rows(const struct tree *tree)
{
	return tree->rows.count > 1;
}
