#include "dbt/callgraph/listing.h"

static struct source_line source_at(const struct module *module, uint64_t address)
{
	static struct strpool files;
	static const char *latest;
	struct site_name name = symbolizer_line(dbt_symbolizer(), (struct site){ module, address });
	if (name.file && (!latest || strcmp(name.file, latest) != 0))
		latest = strpool_intern(&files, name.file);
	return (struct source_line){ name.file ? latest : NULL, name.line };
}

struct source_line routine_source(const struct routine *routine)
{
	return source_at(routine->module, routine->entry);
}

static int compare_rows(const void *first, const void *second)
{
	const struct listing_row *a = first, *b = second;
	int order = COMPARE(a->spot->routine, b->spot->routine);
	if (!order)
		order = COMPARE(a->spot->address, b->spot->address);
	return order ? order : COMPARE(a->arc ? a->arc->to : 0, b->arc ? b->arc->to : 0);
}

static struct listing listing_of(const struct graph_tally *tally)
{
	struct listing listing = { .tally = tally };
	VEC_RESERVE(&listing.rows, tally->spots.count + tally->arcs.count);
	MAP_EACH(uint64_t, costs, &tally->spots)
		VEC_PUSH(&listing.rows, { .spot = map_key_of(&tally->spots, costs), .costs = costs });
	MAP_EACH(struct arc_cost, cost, &tally->arcs) {
		const struct arc *arc = map_key_of(&tally->arcs, cost);
		if (arc->from.routine)
			VEC_PUSH(&listing.rows, { &arc->from, arc, cost->inclusive, cost->calls, { 0 } });
	}
	VEC_SORT(&listing.rows, compare_rows);
	VEC_EACH(row, &listing.rows)
		row->source = source_at(routine_by_id(row->spot->routine)->module, row->spot->address);
	return listing;
}

listing_list listings_of(const graph_tally_list *tallies)
{
	listing_list listings = { 0 };
	/* The views will ask for these, so the cache should have them. */
	for (uint32_t id = 1; id < routine_count(); id++)
		routine_source(routine_by_id(id));
	VEC_EACH(tally, tallies)
		VEC_PUSH(&listings, listing_of(*tally));
	symbolizer_keep_lines(dbt_symbolizer());
	return listings;
}

void listings_free(listing_list *listings)
{
	VEC_EACH(listing, listings)
		VEC_FREE(&listing->rows);
	VEC_FREE(listings);
}

/* A stub in which a signal's handler ran, or in which a thread's counts begin, stays. */
void listing_skip_stubs(struct listing *listing)
{
	SCOPED(memory_drop) bool *stays = xcalloc(routine_count(), sizeof *stays);
	MAP_EACH(struct arc_cost, cost, &listing->tally->arcs) {
		const struct arc *arc = map_key_of(&listing->tally->arcs, cost);
		stays[arc->from.routine ? arc->from.routine : arc->to] = true;
	}
	size_t kept = 0;
	VEC_EACH(row, &listing->rows) {
		if (row->arc && routine_by_id(row->arc->to)->stub && !stays[row->arc->to])
			*row = (struct listing_row){ .spot = row->spot,
						     .costs = row->costs,
						     .source = row->source };
		if (!routine_by_id(row->spot->routine)->stub || stays[row->spot->routine])
			listing->rows.items[kept++] = *row;
	}
	listing->rows.count = kept;
}

static int compare_totals(const void *first, const void *second)
{
	const struct routine_total *a = first, *b = second;
	int order = COMPARE(b->self[COST_INSTRUCTIONS], a->self[COST_INSTRUCTIONS]);
	return order ? order : COMPARE(a->routine->id, b->routine->id);
}

static void add_listing(struct routine_total *by_id, const struct listing *listing)
{
	const struct graph_tally *tally = listing->tally;
	VEC_EACH(row, &listing->rows) {
		struct routine_total *total = &by_id[row->spot->routine];
		total->routine = routine_by_id(row->spot->routine);
		if (!row->arc)
			costs_add(total->self, row->costs, tally->width);
	}
	MAP_EACH(struct arc_cost, cost, &tally->arcs) {
		const struct arc *arc = map_key_of(&tally->arcs, cost);
		by_id[arc->to].calls += arc->from.routine ? cost->calls : 0;
		if (!arc->recursive)
			costs_add(by_id[arc->to].inclusive, cost->inclusive, tally->width);
	}
}

routine_total_list routine_totals(const listing_list *listings)
{
	routine_total_list totals = { .items = xcalloc(routine_count(), sizeof *totals.items),
				      .capacity = routine_count() };
	VEC_EACH(listing, listings)
		add_listing(totals.items, listing);
	for (size_t id = 0; id < totals.capacity; id++)
		if (totals.items[id].routine)
			totals.items[totals.count++] = totals.items[id];
	VEC_SORT(&totals, compare_totals);
	return totals;
}
