#include <math.h>

#include "view/diff.h"
#include "view/wording.h"

enum {
	ROWS_SHOWN = 20
};

struct table {
	const struct output *out;
	struct section section;
	double whole; /* If not 0, figures are shares of this. */
	int width;
};

static const struct section wall_time = { MEASURE_WALL, NULL };

struct figure figure_change(struct section section, double change)
{
	struct figure figure, size = figure_weight(section, (uint64_t)llround(fabs(change)));
	snprintf(figure.text, sizeof figure.text, "%s%.30s",
		 change >= 0.5    ? "+"
		 : change <= -0.5 ? "-"
				  : "",
		 size.text);
	return figure;
}

static struct figure figure_cell(const struct table *table, double weight, bool is_change)
{
	struct figure figure;
	if (!table->whole)
		return is_change ? figure_change(table->section, weight)
				 : figure_weight(table->section, (uint64_t)llround(weight));
	snprintf(figure.text, sizeof figure.text, is_change ? "%+.2f" : "%.2f%%",
		 100 * weight / table->whole);
	return figure;
}

static struct figure figure_growth(struct change change)
{
	struct figure figure = { "new" };
	double percent = change.weight[BEFORE] ? 100 * change_size(change) / change.weight[BEFORE] : 0;
	if (change.weight[BEFORE] || !change.weight[AFTER])
		snprintf(figure.text, sizeof figure.text,
			 percent && fabs(percent) < 0.1 ? "%+.1g%%" : "%+.1f%%", percent);
	return change.weight[BEFORE] && !change.weight[AFTER] ? (struct figure){ "gone" } : figure;
}

static void put_heading(const struct table *table, const char *rest)
{
	int width = table->width;
	fputc('\n', table->out->file);
	output_style(table->out, STYLE_BOLD);
	fprintf(table->out->file, "%*s %*s %*s %9s %*s  %s", width, "Before", width, "After", width, "Change",
		"", width, "Noise", rest);
	output_style(table->out, STYLE_PLAIN);
	fputc('\n', table->out->file);
}

static void put_figures(const struct table *table, struct change change, size_t tests)
{
	FILE *file = table->out->file;
	int width = table->width;
	bool real = change_is_real(change, tests);
	fprintf(file, "%*s %*s ", width, figure_cell(table, change.weight[BEFORE], false).text, width,
		figure_cell(table, change.weight[AFTER], false).text);
	output_style(table->out, !real ? STYLE_DIM : change_size(change) > 0 ? STYLE_BAD : STYLE_GOOD);
	fprintf(file, "%*s %9s", width, figure_cell(table, change_size(change), true).text,
		real              ? figure_growth(change).text
		: change.variance ? "(noise)"
				  : "");
	output_style(table->out, STYLE_PLAIN);
	fprintf(file, " %*s  ", width,
		change.variance ? figure_cell(table, change_margin(change, tests), false).text : "0");
}

static void put_total(const struct output *out, const char *what, struct section section,
		      struct change change)
{
	output_style(out, STYLE_BOLD);
	text_put(out->file, what);
	fprintf(out->file, ": %s before, %s after: %s (%s)",
		figure_weight(section, (uint64_t)change.weight[BEFORE]).text,
		figure_weight(section, (uint64_t)change.weight[AFTER]).text,
		figure_change(section, change_size(change)).text, figure_growth(change).text);
	output_style(out, STYLE_PLAIN);
	if (change.variance)
		fprintf(out->file, ", %s than the sampling noise of %s",
			change_is_real(change, 1) ? "more" : "no more",
			figure_weight(section, (uint64_t)change_margin(change, 1)).text);
	fputc('\n', out->file);
}

static void put_causes(const struct output *out, const struct cause_changes *changes)
{
	const struct table table = { out, wall_time, .width = 9 };
	put_total(out, "Wall time", wall_time, changes->wall);
	put_heading(&table, "Cause");
	VEC_EACH(change, &changes->causes) {
		put_figures(&table, change->time, changes->causes.count);
		fprintf(out->file, "%s: ", change->cause);
		text_put(out->file,
			 change->summary ? change->summary : "smaller causes, and what is not explained");
		fputc('\n', out->file);
	}
	fputc('\n', out->file);
}

static void put_function(const struct table *table, const struct function_change *change, size_t tests)
{
	FILE *file = table->out->file;
	put_figures(table, change->self, tests);
	fprintf(file, "%*s  ", table->width, figure_cell(table, change_size(change->total), true).text);
	text_put(file, change->name);
	fputc('\n', file);
}

static void put_functions(const struct table *table, const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	size_t tests = comparison->functions.count, real = 0, shown = 0;
	SCOPED(memory_drop)
	char *heading = xasprintf("%*s  Function, by its own cost", table->width, "With calls");
	VEC_EACH(change, &comparison->functions) {
		bool is_real = change_is_real(change->self, tests);
		real += is_real;
		if (!diff->all && (!is_real || shown == ROWS_SHOWN))
			continue;
		if (!shown++)
			put_heading(table, heading);
		put_function(table, change, tests);
	}
	const char *how = comparison->total.variance ? " by more than sampling noise" : "";
	if (!real)
		fprintf(table->out->file, "\nNo function's own cost changed%s.\n", how);
	else if (real > shown)
		fprintf(table->out->file, "\n%s more changed%s; --all lists every function.\n",
			figure_count(real - shown).text, how);
}

/* A machine that was slower, or more of the same work, makes everything dearer alike. */
static bool shares_stayed(const struct comparison *comparison)
{
	double growth = comparison->total.weight[AFTER] / comparison->total.weight[BEFORE];
	size_t large = 0;
	VEC_EACH(function, &comparison->functions) {
		struct change share = function->self;
		share.weight[BEFORE] *= growth;
		if (change_is_real(share, comparison->functions.count))
			return false;
		large += share.weight[AFTER] > comparison->total.weight[AFTER] / 10;
	}
	return large > 1;
}

void diff_write_text(const struct output *out, const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	struct section section = comparison->trees[AFTER].section;
	struct change total = comparison->total;
	for (enum side side = BEFORE; side < SIDES; side++) {
		fputs(side == BEFORE ? "From " : " to ", out->file);
		text_put(out->file, diff->names[side]);
	}
	fputs(diff->by_share ? ", as shares of each\n" : "\n\n", out->file);
	if (diff->causes)
		put_causes(out, diff->causes);

	static const char *const times[] = { "Time on the CPU", "Time off the CPU", "Time of all threads" };
	if (!diff->by_share)
		put_total(out, section_is_time(section) ? times[section.measure] : section.counter, section,
			  total);
	size_t widest = strlen(figure_change(section, MAX(total.weight[BEFORE], total.weight[AFTER])).text);
	put_functions(&(struct table){ out, section, diff->by_share ? total.weight[AFTER] : 0,
				       (int)MAX(widest, 10) },
		      diff);
	if (total.variance && total.weight[BEFORE] && change_is_real(total, 1) && shares_stayed(comparison))
		fputs("\nEvery function kept its share, as when the machine's speed or the amount of work "
		      "differs.\n",
		      out->file);
}
