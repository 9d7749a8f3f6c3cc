/* The layout of perf report --stdio, which scripts parse. */
#include <inttypes.h>

#include "view/report.h"
#include "view/wording.h"

enum {
	FIGURE_COLUMNS_MAX = 4,
	SHARE_WIDTH = 8,
	NUMBER_WIDTH = 12,
	ID_WIDTH = 7
};

enum figure_kind {
	FIGURE_NONE,
	FIGURE_TOTAL,
	FIGURE_SELF,
	FIGURE_COUNT,
	FIGURE_PERIOD
};

struct column {
	const char *title;
	size_t width;
	enum figure_kind figure;
	enum sort_key key; /* If it is no figure. */
};

struct sheet {
	FILE *out;
	const struct report_table *table;
	struct column columns[FIGURE_COLUMNS_MAX + REPORT_KEYS_MAX];
	size_t count;
	struct buffer cell;
};

static void word_name(struct buffer *into, const struct row *row, enum sort_key key)
{
	if (key == SORT_SYMBOL)
		buffer_printf(into, "[%c] %s%s", row->key.function->module->kind == MODULE_KERNEL ? 'k' : '.',
			      row->key.function->name, row->kind == NODE_INLINED ? " (inlined)" : "");
	else if (key == SORT_TID)
		buffer_printf(into, "%*u:%s", ID_WIDTH, row->key.tid, row->comm);
	else if (key == SORT_MODULE && !*row->key.module->path)
		buffer_printf(into, "[unknown]");
	else
		word_cell(into, row, key);
}

static const char *cell_text(struct sheet *sheet, const struct column *column, const struct row *row)
{
	struct buffer *cell = &sheet->cell;
	cell->size = 0;
	if (!row)
		return column->title;
	if (column->figure == FIGURE_TOTAL || column->figure == FIGURE_SELF)
		buffer_printf(cell, "%.2f%%",
			      percent_of((column->figure == FIGURE_SELF ? row->self : row->total).weight,
					 sheet->table->whole));
	else if (column->figure)
		buffer_printf(cell, "%" PRIu64,
			      column->figure == FIGURE_COUNT ? row->self.count : row->self.weight);
	else
		word_name(cell, row, column->key);

	const char *separator = sheet->table->report->separator;
	for (size_t i = 0; separator && !column->figure && i < cell->size; i++)
		cell->data[i] = cell->data[i] == (uint8_t)*separator ? '.' : cell->data[i];
	return buffer_text(cell);
}

static void add_figure(struct sheet *sheet, bool wanted, const char *title, enum figure_kind figure)
{
	size_t width = figure == FIGURE_TOTAL || figure == FIGURE_SELF ? SHARE_WIDTH : NUMBER_WIDTH;
	if (wanted)
		sheet->columns[sheet->count++] = (struct column){ title, width, .figure = figure };
}

static void choose_columns(struct sheet *sheet)
{
	static const char *const titles[] = {
		[SORT_SYMBOL] = "Symbol", [SORT_MODULE] = "Shared Object", [SORT_LINE] = "Source:Line",
		[SORT_COMM] = "Command",  [SORT_PID] = "Tgid:Command",     [SORT_TID] = "    Pid:Command",
		[SORT_CPU] = "CPU",       [SORT_FIELDS] = "Trace output",
	};
	const struct report *report = sheet->table->report;
	add_figure(sheet, !report->self_only, "Children", FIGURE_TOTAL);
	add_figure(sheet, true, report->self_only ? "Overhead" : "Self", FIGURE_SELF);
	add_figure(sheet, report->show_counts, "Samples", FIGURE_COUNT);
	add_figure(sheet, report->show_period, "Period", FIGURE_PERIOD);
	for (const enum sort_key *key = report->keys; *key; key++) {
		struct column *column = &sheet->columns[sheet->count++];
		*column = (struct column){ titles[*key], strlen(titles[*key]), .key = *key };
		for (size_t i = 0; i < sheet->table->shown; i++) {
			size_t width = text_width(cell_text(sheet, column, sheet->table->rows.items[i]));
			column->width = MAX(column->width, width);
		}
	}
}

/* A NULL row is the titles. */
static void put_row(struct sheet *sheet, const struct row *row)
{
	const char *separator = sheet->table->report->separator;
	fputs(row ? "  " : "# ", sheet->out);
	for (size_t i = 0; i < sheet->count; i++) {
		const struct column *column = &sheet->columns[i];
		const char *text = cell_text(sheet, column, row);
		int padding = (int)(column->width - MIN(column->width, text_width(text)));
		bool last = i + 1 == sheet->count;
		fprintf(sheet->out, "%*s", column->figure ? padding : 0, "");
		text_put(sheet->out, text);
		fprintf(sheet->out, "%*s%s", column->figure || (last && row) ? 0 : padding, "",
			last        ? "\n"
			: separator ? separator
				    : "  ");
	}
}

