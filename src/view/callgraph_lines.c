#include "view/callgraph.h"

struct line_key {
	const struct routine *routine, *callee;
	const char *file;
	uint32_t line, recursive;
};

static int compare_lines(const void *first, const void *second)
{
	const struct line_total *a = *(const struct line_total *const *)first,
				*b = *(const struct line_total *const *)second;
	int order = COMPARE(b->costs[COST_INSTRUCTIONS], a->costs[COST_INSTRUCTIONS]);
	return order ? order : COMPARE(a, b);
}

struct line_totals line_totals_of(const listing_list *listings, bool of_calls)
{
	unsigned width = listings->items[0].tally->width;
	struct line_totals totals = {
		.map = { .key_size = sizeof(struct line_key),
			 .value_size = sizeof(struct line_total) + width * sizeof(uint64_t) },
	};
	VEC_EACH(listing, listings)
		VEC_EACH(row, &listing->rows) {
			if (of_calls ? !row->arc : row->arc || !row->source.file)
				continue;
			struct line_key key = { routine_by_id(row->spot->routine),
						row->arc ? routine_by_id(row->arc->to) : NULL,
						row->source.file, row->source.line,
						row->arc && row->arc->recursive };
			struct line_total *total = map_put(&totals.map, &key, NULL);
			*total = (struct line_total){ key.routine, key.callee, row->source, key.recursive,
						      total->calls + row->calls };
			costs_add(total->costs, row->costs, width);
		}
	MAP_EACH(struct line_total, total, &totals.map)
		VEC_PUSH(&totals.sorted, total);
	VEC_SORT(&totals.sorted, compare_lines);
	return totals;
}

void line_totals_free(struct line_totals *totals)
{
	VEC_FREE(&totals->sorted);
	map_free(&totals->map);
}
