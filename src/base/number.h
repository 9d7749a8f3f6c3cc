/* Reads the whole numbers that users type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether all of the text is a number up to `most`, with no sign or space. `base` is as for strtoull. */
bool number_parse(const char *text, int base, uint64_t most, uint64_t *out);
