/* The table of perf diff, which compares shares of self cost. */
#include <math.h>

#include "view/diff.h"

struct line {
	const struct function_change *change;
	double shares[SIDES];
	double value, rank;
};

static int by_rank(const void *left, const void *right)
{
	const struct line *a = left, *b = right;
	return a->rank != b->rank ? COMPARE(b->rank, a->rank) : strcmp(a->change->name, b->change->name);
}

static struct line line_of(const struct function_change *change, struct change total,
			   enum perf_computation computation)
{
	struct line line = { .change = change };
	const double *weights = change->self.weight;
	for (enum side side = BEFORE; side < SIDES; side++)
		line.shares[side] = weights[side] ? 100 * weights[side] / total.weight[side] : 0;
	line.value = line.shares[AFTER] - line.shares[BEFORE];
	if (computation == COMPUTE_RATIO)
		line.value = weights[BEFORE] ? weights[AFTER] / weights[BEFORE] : 0;
	line.rank = !weights[AFTER]                    ? -INFINITY
		    : computation == COMPUTE_DELTA_ABS ? fabs(line.value)
						       : line.value;
	return line;
}

static void put_line(FILE *out, const struct line *line, bool ratio, int width, size_t module_width)
{
	const struct module *module = line->change->function->module;
	if (line->shares[BEFORE])
		fprintf(out, "%9.2f%%  ", line->shares[BEFORE]);
	else
		fprintf(out, "%12s", "");
	if (!line->shares[AFTER] || (ratio && !line->shares[BEFORE]))
		fprintf(out, "%*s  ", width, "");
	else
		fprintf(out, ratio ? "%*.6f  " : "%+*.2f%%  ", width - !ratio, line->value);
	size_t filled = text_put_within(out, text_basename(module->path), module_width);
	fprintf(out, "%*s  [%c] ", (int)(module_width - filled), "",
		module->kind == MODULE_KERNEL ? 'k' : '.');
	text_put(out, line->change->name);
	fputc('\n', out);
}

void diff_write_perf(FILE *out, const struct diff *diff, enum perf_computation computation,
		     bool baseline_only)
{
	static const char *const titles[] = { "Delta Abs", "Delta", "Ratio" };
	static const char dots[] = "................................................................";
	const struct comparison *comparison = diff->comparison;
	const char *counter = comparison->trees[AFTER].section.counter;
	SCOPED(vec_drop) VEC(struct line) lines = { 0 };
	size_t module_width = strlen("Shared Object");
	VEC_EACH(change, &comparison->functions) {
		if (!change->self.weight[BEFORE] && (baseline_only || !change->self.weight[AFTER]))
			continue;
		VEC_PUSH(&lines, line_of(change, comparison->total, computation));
		module_width = MAX(module_width, text_width(text_basename(change->function->module->path)));
	}
	VEC_SORT(&lines, by_rank);

	int width = computation == COMPUTE_RATIO ? 14 : 9;
	fputs("# Event '", out);
	text_put(out, counter ? counter : "off-cpu");
	fprintf(out, "'\n#\n# Baseline  %*s  %-*s  Symbol\n", width, titles[computation], (int)module_width,
		"Shared Object");
	fprintf(out, "# %.8s  %.*s  %.*s  %.6s\n#\n", dots, width, dots, (int)module_width, dots, dots);
	VEC_EACH(line, &lines)
		put_line(out, line, computation == COMPUTE_RATIO, width, module_width);
}
