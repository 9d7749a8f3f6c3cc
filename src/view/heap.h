/* The summary of a heap recording. */
#pragma once

#include "model/heap_profile.h"
#include "out/output.h"

/* `top` is how many stacks to give for each measure, and `depth` how many frames of each; 0 is all. */
void heap_write_text(const struct output *out, const struct heap_profile *profile, size_t top, size_t depth);
void heap_write_json(FILE *out, const struct heap_profile *profile, size_t top);
