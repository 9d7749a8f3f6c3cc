#include "view/report_layout.h"

#include "view/wording.h"

enum {
	GAP = 2,
	SHARE_WIDTH = 8,
	COUNT_WIDTH = 11,
	NAME_WIDTH_MIN = 17,
	NAME_WIDTH_READABLE = 44,
	NAME_WIDTH_MAX = 56,
	SOURCE_ROOM = 20,
};

static const char *key_title(enum sort_key key)
{
	static const char *const titles[] = {
		[SORT_SYMBOL] = "Function", [SORT_MODULE] = "Module", [SORT_LINE] = "Line",
		[SORT_COMM] = "Command",    [SORT_PID] = "Process",   [SORT_TID] = "Thread",
		[SORT_CPU] = "CPU",         [SORT_FIELDS] = "Fields",
	};
	return titles[key];
}

/* The texts of the columns of figures. */
struct figures {
	struct figure self, total, off_cpu, amount, count;
};

static size_t put_figures(FILE *out, const struct report_layout *layout, const struct figures *figures)
{
	const struct report *report = layout->table->report;
	int filled = fprintf(out, "%*s", SHARE_WIDTH - 1, figures->self.text);
	if (!report->self_only)
		filled += fprintf(out, "%*s", SHARE_WIDTH, figures->total.text);
	filled += fprintf(out, "%*s", (int)layout->amount_width + GAP, figures->amount.text);
	if (layout->table->tree.section.measure == MEASURE_WALL)
		filled += fprintf(out, "%*s", SHARE_WIDTH + 1, figures->off_cpu.text);
	if (report->show_counts)
		filled += fprintf(out, "%*s", COUNT_WIDTH, figures->count.text);
	return filled + fprintf(out, "%*s", GAP, "");
}

static struct figure figure_share(uint64_t part, uint64_t whole)
{
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%.1f%%", percent_of(part, whole));
	return figure;
}

static struct figures figures_of(const struct report_table *table, struct cost cost)
{
	struct figures figures = { .amount = figure_weight(table->tree.section, cost.weight),
				   .count = figure_count(cost.count) };
	if (cost.off_cpu)
		figures.off_cpu = figure_share(cost.off_cpu, table->whole);
	return figures;
}

static size_t figures_width(const struct report_layout *layout)
{
	const struct report *report = layout->table->report;
	return SHARE_WIDTH + (report->self_only ? 0 : SHARE_WIDTH) + layout->amount_width + GAP +
	       (report->show_counts ? COUNT_WIDTH : 0) +
	       (layout->table->tree.section.measure == MEASURE_WALL ? SHARE_WIDTH + 1 : 0);
}

/* Returns what is still in excess. */
static size_t narrow(size_t *width, size_t least, size_t excess)
{
	size_t taken = MIN(*width - MIN(*width, least), excess);
	*width -= taken;
	return excess - taken;
}

/* A function's name is the last to give way: the hottest line goes before it becomes hard to read. */
static void fit_screen(struct report_layout *layout, size_t columns)
{
	const enum sort_key *keys = layout->table->report->keys;
	size_t used = figures_width(layout) + (layout->sources ? SOURCE_ROOM : 0), *name = layout->widths;
	for (size_t i = 0; keys[i]; i++) {
		used += layout->widths[i] + GAP;
		name = keys[i] == SORT_SYMBOL ? &layout->widths[i] : name;
	}
	size_t excess = used - MIN(used, columns);
	for (size_t i = 0; keys[i]; i++)
		if (&layout->widths[i] != name)
			excess = narrow(&layout->widths[i], NAME_WIDTH_MIN, excess);
	size_t readable = MIN(*name, NAME_WIDTH_READABLE);
	if (layout->sources && *name < readable + excess) {
		layout->sources = false;
		excess -= MIN(excess, SOURCE_ROOM);
	}
	narrow(name, NAME_WIDTH_MIN, excess);
}

