/* What sonde callgraph has counted, for people, for programs, and in callgrind's own forms. */
#pragma once

#include "base/lists.h"
#include "dbt/callgraph/listing.h"
#include "out/output.h"

struct callgraph_view {
	const listing_list *listings;
	const struct simulation *simulation;
	const char *trigger;
	const struct dbt_end *end; /* NULL for a dump. */
	unsigned part;             /* From 1; each dump ends one. */
	uint64_t totals[COST_KINDS];
	size_t limit; /* Of the rows in each table of the text. */
	bool by_instruction;
	text_list files; /* That were written. */
};

/* A source line's own cost, or that of its calls to one routine. */
struct line_total {
	const struct routine *routine, *callee;
	struct source_line source;
	bool recursive; /* The callee was active already, so another call's cost holds this. */
	uint64_t calls;
	uint64_t costs[];
};

/* The costliest first. The caller frees `items`, and `map`, into which they point. */
struct line_totals {
	VEC(const struct line_total *) sorted;
	struct map map;
};

struct line_totals line_totals_of(const listing_list *listings, bool of_calls);
void line_totals_free(struct line_totals *totals);

void callgraph_put_text(const struct output *out, const struct callgraph_view *view);
void callgraph_put_json(FILE *out, const struct callgraph_view *view);
void callgrind_put_summary(FILE *out, const struct callgraph_view *view);
void callgrind_put_profile(FILE *out, const struct callgraph_view *view, const struct listing *listing);
