/* What the forms of a report share. */
#include "view/report.h"

#include <inttypes.h>
#include <math.h>

#include "view/wording.h"

enum {
	SUGGESTIONS_MAX = 5
};

struct error *report_check_function(const struct report *report, const char *name)
{
	struct profile unfiltered = *report->profile;
	unfiltered.filter = &(struct profile_filter){ 0 };
	struct profile_filter exact = { .symbols = { &name, 1, 1 } };
	SCOPED(buffer_free) struct buffer alike = { 0 };
	size_t suggested = 0;
	VEC_EACH(section, &report->sections) {
		struct tree_shape shape = { .keys = SORT_SYMBOL };
		SCOPED(tree_free) struct tree tree = tree_build(&unfiltered, *section, shape);
		SCOPED(vec_drop) row_list rows = tree_rows(&tree, true);
		VEC_EACH(row, &rows) {
			const struct function *function = (*row)->key.function;
			if (filter_takes_function(&exact, function))
				return NULL;
			if (strcasestr(function->name, name) && suggested++ < SUGGESTIONS_MAX)
				buffer_printf(&alike, "%s%s", alike.size ? ", " : "", function->name);
		}
	}
	struct error *err = error_new("no stack holds a function named '%s'", name);
	return suggested ? error_hint(err, "these are like it: %s", buffer_text(&alike))
			 : error_hint(err, "sonde report --children --percent-limit 0 lists every function");
}

static uint64_t weight_at(const struct report_table *table, double percent)
{
	return (uint64_t)ceill((long double)table->whole * MIN(percent, 101) / 100 - 1e-6L);
}

struct report_table report_table_of(const struct report *report, struct section section, bool of_all_threads)
{
	struct report_table table = { .report = report,
				      .tree = tree_build(report->profile, section, report->shape) };
	table.whole = table.tree.total.weight + (of_all_threads ? table.tree.left_out.weight : 0);
	table.rows = tree_rows(&table.tree, report->by_total);
	uint64_t least = weight_at(&table, report->min_percent);
	VEC_EACH(row, &table.rows) {
		struct cost cost = report->by_total ? (*row)->total : (*row)->self;
		if (cost.weight < least || (report->self_only && !cost.count) ||
		    (report->max_rows && table.shown == report->max_rows))
			break;
		table.shown++;
	}
	return table;
}

void report_table_free(struct report_table *table)
{
	VEC_FREE(&table->rows);
	tree_free(&table->tree);
}

enum graph_start report_stacks_start(const struct report_table *table)
{
	return table->report->self_only ? START_SELF : START_OUTERMOST;
}

enum graph_start report_graph_start(const struct report_table *table, enum direction direction)
{
	if (table->tree.shape.keys & SORT_SYMBOL && !table->report->self_only)
		return START_NEIGHBOURS;
	return direction == TO_CALLERS ? START_SELF : report_stacks_start(table);
}

branch_list report_graph(const struct report_table *table, const struct row *row, enum graph_start start,
			 enum direction direction)
{
	const struct graph_request *request = &table->report->graph;
	struct outline_limits limits = {
		.min_weight = weight_at(table, request->min_percent),
		.max_depth = request->max_depth,
		.max_count = graph_lists_chains(request) ? 0 : request->max_count,
		.stop_at = start == START_NEIGHBOURS ? row->key.function : NULL,
	};
	if (row->total.weight < limits.min_weight)
		return (branch_list){ 0 };
	return graph_outline(&table->tree, graph_of_row(&table->tree, row, start, direction), limits);
}

struct figure report_graph_value(const struct report_table *table, struct cost cost, uint64_t whole)
{
	struct figure figure;
	enum graph_value value = table->report->graph.value;
	if (value == VALUE_PERCENT)
		snprintf(figure.text, sizeof figure.text, "%.2f%%", percent_of(cost.weight, whole));
	else
		snprintf(figure.text, sizeof figure.text, "%" PRIu64,
			 value == VALUE_COUNT ? cost.count : cost.weight);
	return figure;
}

/* The stacks that end in one branch of an outline. */
struct chain {
	struct cost cost;
	size_t last; /* An index in the outline. */
};

static int dearest_chain_first(const void *a, const void *b)
{
	const struct chain *left = a, *right = b;
	int order = COMPARE(right->cost.weight, left->cost.weight);
	return order ? order : COMPARE(left->last, right->last);
}

static void put_chain(FILE *out, const struct report_table *table, const struct branch *outline,
		      const size_t *parents, const struct chain *chain)
{
	bool folded = table->report->graph.form == GRAPH_FOLDED;
	SCOPED(vec_drop) VEC(size_t) path = { 0 };
	SCOPED(buffer_free) struct buffer name = { 0 };
	for (size_t at = chain->last; path.count <= outline[chain->last].depth; at = parents[at])
		VEC_PUSH(&path, at);

	fprintf(out, folded ? "%s " : "           %s\n",
		report_graph_value(table, chain->cost, table->whole).text);
	while (path.count) {
		name.size = 0;
		word_branch(&name, &outline[path.items[--path.count]]);
		for (size_t i = 0; folded && i < name.size; i++)
			name.data[i] = name.data[i] == ';' ? ':' : name.data[i];
		fputs(folded ? "" : "                ", out);
		text_put(out, buffer_text(&name));
		fputs(!folded ? "\n" : path.count ? ";" : "", out);
	}
	fputc('\n', out);
}

void report_put_chains(FILE *out, const struct report_table *table, const struct row *row,
		       enum direction direction)
{
	const struct graph_request *request = &table->report->graph;
	uint64_t least = weight_at(table, request->min_percent);
	enum graph_start start = report_stacks_start(table);
	SCOPED(branches_free) branch_list outline = report_graph(table, row, start, direction);

	SCOPED(vec_drop) VEC(struct chain) chains = { 0 };
	SCOPED(memory_drop) size_t *parents = xcalloc(outline.count + 1, sizeof *parents);
	for (size_t i = 0; i < outline.count; i++) {
		const struct branch *branch = &outline.items[i];
		size_t parent = i - (i > 0);
		while (branch->depth && outline.items[parent].depth >= branch->depth)
			parent = parents[parent];
		parents[i] = parent;
		if (branch->ending.count && branch->ending.weight >= least)
			VEC_PUSH(&chains, { branch->ending, i });
	}
	VEC_SORT(&chains, dearest_chain_first);
	for (size_t i = 0; i < chains.count && (!request->max_count || i < request->max_count); i++)
		put_chain(out, table, outline.items, parents, &chains.items[i]);
}
