/* From an argument of a probe, as typed, to the steps that put it into the record. */
#pragma once

#include "probe/variables.h"

enum field_style {
	FIELD_STYLE_SIGNED = 's',
	FIELD_STYLE_UNSIGNED = 'u',
	FIELD_STYLE_HEX = 'x',
	FIELD_STYLE_FLOAT = 'f',
	FIELD_STYLE_STRING = '"',
};

/* How a field is stored and shown. */
struct field_shape {
	enum field_style style;
	uint32_t size;  /* Of a number. */
	uint32_t count; /* Of the numbers in an array; otherwise 0. */
	bool is_pointer;
};

/* Appends steps that end in a FETCH_PUT, whose `operand` and `argument` the caller sets. If the variable
 * exists but has no value at this place, that is FETCH_PUT_ABSENT. If it does not exist, the error's code is
 * ENOENT. May add globals to `variables`. */
struct error *argument_compile(struct fetching *f, struct variables *variables,
			       const struct spec_argument *argument, struct field_shape *shape);
/* Whether it begins with the name of a variable. */
bool argument_is_variable(const struct spec_argument *argument);
