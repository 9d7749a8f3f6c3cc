/* CPython's cycle collector in a stripped interpreter. Its symbol is gone, but distributions build static
 * probes into it, and their notes stay. */
#pragma once

#include "sym/extents.h"

/* Whether the function holds such a probe, or the compiler has moved one out of it. */
bool is_python_collector(const struct image *image, struct span function);
