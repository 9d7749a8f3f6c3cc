/* For a library that trusts its input, where the input may be damaged. */
#pragma once

#include <stdbool.h>

/* Returns false if `work` divided by zero or touched a bad address. It is then abandoned, with whatever it
 * had allocated. Only one thread may be inside at a time. */
bool guard_run(void (*work)(void *context), void *context);
