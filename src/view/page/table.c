#include "view/page/table.h"

static void end_run(struct page_column *column)
{
	if (column->repeats) {
		buffer_uleb(&column->bytes, 0);
		buffer_uleb(&column->bytes, column->repeats);
	}
	column->repeats = 0;
}

void page_table_add(struct page_table *table, const uint64_t *row, size_t columns)
{
	while (table->columns.count < columns)
		VEC_PUSH(&table->columns, { .latest = 0 });
	for (size_t i = 0; i < columns; i++) {
		struct page_column *column = &table->columns.items[i];
		if (row[i] == column->latest) {
			column->repeats++;
			continue;
		}
		end_run(column);
		column->latest = row[i];
		buffer_uleb(&column->bytes, MIN(row[i], UINT64_MAX - 1) + 1);
	}
	table->rows++;
}

void page_table_move(struct page_table *table, struct buffer *into)
{
	buffer_uleb(into, table->rows);
	VEC_EACH(column, &table->columns) {
		end_run(column);
		buffer_put(into, column->bytes.data, column->bytes.size);
		buffer_free(&column->bytes);
	}
	VEC_FREE(&table->columns);
	*table = (struct page_table){ 0 };
}
