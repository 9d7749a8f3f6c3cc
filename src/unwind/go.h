/* Rules for Go code, from the table of functions that its runtime keeps even when stripped. */
#pragma once

#include "sym/image.h"
#include "unwind/rows.h"

/* All zeros if there is no table in the form of Go 1.18 or later. */
struct go_table {
	uint64_t text; /* The file offset from which functions count. */
	struct bytes index, functions, names, programs;
	size_t flags_at; /* In a function's record. */
};

struct go_table go_table_read(const struct image *image);
/* Sets the rows of the Go functions from `start` up to `end`. */
void go_table_fill(const struct go_table *table, uint64_t start, uint64_t end, struct rows *rows);
