/* sonde diff. */
#include "view/diff.h"

#include <math.h>
#include <sys/wait.h>

#include "cmd/reading.h"
#include "model/profile_gaps.h"
#include "view/flame.h"

enum {
	STATUS_GREW = 3
};

struct diff_args {
	struct reading_args reading;
	const char *flame, *limit;
	int computation;
	bool by_share, all, baseline_only, stdio;
};

struct pair {
	struct reading_args args[SIDES];
	struct reading readings[SIDES];
	struct diagnosis *diagnoses[SIDES];
	struct cause_changes causes;
	struct comparison comparison;
	struct diff diff;
	struct arena arena;
};

static void pair_free(struct pair *pair)
{
	VEC_FREE(&pair->diff.warnings);
	VEC_FREE(&pair->causes.causes);
	comparison_free(&pair->comparison);
	for (enum side side = BEFORE; side < SIDES; side++) {
		diagnosis_drop(&pair->diagnoses[side]);
		reading_drop(&pair->readings[side]);
	}
	arena_free(&pair->arena);
}

/* One name is the earlier recording. With none, the last two recordings are compared. */
static struct error *name_inputs(struct pair *pair, char *const *operands)
{
	if (operands[0] && operands[1] && operands[2])
		return error_usage("name two recordings, the earlier first");
	const char **names = pair->diff.names;
	names[AFTER] = operands[0] && operands[1] ? operands[1] : reading_usual_input();
	names[BEFORE] = operands[0] ? operands[0] : arena_printf(&pair->arena, "%s.old", names[AFTER]);
	return NULL;
}

static struct error *load(struct pair *pair, enum side side, const struct diff_args *args)
{
	struct reading *reading = &pair->readings[side];
	pair->args[side] = args->reading;
	pair->args[side].input = pair->diff.names[side];
	if (same_file(args->reading.output, pair->diff.names[side]) ||
	    same_file(args->flame, pair->diff.names[side]))
		return error_usage("the result would overwrite the recording %s", pair->diff.names[side]);
	TRY(reading_open(reading, &pair->args[side]));
	TRY(profile_load(&reading->profile));
	struct error *err = reading_choose_sections(reading);
	if (err)
		return error_context(err, "%s", pair->diff.names[side]);
	SCOPED(gaps_free) struct gaps gaps = gaps_find(&reading->profile, &reading->sections);
	VEC_EACH(sentence, &gaps.sentences)
		VEC_PUSH(&pair->diff.warnings,
			 arena_printf(&pair->arena, "%s: %s", pair->diff.names[side], *sentence));
	return NULL;
}

static bool same_unit(struct section a, struct section b)
{
	if (section_is_time(a) || section_is_time(b))
		return section_is_time(a) && section_is_time(b);
	return counter_is(a.counter, b.counter) || counter_is(b.counter, a.counter);
}

/* The first of the later side's sections that the earlier has too; otherwise the first of each, by share. */
static void choose_sections(struct pair *pair, struct section sections[SIDES])
{
	const section_list *earlier = &pair->readings[BEFORE].sections,
			   *later = &pair->readings[AFTER].sections;
	VEC_EACH(after, later)
		VEC_EACH(before, earlier)
			if (same_unit(*before, *after)) {
				sections[BEFORE] = *before;
				sections[AFTER] = *after;
				return;
			}
	sections[BEFORE] = earlier->items[0];
	sections[AFTER] = later->items[0];
	pair->diff.by_share = true;
	VEC_PUSH(&pair->diff.warnings,
		 arena_printf(&pair->arena,
			      "one recording counts %s and the other %s, so only shares are compared",
			      sections[BEFORE].counter ?: "time", sections[AFTER].counter ?: "time"));
}

static struct error *compare(struct pair *pair, const struct diff_args *args)
{
	const struct profile *profiles[] = { &pair->readings[BEFORE].profile,
					     &pair->readings[AFTER].profile };
	struct section sections[SIDES];
	choose_sections(pair, sections);
	comparison_build(&pair->comparison, profiles, sections, args->reading.no_inline, pair->diff.by_share);
	pair->diff.comparison = &pair->comparison;

	const struct profile_filter *filter = &args->reading.filter;
	bool whole = !pair->diff.by_share && !args->reading.time && !filter_narrows_samples(filter) &&
		     !filter_narrows_code(filter);
	if (!whole || !(recording_run(profiles[BEFORE]->rec)->flags &
			recording_run(profiles[AFTER]->rec)->flags & RUN_CALLS))
		return NULL;
	for (enum side side = BEFORE; side < SIDES; side++)
		TRY(diagnose(profiles[side]->rec, pair->diff.names[side], &pair->diagnoses[side]));
	pair->causes = cause_changes_of(pair->diagnoses);
	pair->diff.causes = &pair->causes;
	return NULL;
}

static struct error *write_flame(struct pair *pair, const struct diff_args *args)
{
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, args->flame, stdout));
	struct flame flame = {
		.title = arena_printf(&pair->arena, "%s, coloured by the change from %s",
				      pair->diff.names[AFTER], pair->diff.names[BEFORE]),
		.hide_inlined = args->reading.no_inline,
		.comparison = &pair->comparison,
	};
	flame_write(out.file, &flame, &pair->readings[AFTER].profile, pair->comparison.trees[AFTER].section);
	return output_close(&out);
}

static struct error *write_table(const struct diff *diff, const struct diff_args *args, bool perf)
{
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, args->reading.output, stdout));
	out.fancy &= !args->stdio;
	if (args->reading.json)
		diff_write_json(out.file, diff);
	else if (perf)
		diff_write_perf(out.file, diff, args->computation, args->baseline_only);
	else
		diff_write_text(&out, diff);
	return output_close(&out);
}

