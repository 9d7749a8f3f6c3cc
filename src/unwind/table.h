/* A file's .eh_frame, compiled into one rule for each range of code. */
#pragma once

#include "abi/unwind.h"
#include "sym/image.h"

/* Row i covers the file offsets from starts[i] up to starts[i + 1]. starts[0] is 0, and neighbours have
 * different rules. */
struct unwind_table {
	const uint32_t *starts;
	const struct unwind_rule *rules;
	size_t count;
};

/* From the cache, or compiled and then cached. Never fails: where unwind data is missing or damaged the
 * rule is RULE_FRAME_POINTER. */
struct unwind_table *unwind_table_load(const struct image *image);
void unwind_table_drop(struct unwind_table **table);
struct unwind_rule unwind_table_find(const struct unwind_table *table, struct file_off off);