static void put_rule(const struct sheet *sheet)
{
	fputc('#', sheet->out);
	for (size_t i = 0; i < sheet->count; i++) {
		fputs(i ? "  " : " ", sheet->out);
		for (size_t dots = sheet->columns[i].width; dots; dots--)
			fputc('.', sheet->out);
	}
	fputs("\n#\n", sheet->out);
}

static uint64_t lost_samples(const struct recording *rec)
{
	VEC_EACH(loss, &recording_health(rec)->losses)
		if (strcmp(loss->what, "samples") == 0)
			return loss->count;
	return 0;
}

static void put_heading(struct sheet *sheet)
{
	const struct report_table *table = sheet->table;
	struct section section = table->tree.section;
	uint64_t count = table->tree.total.count + table->tree.left_out.count;
	const char *unit = " KMG";
	for (; count > 1000 && unit[1]; unit++)
		count /= 1000;
	fprintf(sheet->out, "# Samples: %" PRIu64 "%c of event '", count, *unit);
	text_put(sheet->out,
		 section.measure == MEASURE_CPU ? section.counter : measure_name(section.measure));
	fprintf(sheet->out, "'\n# Event count (approx.): %" PRIu64 "\n#\n", table->whole);
	put_row(sheet, NULL);
	if (!table->report->separator)
		put_rule(sheet);
}

static void put_tree(FILE *out, const struct report_table *table, const branch_list *outline)
{
	SCOPED(buffer_free) struct buffer margin = { 0 };
	SCOPED(buffer_free) struct buffer name = { 0 };
	SCOPED(vec_drop) VEC(size_t) margin_sizes = { 0 };
	buffer_printf(&margin, "%12s", "");
	VEC_PUSH(&margin_sizes, margin.size);
	VEC_EACH(branch, outline) {
		margin_sizes.count = branch->depth + 1;
		margin.size = *VEC_LAST(&margin_sizes);
		const char *left = buffer_text(&margin);
		if (branch->sole && branch->depth) {
			fputs(left, out);
		} else if (branch->sole) {
			fprintf(out, "%s|\n%s---", left, left);
			buffer_printf(&margin, "   ");
		} else {
			bool fractal = table->report->graph.form == GRAPH_FRACTAL;
			uint64_t whole = fractal ? branch->parent_weight : table->whole;
			char bar = branch->last ? ' ' : '|';
			fprintf(out, "%s%-11s\n%s%c--%s--", left, "|", left, bar,
				report_graph_value(table, branch->cost, whole).text);
			buffer_printf(&margin, "%-11c", bar);
		}
		VEC_PUSH(&margin_sizes, margin.size);
		name.size = 0;
		word_branch(&name, branch);
		text_put(out, buffer_text(&name));
		fputc('\n', out);
	}
	if (outline->count)
		fputc('\n', out);
}

static void put_graph(FILE *out, const struct report_table *table, const struct row *row,
		      enum direction direction)
{
	if (graph_lists_chains(&table->report->graph)) {
		report_put_chains(out, table, row, direction);
		return;
	}
	SCOPED(branches_free)
	branch_list outline = report_graph(table, row, report_stacks_start(table), direction);
	put_tree(out, table, &outline);
}

static void put_section(FILE *out, const struct report *report, struct section section)
{
	SCOPED(report_table_free) struct report_table table = report_table_of(report, section, true);
	struct sheet sheet = { .out = out, .table = &table };
	if (!table.rows.count)
		notify_emptiness(report->profile, section);
	choose_columns(&sheet);
	if (table.rows.count && !report->quiet)
		put_heading(&sheet);
	for (size_t i = 0; i < table.shown && !ferror(out); i++) {
		put_row(&sheet, table.rows.items[i]);
		if (report->graph.callers)
			put_graph(out, &table, table.rows.items[i], TO_CALLERS);
		if (report->graph.callees)
			put_graph(out, &table, table.rows.items[i], TO_CALLEES);
	}
	fputs("\n\n", out);
	buffer_free(&sheet.cell);
}

void report_write_perf(FILE *out, const struct report *report)
{
	notify_gaps(report->profile, &report->sections);
	if (!report->quiet)
		fprintf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n", lost_samples(report->profile->rec));
	VEC_EACH(section, &report->sections)
		put_section(out, report, *section);
}