static bool grew(const char *what, struct change change, size_t tests, double whole, double limit)
{
	double percent = whole ? 100 * change_size(change) / whole : INFINITY;
	if (change_size(change) <= 0 || percent <= limit)
		return false;
	bool real = change_is_real(change, tests);
	if (real)
		notice("%s grew by %.3g%%, which is above the limit of %g%%", what, percent, limit);
	else if (tests == 1)
		notice("%s grew by %.3g%%, but sampling noise could explain that; record for longer", what,
		       percent);
	return real;
}

static bool fails_gate(const struct diff *diff, double limit)
{
	const struct comparison *comparison = diff->comparison;
	double whole = comparison->total.weight[BEFORE];
	if (diff->causes &&
	    grew("the wall time", diff->causes->wall, 1, diff->causes->wall.weight[BEFORE], limit))
		return true;
	if (!diff->by_share)
		return grew("the total", comparison->total, 1, whole, limit);
	VEC_EACH(change, &comparison->functions)
		if (grew(change->name, change->self, comparison->functions.count, whole, limit))
			return true;
	return false;
}

static struct error *parse_limit(const char *text, double *limit)
{
	char *end;
	*limit = strtod(text, &end);
	if (end == text || end[strspn(end, "% ")] || !isfinite(*limit) || *limit < 0)
		return error_usage("--fail-above takes a percentage, such as 5 or 0.5, not '%s'", text);
	return NULL;
}

static struct error *diff(struct invocation *call)
{
	const struct diff_args *args = call->args;
	SCOPED(pair_free) struct pair pair = { .diff = { .by_share = args->by_share, .all = args->all } };
	double limit = 0;
	if (args->limit)
		TRY(parse_limit(args->limit, &limit));
	TRY(name_inputs(&pair, call->operands));
	TRY(load(&pair, BEFORE, args));
	TRY(load(&pair, AFTER, args));
	TRY(compare(&pair, args));
	if (args->flame)
		TRY(write_flame(&pair, args));
	TRY(write_table(&pair.diff, args, call->alias || args->computation || args->baseline_only));
	VEC_EACH(warning, &pair.diff.warnings)
		notice("%s", *warning);
	for (enum side side = BEFORE; args->limit && side < SIDES; side++)
		if (!pair.comparison.trees[side].total.weight && !pair.diff.causes)
			return error_new("%s has nothing to compare, so it cannot pass --fail-above",
					 pair.diff.names[side]);
	if (args->limit && fails_gate(&pair.diff, limit))
		call->wait_status = W_EXITCODE(STATUS_GREW, 0);
	return NULL;
}

static const struct option_desc diff_options[] = {
	{ 0, "fail-above", OPT_TEXT(struct diff_args, limit), .meta = "PERCENT",
	  .help = "Exit with status 3 if the total grew by more than PERCENT, and by more than the noise" },
	{ 0, "flame", OPT_TEXT(struct diff_args, flame), .meta = "FILE",
	  .help = "Also draw a differential flame graph, as SVG" },
	{ 0, "shares", OPT_FLAG(struct diff_args, by_share),
	  .help = "Compare shares of each total, for runs of different lengths" },
	{ 0, "all", OPT_FLAG(struct diff_args, all), .help = "List every function, changed or not" },
	CHOOSING_OPTIONS(struct diff_args),
	MEASURE_OPTIONS(struct diff_args),
	{ 0, "compute", OPT_CHOICE(struct diff_args, computation), .meta = "delta-abs|delta|ratio",
	  .help = "What perf's layout shows, and is ordered by" },
	{ 0, "baseline-only", OPT_FLAG(struct diff_args, baseline_only),
	  .help = "Print perf's layout, with only the functions of the earlier recording" },
	{ 0, "stdio", OPT_FLAG(struct diff_args, stdio), .help = "Use no colour, even on a terminal" },
	{ 0, "json", OPT_FLAG(struct diff_args, reading.json), .help = "Write JSON" },
	{ 'o', "output", OPT_TEXT(struct diff_args, reading.output), .meta = "FILE",
	  .help = "Write to FILE" },
	{ 0 },
};

static const struct example diff_examples[] = {
	{ "sonde diff old.data new.data", "What got slower or faster" },
	{ "sonde diff --flame diff.svg", "The last two recordings, with a picture" },
	{ "sonde diff --fail-above 2 main.data branch.data",
	  "A gate for CI; best on recordings of sonde callgraph" },
	{ 0 },
};

const struct command diff_command = {
	.name = "diff",
	.operands = "[BEFORE [AFTER]]",
	.options_follow_operands = true,
	.summary = "Show what changed between two recordings",
	.description =
		"Compares two recordings by function, and those of sonde why by cause too. It tells a real "
		"change from sampling noise. The default is sonde.data.old and sonde.data.",
	.options = diff_options,
	.args_size = sizeof(struct diff_args),
	.examples = diff_examples,
	.run = diff,
};

const struct alias perf_diff_alias = {
	.tool = "perf",
	.verb = "diff",
	.command = &diff_command,
	.flags =
		(const struct alias_flag[]){
			{ 'c', "compute", "compute", NULL },
			{ 'b', "baseline-only", "baseline-only", NULL },
			{ 'C', "comms", "comms", NULL },
			{ 'd', "dsos", "dsos", NULL },
			{ 'S', "symbols", "symbols", NULL },
			{ 'f', "force", NULL, NULL },
			{ 0 },
		},
};
