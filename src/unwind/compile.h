/* Joins the rules from unwind data with those for bare code. */
#pragma once

#include "sym/image.h"
#include "unwind/rows.h"

/* The caller frees the result with rows_free. */
struct rows unwind_compile(const struct image *image);
