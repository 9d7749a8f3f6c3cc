/* A table of whole numbers, as data.js reads it: the number of rows, and then one column after another. A
 * value is stored plus 1, and 0 with a count repeats the one before. Most columns are nearly constant. */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct page_column {
	struct buffer bytes;
	uint64_t latest, repeats;
};

struct page_table {
	VEC(struct page_column) columns;
	size_t rows;
};

#define PAGE_TABLE_ADD(table, ...) \
	page_table_add(table, (const uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

void page_table_add(struct page_table *table, const uint64_t *row, size_t columns);
/* Leaves the table empty, for the next. */
void page_table_move(struct page_table *table, struct buffer *into);
