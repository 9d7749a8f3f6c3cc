/* Names in the callgrind format: each is written once, and then by its number. */
#pragma once

#include <stdio.h>

#include "base/map.h"

struct name_numbers {
	struct map objects, files, functions;
};

struct name_numbers name_numbers_new(void);
void name_numbers_free(struct name_numbers *numbers);
/* `name` is NULL if it is unknown. */
void callgrind_put_name(FILE *out, const char *key, struct map *numbers, const void *identity,
			const char *name);
