/* The summary that sonde callgraph prints. */
#include "model/profile.h"
#include "out/text.h"
#include "view/callgraph.h"

enum {
	NAME_COLUMNS_MIN = 30,
	SHARE_COLUMNS = 7,
	CALL_COLUMNS = 13
};

struct page {
	const struct output *out;
	const struct callgraph_view *view;
	FILE *file;
	int digits;  /* The columns of a count of instructions. */
	size_t used; /* Of the line so far. */
};

static void put_heading(struct page *page, const char *first, const char *second, const char *calls,
			const char *last)
{
	fputc('\n', page->file);
	output_style(page->out, STYLE_BOLD);
	fprintf(page->file, "%*s", page->digits + SHARE_COLUMNS, first);
	if (second)
		fprintf(page->file, "%*s", page->digits + SHARE_COLUMNS, second);
	if (calls)
		fprintf(page->file, "%*s", CALL_COLUMNS, calls);
	fprintf(page->file, "  %s", last);
	output_style(page->out, STYLE_PLAIN);
	fputc('\n', page->file);
}

static void put_cost(struct page *page, uint64_t cost, uint64_t whole)
{
	page->used += fprintf(page->file, "%*s %5.1f%%", page->digits, figure_count(cost).text,
			      percent_of(cost, whole));
}

static void put_instructions(struct page *page, const uint64_t *costs)
{
	put_cost(page, costs[COST_INSTRUCTIONS], page->view->totals[COST_INSTRUCTIONS]);
}

static void put_calls(struct page *page, uint64_t calls)
{
	page->used += fprintf(page->file, "%*s", CALL_COLUMNS, figure_count(calls).text);
}

/* Ends the line. A terminal gets names cut to its width. */
static void put_name(struct page *page, const char *name, const struct routine *routine,
		     struct source_line source)
{
	SCOPED(memory_drop)
	char *place = source.file ? xasprintf("%s:%u", text_basename(source.file), source.line)
				  : xstrdup(routine->named ? text_basename(routine->module->path) : "");
	size_t taken = page->used + text_width(place) + 4, columns = page->out->columns;
	fputs("  ", page->file);
	text_put_within(page->file, name,
			page->out->fancy ? MAX(columns - MIN(taken, columns), NAME_COLUMNS_MIN) : SIZE_MAX);
	output_style(page->out, STYLE_DIM);
	fputs(*place ? "  " : "", page->file);
	text_put(page->file, place);
	output_style(page->out, STYLE_PLAIN);
	fputc('\n', page->file);
	page->used = 0;
}

static void put_routines(struct page *page, const routine_total_list *totals)
{
	put_heading(page, "Self", "Inclusive", "Calls", "Function");
	VEC_EACH(total, totals) {
		if ((size_t)(total - totals->items) == page->view->limit)
			break;
		put_instructions(page, total->self);
		put_instructions(page, total->inclusive);
		put_calls(page, total->calls);
		put_name(page, total->routine->name, total->routine, routine_source(total->routine));
	}
}

static void put_lines(struct page *page)
{
	SCOPED(line_totals_free) struct line_totals lines = line_totals_of(page->view->listings, false);
	for (size_t i = 0; i < MIN(lines.sorted.count, page->view->limit / 2); i++) {
		const struct line_total *line = lines.sorted.items[i];
		/* The rest are those of the C library's start, in a program that has no lines of its own. */
		if (percent_of(line->costs[COST_INSTRUCTIONS], page->view->totals[COST_INSTRUCTIONS]) < 1)
			break;
		if (!i)
			put_heading(page, "Self", NULL, NULL, "Line");
		put_instructions(page, line->costs);
		put_name(page, line->routine->name, line->routine, line->source);
	}
}