struct report_layout layout_of(const struct report_table *table, size_t count, size_t columns)
{
	const struct report *report = table->report;
	SCOPED(buffer_free) struct buffer cell = { 0 };
	struct report_layout layout = {
		.table = table,
		.amount_width = MAX(strlen(figure_weight(table->tree.section, table->whole).text),
				    section_is_bytes(table->tree.section) ? strlen(" 1000 bytes") : 7),
		.cuts = columns > 0,
	};
	for (size_t i = 0; report->keys[i]; i++) {
		size_t width = strlen(key_title(report->keys[i]));
		for (size_t row = 0; row < count; row++) {
			cell.size = 0;
			word_cell(&cell, table->rows.items[row], report->keys[i]);
			width = MAX(width, text_width(buffer_text(&cell)));
			layout.sources |= table->rows.items[row]->hottest != NULL;
		}
		layout.widths[i] = columns ? width : MIN(width, NAME_WIDTH_MAX);
	}
	layout.sources &= (report->shape.keys & (SORT_SYMBOL | SORT_LINE)) == SORT_SYMBOL;
	if (columns)
		fit_screen(&layout, columns);
	return layout;
}

/* Padding is owed until more text follows, so that no line ends in spaces. */
static void put_cell(FILE *out, const char *text, size_t width, bool cuts, size_t *owed)
{
	if (*text) {
		fprintf(out, "%*s", (int)*owed, "");
		*owed = 0;
	}
	size_t filled = text_put_within(out, text, cuts ? width : SIZE_MAX);
	*owed += width - MIN(width, filled) + GAP;
}

void layout_heading(FILE *out, const struct report_layout *layout, const char *mark)
{
	const struct report *report = layout->table->report;
	struct section section = layout->table->tree.section;
	struct figures titles = { { "Self" }, { "Total" }, { "Off-CPU" }, { "Time" }, { "Samples" } };
	if (!section_is_time(section))
		titles.amount =
			section_is_bytes(section) ? (struct figure){ "Size" } : (struct figure){ "Events" };
	if (section.measure != MEASURE_CPU)
		titles.count = (struct figure){ "Count" };
	put_figures(out, layout, &titles);
	fputs(mark, out);
	size_t owed = 0;
	for (size_t i = 0; report->keys[i]; i++)
		put_cell(out, key_title(report->keys[i]), layout->widths[i], false, &owed);
	put_cell(out, layout->sources ? "Hottest line" : "", 0, false, &owed);
}

void layout_row(FILE *out, const struct report_layout *layout, const struct row *row, const char *mark)
{
	const struct report_table *table = layout->table;
	const struct report *report = table->report;
	struct figures figures = figures_of(table, report->by_total ? row->total : row->self);
	figures.self = figure_share(row->self.weight, table->whole);
	figures.total = figure_share(row->total.weight, table->whole);
	put_figures(out, layout, &figures);
	fputs(mark, out);

	SCOPED(buffer_free) struct buffer cell = { 0 };
	size_t owed = 0;
	for (size_t i = 0; report->keys[i]; i++, cell.size = 0) {
		word_cell(&cell, row, report->keys[i]);
		put_cell(out, buffer_text(&cell), layout->widths[i], layout->cuts, &owed);
	}
	if (layout->sources && row->hottest)
		buffer_printf(&cell, "%s:%u", text_basename(row->hottest->file), row->hottest->line);
	put_cell(out, buffer_text(&cell), 0, false, &owed);
}

size_t layout_branch_figures(FILE *out, const struct report_layout *layout, const struct branch *branch)
{
	const struct report_table *table = layout->table;
	struct figures figures = { 0 };
	if (branch) {
		bool fractal = table->report->graph.form == GRAPH_FRACTAL;
		figures = figures_of(table, branch->cost);
		*(branch->self_only ? &figures.self : &figures.total) =
			figure_share(branch->cost.weight, fractal ? branch->parent_weight : table->whole);
	}
	return put_figures(out, layout, &figures);
}
