/* What memcheck has found: in valgrind's shape, or as JSON. */
#pragma once

#include "dbt/memcheck/memcheck.h"
#include "out/output.h"

struct memcheck_view {
	struct output out;
	const struct memcheck_config *config;
	bool on_terminal, with_suppressions, lists_errors;
	unsigned *thread; /* Of the last finding that was shown. */
};

void memcheck_put_banner(const struct memcheck_view *view);
void memcheck_put_finding(const struct memcheck_view *view, const struct finding *finding);
void memcheck_put_heap(const struct memcheck_view *view, const struct heap_usage *usage);
void memcheck_put_leaks(const struct memcheck_view *view, const struct leak_totals *totals);
void memcheck_put_summary(const struct memcheck_view *view, const struct memcheck_outcome *outcome);
/* The text for a file of suppressions. The caller frees it. */
char *memcheck_suppression(const struct finding *finding);

void memcheck_put_json(const struct memcheck_view *view, const struct memcheck_outcome *outcome,
		       const struct dbt_end *end);
