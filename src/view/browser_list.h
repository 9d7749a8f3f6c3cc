/* The lines of the report's browser: rows, and the callers and callees that were opened under them. */
#pragma once

#include "view/report.h"

struct item {
	const struct row *row;
	struct branch branch; /* Its function is NULL on the row's own line. */
	size_t level;         /* 0 for a row. */
	size_t indent;
	bool open;
};

struct browser_list {
	const struct report_table *table;
	VEC(struct item) items;
	size_t chosen;
};

/* Lists the rows that contain `search` in any column, all closed. */
void list_fill(struct browser_list *list, const struct report_table *table, const char *search);
void list_free(struct browser_list *list);

/* NULL if the list is empty. */
const struct item *list_chosen(const struct browser_list *list);
/* Opens one step, above what the item has open already. */
void list_open_item(struct browser_list *list, size_t at, enum direction direction);
/* A branch always opens in its own direction, and on through calls that have no alternative. */
void list_open(struct browser_list *list, bool callers, bool callees);
/* Opens the dearest branch again and again. */
void list_open_hot_path(struct browser_list *list, enum direction direction);
void list_close(struct browser_list *list);
void list_choose_parent(struct browser_list *list);
void list_choose_row(struct browser_list *list, const struct function *function);
void list_move(struct browser_list *list, ptrdiff_t lines);
bool list_can_open(const struct browser_list *list, const struct item *item);
