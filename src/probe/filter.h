/* A condition on a probe's fields, in the syntax of the kernel's filters for tracepoints:
 *   fd == 1 && (count > 100 || name ~ "*.c") && !(flags & 4) */
#pragma once

#include "probe/layout.h"

struct hit_filter;

/* The layout must outlive the filter. */
struct error *hit_filter_parse(const char *text, const struct layout *layout, struct hit_filter **out);
/* A comparison with a field that could not be read is false. */
bool hit_filter_takes(const struct hit_filter *filter, struct bytes record);
void hit_filter_drop(struct hit_filter **owner);
