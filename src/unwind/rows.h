/* A table while it is being built, from the lowest file offset up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/unwind.h"
#include "base/vec.h"

#define RULE_OF_KIND(rule_kind) ((struct unwind_rule){ .kind = (rule_kind) })

struct rows {
	VEC(uint32_t) starts;
	VEC(struct unwind_rule) rules;
};

/* From `start` on, `rule` holds. It replaces whatever was said of those offsets. */
void rows_set(struct rows *rows, uint32_t start, struct unwind_rule rule);
void rows_free(struct rows *rows);
