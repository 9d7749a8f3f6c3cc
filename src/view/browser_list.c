#include "view/browser_list.h"

#include "view/wording.h"

static bool row_contains(const struct report *report, const struct row *row, const char *search)
{
	SCOPED(buffer_free) struct buffer cells = { 0 };
	for (const enum sort_key *key = report->keys; *key && *search; key++) {
		word_cell(&cells, row, *key);
		buffer_put(&cells, " ", 1);
	}
	return strcasestr(buffer_text(&cells), search);
}

void list_fill(struct browser_list *list, const struct report_table *table, const char *search)
{
	list_free(list);
	*list = (struct browser_list){ .table = table };
	for (size_t i = 0; i < table->shown; i++)
		if (row_contains(table->report, table->rows.items[i], search))
			VEC_PUSH(&list->items, { .row = table->rows.items[i] });
}

void list_free(struct browser_list *list)
{
	VEC_EACH(item, &list->items)
		VEC_FREE(&item->branch.links);
	VEC_FREE(&list->items);
}

const struct item *list_chosen(const struct browser_list *list)
{
	return list->items.count ? &list->items.items[list->chosen] : NULL;
}

bool list_can_open(const struct browser_list *list, const struct item *item)
{
	return !item->level || graph_goes_on(&list->table->tree, &item->branch);
}

/* Consumes `branches`, which become the first children of the item at `at`. */
static void insert_children(struct browser_list *list, size_t at, branch_list branches)
{
	VEC_RESERVE(&list->items, list->items.count + branches.count);
	struct item *parent = &list->items.items[at], *child = parent + 1;
	memmove(child + branches.count, child, (list->items.count - at - 1) * sizeof *child);
	list->items.count += branches.count;
	parent->open |= branches.count > 0;
	VEC_EACH(branch, &branches)
		*child++ =
			(struct item){ .row = parent->row,
				       .branch = *branch,
				       .level = parent->level + 1,
				       .indent = parent->indent + (branch->sole && parent->level ? 0 : 2) };
	VEC_FREE(&branches);
}

void list_open_item(struct browser_list *list, size_t at, enum direction direction)
{
	const struct report_table *table = list->table;
	const struct item *item = &list->items.items[at];
	insert_children(list, at,
			item->level ? graph_follow(&table->tree, &item->branch)
				    : graph_of_row(&table->tree, item->row,
						   report_graph_start(table, direction), direction));
}

void list_open(struct browser_list *list, bool callers, bool callees)
{
	if (!list->items.count)
		return;
	list_close(list);
	size_t at = list->chosen;
	if (!list_chosen(list)->level) {
		if (callees)
			list_open_item(list, at, TO_CALLEES);
		if (callers)
			list_open_item(list, at, TO_CALLERS);
		return;
	}
	do
		list_open_item(list, at, list->items.items[at].branch.direction);
	while (list->items.items[at].open && list->items.items[++at].branch.sole);
}

void list_open_hot_path(struct browser_list *list, enum direction direction)
{
	if (!list->items.count)
		return;
	list_close(list);
	size_t at = list->chosen;
	do
		list_open_item(list, at, direction);
	while (list->items.items[at++].open);
}

void list_close(struct browser_list *list)
{
	if (!list->items.count)
		return;
	struct item *item = &list->items.items[list->chosen], *end = list->items.items + list->items.count;
	struct item *next = item + 1;
	for (; next < end && next->level > item->level; next++)
		VEC_FREE(&next->branch.links);
	memmove(item + 1, next, (end - next) * sizeof *next);
	list->items.count -= next - (item + 1);
	item->open = false;
}

void list_choose_parent(struct browser_list *list)
{
	size_t level = list->items.count ? list_chosen(list)->level : 0;
	while (level && list_chosen(list)->level >= level)
		list->chosen--;
}

void list_choose_row(struct browser_list *list, const struct function *function)
{
	VEC_EACH(item, &list->items) {
		if (function && !item->level && item->row->key.function == function) {
			list->chosen = item - list->items.items;
			return;
		}
	}
}

void list_move(struct browser_list *list, ptrdiff_t lines)
{
	ptrdiff_t to = MIN((ptrdiff_t)list->chosen + lines, (ptrdiff_t)list->items.count - 1);
	list->chosen = MAX(to, 0);
}
