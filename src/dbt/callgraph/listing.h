/* A tally in order, with source lines and the totals of each routine: what the views read. */
#pragma once

#include "dbt/callgraph/callgraph.h"

struct source_line {
	const char *file; /* Interned, or NULL. */
	uint32_t line;
};

/* An instruction's own cost, or that of its calls to one routine. */
struct listing_row {
	const struct spot *spot;
	const struct arc *arc; /* NULL for its own cost. */
	const uint64_t *costs;
	uint64_t calls;
	struct source_line source;
};

struct listing {
	const struct graph_tally *tally;
	VEC(struct listing_row) rows; /* By routine and address. */
};

typedef VEC(struct listing) listing_list;

struct routine_total {
	const struct routine *routine;
	uint64_t calls;
	uint64_t self[COST_KINDS];
	uint64_t inclusive[COST_KINDS]; /* Recursion counts once. */
};

typedef VEC(struct routine_total) routine_total_list;

listing_list listings_of(const graph_tally_list *tallies);
void listings_free(listing_list *listings);
/* Charges the stubs of the procedure linkage table to the calls that go through them. */
void listing_skip_stubs(struct listing *listing);
/* Of all the listings together, the costliest first. */
routine_total_list routine_totals(const listing_list *listings);
struct source_line routine_source(const struct routine *routine);

/* recording.c: as samples that weigh what was counted. */
struct error *listings_record(const listing_list *listings, const struct simulation *simulation,
			      const char *path);
