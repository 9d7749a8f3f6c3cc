/* Rules for Go code, from the frame sizes in its runtime's table. */
#pragma once

#include "sym/go_table.h"
#include "unwind/rows.h"

/* Sets the rows of the Go functions from the file offset `start` up to `end`. */
void go_table_fill(const struct go_table *table, uint64_t start, uint64_t end, struct rows *rows);