/* A call that happens once and holds nearly everything says nothing. */
static void put_call_sites(struct page *page)
{
	SCOPED(line_totals_free) struct line_totals sites = line_totals_of(page->view->listings, true);
	size_t shown = 0;
	VEC_EACH(each, &sites.sorted) {
		const struct line_total *site = *each;
		bool is_spine = site->calls <= 1 && percent_of(site->costs[COST_INSTRUCTIONS],
							       page->view->totals[COST_INSTRUCTIONS]) > 90;
		if (site->recursive || is_spine || shown == page->view->limit / 2)
			continue;
		if (!shown++)
			put_heading(page, "Inclusive", NULL, "Calls", "Call site");
		put_instructions(page, site->costs);
		put_calls(page, site->calls);
		SCOPED(memory_drop)
		char *name = xasprintf("%s > %s", site->routine->name, site->callee->name);
		put_name(page, name, site->routine, site->source);
	}
}

static void put_misses(struct page *page, const routine_total_list *totals)
{
	put_heading(page, "Simulated", NULL, NULL, "Misses, their rate, and who has most");
	for (const struct measure_desc *measure = measures + 1; measure->name; measure++) {
		if (!measure->headline || !measure_is_known(measure, page->view->simulation))
			continue;
		uint64_t misses = counts_sum(page->view->totals, measure->counts);
		const struct routine_total *worst = totals->items;
		VEC_EACH(total, totals)
			if (counts_sum(total->self, measure->counts) >
			    counts_sum(worst->self, measure->counts))
				worst = total;
		put_cost(page, misses, counts_sum(page->view->totals, measure->out_of));
		SCOPED(memory_drop)
		char *text = xasprintf("%s: %.0f%% in %s", measure->name,
				       percent_of(counts_sum(worst->self, measure->counts), misses),
				       worst->routine->name);
		put_name(page, text, worst->routine, routine_source(worst->routine));
	}
}

static void put_headline(const struct page *page, const routine_total_list *totals)
{
	const struct callgraph_view *view = page->view;
	uint64_t calls = 0, instructions = view->totals[COST_INSTRUCTIONS];
	VEC_EACH(total, totals)
		calls += total->calls;
	output_style(page->out, STYLE_BOLD);
	text_put(page->file, dbt_origin()->argv[0]);
	if (getpid() != dbt_origin()->first_pid)
		fprintf(page->file, " (process %d)", getpid());
	fprintf(page->file, " ran %s instruction%s and made %s call%s%s", figure_count(instructions).text,
		plural(instructions), figure_count(calls).text, plural(calls),
		view->part > 1 ? " since the last dump" : "");
	if (view->end->reason == DBT_KILLED)
		fprintf(page->file, ", and was killed by signal %d (%s)", view->end->cause->si_signo,
			strsignal(view->end->cause->si_signo));
	else if (view->end->reason == DBT_STOPPED)
		fputs(" until sonde stopped it", page->file);
	else if (view->end->reason == DBT_EXEC) {
		fputs(", and then became ", page->file);
		text_put(page->file, view->end->next);
	}
	output_style(page->out, STYLE_PLAIN);
	fputc('\n', page->file);
}

void callgraph_put_text(const struct output *out, const struct callgraph_view *view)
{
	SCOPED(vec_drop) routine_total_list totals = routine_totals(view->listings);
	struct page page = { out, view, out->file,
			     (int)strlen(figure_count(view->totals[COST_INSTRUCTIONS]).text) + 2, 0 };
	put_headline(&page, &totals);
	if (!view->limit)
		return;
	if (totals.count) {
		put_routines(&page, &totals);
		put_lines(&page);
		put_call_sites(&page);
	}
	if (totals.count && simulation_is_on(view->simulation))
		put_misses(&page, &totals);
	VEC_EACH(file, &view->files) {
		fputs(file == view->files.items        ? "\nWritten to "
		      : file == VEC_LAST(&view->files) ? " and "
						       : ", ",
		      out->file);
		text_put(out->file, *file);
	}
	fputs(view->files.count ? "\n" : "", out->file);
}
