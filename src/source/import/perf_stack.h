/* The stack of a sample, in whichever way perf took it: an address alone, a chain, or a copy to unwind. */
#pragma once

#include "rec/site.h"
#include "source/import/perf_header.h"

typedef VEC(uint64_t) address_list;

/* Fills a capture anew. Its frames lie in `room`. */
void perf_stack_take(const struct perf_counter *counter, const struct sample *sample, bool in_kernel,
		     address_list *room, struct capture *capture);
