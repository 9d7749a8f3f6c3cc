/* What a profile is missing, and what else would mislead its reader. */
#pragma once

#include "base/arena.h"
#include "model/profile.h"

struct gaps {
	text_list sentences;
	struct arena arena;
};

/* Shares are of the weight of a single section, or of the samples of several. */
struct gaps gaps_find(const struct profile *profile, const section_list *sections);
void gaps_add(struct gaps *gaps, const char *format, ...) PRINTF_LIKE(2, 3);
void gaps_free(struct gaps *gaps);
