#include "unwind/rows.h"

#include <string.h>

void rows_set(struct rows *rows, uint32_t start, struct unwind_rule rule)
{
	while (rows->starts.count && *VEC_LAST(&rows->starts) >= start)
		rows->rules.count = --rows->starts.count;
	if (rows->rules.count && memcmp(VEC_LAST(&rows->rules), &rule, sizeof rule) == 0)
		return;
	VEC_PUSH(&rows->starts, start);
	VEC_PUSH(&rows->rules, rule);
}

void rows_free(struct rows *rows)
{
	VEC_FREE(&rows->starts);
	VEC_FREE(&rows->rules);
}
