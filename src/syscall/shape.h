/* A row as it applies to one call: with the variant chosen, and each argument's register known. */
#pragma once

#include "syscall/row.h"

struct shape {
	const struct call_row *row;
	const struct variant *variant;
	const struct arg *args[12];
	uint8_t registers[12];
	size_t count;
};

/* `variant` may be NULL. */
void shape_init(struct shape *shape, const struct call_row *row, const struct variant *variant);
/* A call without a row gets six plain numbers. */
void shape_of_call(struct shape *shape, const struct call *call);
