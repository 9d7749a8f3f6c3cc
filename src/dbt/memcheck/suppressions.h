/* valgrind's files of errors that are not to be shown. */
#pragma once

#include "base/arena.h"
#include "base/lists.h"
#include "dbt/memcheck/memcheck.h"

struct suppression {
	const char *category; /* NULL if it is for another tool. */
	const char *detail;
	unsigned leak_kinds;
	text_list frames;
};

/* All zeros is the empty list. */
struct suppressions {
	VEC(struct suppression) each;
	struct arena texts;
};

/* Appends those of a file. */
struct error *suppressions_read(struct suppressions *list, const char *path);
/* `leak` is LEAK_KINDS for any other finding. Naming is slow, so it is asked for only if the kind fits. */
bool suppressions_match(const struct suppressions *list, const struct finding *finding, enum leak_kind leak,
			const caller_list *(*name)(struct callers *));
void suppressions_free(struct suppressions *list);
