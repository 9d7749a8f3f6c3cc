/* What went wrong with names. Each text is given out once. All zeros is the empty list. */
#pragma once

#include "base/strpool.h"

struct warnings {
	struct strpool texts;
	size_t given;
};

void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
/* NULL when there is no new one. */
const char *warnings_next(struct warnings *warnings);
void warnings_free(struct warnings *warnings);
