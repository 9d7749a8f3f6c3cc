/* sonde's own printed report. */
#include "view/main_paths.h"
#include "view/report_layout.h"
#include "view/wording.h"

enum {
	OVERVIEW_ROWS = 15,
	OVERVIEW_PATHS = 14,
	COVERED_PERCENT = 50,
};

static void put_line(const struct output *out, enum style style, const char *text)
{
	output_style(out, style);
	text_put_within(out->file, text, out->fancy ? out->columns : SIZE_MAX);
	output_style(out, STYLE_PLAIN);
	fputc('\n', out->file);
}

static void put_graph(const struct output *out, const struct report_layout *layout, const struct row *row,
		      enum direction direction)
{
	const struct report_table *table = layout->table;
	if (graph_lists_chains(&table->report->graph)) {
		report_put_chains(out->file, table, row, direction);
		return;
	}
	enum graph_start start = report_graph_start(table, direction);
	SCOPED(branches_free) branch_list outline = report_graph(table, row, start, direction);
	SCOPED(vec_drop) indent_list indents = { 0 };
	SCOPED(buffer_free) struct buffer name = { 0 };
	VEC_EACH(branch, &outline) {
		bool continues = branch->sole && branch->depth;
		size_t filled = layout_branch_figures(out->file, layout, continues ? NULL : branch);
		name.size = 0;
		buffer_printf(&name, "  %*s%s", branch_indent(&indents, branch, continues), "",
			      branch_arrow(branch));
		word_branch(&name, branch);
		output_style(out, STYLE_DIM);
		text_put_within(out->file, buffer_text(&name),
				out->fancy ? out->columns - MIN(filled, out->columns) : SIZE_MAX);
		output_style(out, STYLE_PLAIN);
		fputc('\n', out->file);
	}
	if (outline.count)
		fputc('\n', out->file);
}

static void put_main_paths(const struct output *out, const struct report_table *table)
{
	SCOPED(main_paths_free) path_list paths = main_paths_of(&table->tree, OVERVIEW_PATHS, out->columns);
	if (!paths.count)
		return;
	fputc('\n', out->file);
	put_line(out, STYLE_BOLD, "  Total  Main call paths");
	VEC_EACH(line, &paths)
		put_line(out, STYLE_PLAIN, *line);
}

/* A profile of the CPU says little about a program that was mostly off it. */
static void put_coverage(const struct output *out, const struct report_table *table)
{
	const struct profile *profile = table->report->profile;
	struct section section = table->tree.section;
	uint32_t flags = recording_run(profile->rec)->flags;
	double covered = percent_of(table->whole, profile_length(profile));
	if (section.measure != MEASURE_CPU || !section_is_time(section) || flags & RUN_MACHINE ||
	    filter_narrows_samples(profile->filter) || covered >= COVERED_PERCENT)
		return;
	SCOPED(memory_drop)
	char *advice = xasprintf("These samples cover %.0f%% of the run's time. To see the rest: %s", covered,
				 flags & RUN_SWITCHES ? "sonde report --wall"
						      : "sonde why, or sonde record --off-cpu");
	fputc('\n', out->file);
	text_wrap(out->file, advice, 0, out->columns);
}

static void put_rest(const struct output *out, const struct report_table *table, size_t shown)
{
	uint64_t self = 0, count = 0;
	for (size_t i = shown; i < table->rows.count; i++) {
		self += table->rows.items[i]->self.weight;
		count += table->rows.items[i]->self.count || table->report->by_total;
	}
	if (!count)
		return;
	SCOPED(memory_drop)
	char *line =
		xasprintf("%6.1f%%  in %s more; %s", percent_of(self, table->whole), figure_count(count).text,
			  shown && shown == table->report->max_rows ? "-E N lists more"
								    : "--percent-limit 0 lists all");
	put_line(out, STYLE_DIM, line);
}

static void put_rows(const struct output *out, const struct report_table *table)
{
	const struct report *report = table->report;
	size_t shown = report->overview ? MIN(table->shown, OVERVIEW_ROWS) : table->shown;
	struct report_layout layout = layout_of(table, shown, out->fancy ? out->columns : 0);
	if (!report->quiet) {
		output_style(out, STYLE_BOLD);
		layout_heading(out->file, &layout, "");
		put_line(out, STYLE_PLAIN, "");
	}
	for (size_t i = 0; i < shown && !ferror(out->file); i++) {
		layout_row(out->file, &layout, table->rows.items[i], "");
		fputc('\n', out->file);
		if (report->graph.callers)
			put_graph(out, &layout, table->rows.items[i], TO_CALLERS);
		if (report->graph.callees)
			put_graph(out, &layout, table->rows.items[i], TO_CALLEES);
	}
	if (!report->quiet)
		put_rest(out, table, shown);
}

static void put_gaps(const struct output *out, const struct report *report)
{
	SCOPED(gaps_free) struct gaps gaps = gaps_find(report->profile, &report->sections);
	put_notes(out, &gaps.sentences);
}

static void put_section(const struct output *out, const struct report *report, const struct section *section)
{
	SCOPED(report_table_free) struct report_table table = report_table_of(report, *section, false);
	SCOPED(buffer_free) struct buffer summary = { 0 };
	bool first = section == report->sections.items;
	word_summary(&summary, report->profile, &table.tree);
	if (!report->quiet || !table.rows.count) {
		fputs(first ? "" : "\n", out->file);
		text_wrap(out->file, buffer_text(&summary), 0, out->fancy ? out->columns : SIZE_MAX);
	}
	if (first && !report->quiet)
		put_gaps(out, report);
	if (!table.rows.count)
		return;
	fputs(report->quiet ? "" : "\n", out->file);
	put_rows(out, &table);
	if (report->overview) {
		put_main_paths(out, &table);
		put_coverage(out, &table);
	}
}

void report_write_text(const struct output *out, const struct report *report)
{
	SCOPED(buffer_free) struct buffer target = { 0 };
	word_target(&target, recording_run(report->profile->rec));
	if (report->quiet)
		notify_gaps(report->profile, &report->sections);
	else
		put_line(out, STYLE_BOLD, buffer_text(&target));
	VEC_EACH(section, &report->sections)
		put_section(out, report, section);
}
