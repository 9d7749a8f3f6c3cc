/* sonde annotate, and sonde perf annotate. */
#include "cmd/annotating.h"
#include "cmd/reading.h"
#include "cmd/report_spec.h"
#include "view/wording.h"

struct annotate_args {
	struct reading_args reading;
	struct report report;
	const char *limit;
	int percent_type;
	bool stdio, whole, line_summary;
};

struct choice {
	struct section section;
	const struct function *function;
};

typedef VEC(struct choice) choice_list;

static const struct option_desc options[] = {
	READING_OPTIONS(struct annotate_args),
	MEASURE_OPTIONS(struct annotate_args),
	ANNOTATING_OPTIONS(struct annotate_args),
	{ 0, "no-asm", OPT_FLAG(struct annotate_args, report.annotating.no_code),
	  .help = "Show the source without instructions" },
	{ 0, "all", OPT_FLAG(struct annotate_args, whole),
	  .help = "In long functions, print the stretches that cost nothing too" },
	{ 0, "percent-limit", OPT_TEXT(struct annotate_args, limit), .meta = "PERCENT",
	  .help = "With no FUNCTION, print those that hold PERCENT of the profile (default: 5)" },
	{ 0, "percent-type", OPT_CHOICE(struct annotate_args, percent_type),
	  .meta = "local-period|global-period",
	  .help = "Give shares of the function, or of the whole profile" },
	{ 'n', "show-nr-samples", OPT_FLAG(struct annotate_args, report.annotating.style.counts),
	  .help = "Show the number of samples" },
	{ 'l', "print-line", OPT_FLAG(struct annotate_args, line_summary),
	  .help = "Print perf's layout, after a list of the hottest lines" },
	{ 0, "stdio", OPT_FLAG(struct annotate_args, stdio), .help = "Print plain text, even on a terminal" },
	TEXT_OPTIONS(struct annotate_args),
	{ 0 },
};

static struct error *plan(struct annotate_args *args, char **names, bool perf)
{
	struct report *report = &args->report;
	text_list *symbols = &args->reading.filter.symbols;
	if (report->annotating.no_code && report->annotating.no_source)
		return error_usage("--no-asm and --no-source exclude each other");
	for (; *names; names++)
		VEC_PUSH(symbols, *names);
	report->annotating.style.of_profile = args->percent_type;
	report->min_percent = perf || symbols->count ? 0 : ANNOTATION_HOT_PERCENT;
	if (args->limit)
		TRY(report_parse_limit(args->limit, &report->min_percent));
	report->by_total = symbols->count;
	/* An inlined function is shown within its host, unless it is asked for by name. */
	report->shape.hide_inlined = args->reading.no_inline || !symbols->count;
	return report_parse_sort(report, "symbol,dso", false);
}

/* The dearest function is taken even if it is under the limit. */
static void choose_in(const struct report *report, struct section section, choice_list *choices)
{
	SCOPED(report_table_free) struct report_table table = report_table_of(report, section, false);
	size_t before = choices->count;
	for (size_t i = 0; i < table.rows.count && (i < table.shown || choices->count == before); i++) {
		const struct row *row = table.rows.items[i];
		if (node_is_code(row->kind) && (row->self.count || report->by_total))
			VEC_PUSH(choices, { section, row->key.function });
	}
}

static struct error *choose(struct report *report, choice_list *choices)
{
	VEC_EACH(name, &report->profile->filter->symbols)
		TRY(report_check_function(report, *name));
	VEC_EACH(section, &report->sections)
		choose_in(report, *section, choices);
	return NULL;
}

/* The list behind the function's page has every function. Returns false if there is no full screen. */
static bool browse(const struct annotate_args *args, const struct choice *first)
{
	struct report report = args->report;
	struct profile profile = *report.profile;
	struct profile_filter filter = *profile.filter;
	filter.symbols.count = 0;
	profile.filter = &filter;
	report.profile = &profile;
	report.sections =
		(section_list){ &(struct section){ first->section.measure, first->section.counter }, 1, 1 };
	report.min_percent = 0;
	report.by_total = false;
	report.annotated = first->function;
	return report_browse(&report);
}

static void write_json(FILE *out, struct report *report, const choice_list *choices)
{
	SCOPED(gaps_free) struct gaps gaps = gaps_find(report->profile, &report->sections);
	struct json json = { .out = out };
	json_object(&json, NULL);
	json_uint(&json, "schema", 1);
	json_array(&json, "warnings");
	VEC_EACH(sentence, &gaps.sentences)
		json_string(&json, NULL, *sentence);
	json_array_end(&json);
	json_array(&json, "functions");
	VEC_EACH(choice, choices) {
		SCOPED(annotation_free)
		struct annotation annotation = annotation_of(&report->annotating.annotator, report->profile,
							     choice->section, choice->function);
		annotation_write_json(&json, &annotation, &report->annotating);
	}
	json_array_end(&json);
	json_object_end(&json);
}

static void print(const struct output *out, struct annotate_args *args, const choice_list *choices, bool perf)
{
	struct report *report = &args->report;
	struct annotating *how = &report->annotating;
	how->style.folds = !perf && !args->whole;
	notify_gaps(report->profile, &report->sections);
	for (size_t i = 0; i < choices->count && !ferror(out->file); i++) {
		const struct choice *choice = &choices->items[i];
		SCOPED(annotation_free)
		struct annotation annotation =
			annotation_of(&how->annotator, report->profile, choice->section, choice->function);
		fputs(i && !perf ? "\n" : "", out->file);
		if (perf)
			annotation_write_perf(out->file, &annotation, how, args->line_summary);
		else
			annotation_write_text(out, &annotation, how);
	}
}

static struct error *annotate(struct invocation *call)
{
	struct annotate_args *args = call->args;
	struct report *report = &args->report;
	bool perf = call->alias || args->line_summary;
	SCOPED(reading_drop) struct reading reading = { 0 };
	SCOPED(vec_drop) choice_list choices = { 0 };
	TRY(plan(args, call->operands, call->alias));
	args->reading.sums_suffice = true;
	TRY(reading_open(&reading, &args->reading));
	TRY(profile_load(&reading.profile));
	TRY(reading_choose_sections(&reading));
	report->profile = &reading.profile;
	report->sections = reading.sections;
	TRY(choose(report, &choices));
	if (!choices.count) {
		notify_emptiness(report->profile, report->sections.items[0]);
		return error_new("there is no function to annotate");
	}

	TRY(reading_open_output(&reading, args->reading.output));
	reading.out.fancy &= !args->stdio;
	bool screen = reading.out.fancy && !reading.out.owned && !args->reading.header && !args->line_summary;
	if (args->reading.json)
		write_json(reading.out.file, report, &choices);
	else if (!screen || !browse(args, choices.items))
		print(&reading.out, args, &choices, perf);
	annotator_free(&report->annotating.annotator);
	return reading_close_output(&reading);
}

const struct command annotate_command = {
	.name = "annotate",
	.operands = "[FUNCTION...]",
	.options_follow_operands = true,
	.summary = "Show what each source line and instruction of a function costs",
	.description =
		"Shows the named functions of a recording, or the hottest ones, as source and as "
		"instructions "
		"with their shares. On a terminal it takes the full screen; press ? there for its keys.",
	.options = options,
	.args_size = sizeof(struct annotate_args),
	.examples =
		(const struct example[]){
			{ "sonde annotate", "Browse the hottest function of sonde.data" },
			{ "sonde annotate parse --no-asm --stdio",
			  "Print the source of parse, with each line's share" },
			{ "sonde annotate --symfs old/ --source-dir ~/app",
			  "Use a copy of the recorded build, and a checkout" },
			{ "sonde annotate --off-cpu main", "See at which lines main waits" },
			{ 0 },
		},
	.run = annotate,
};

const struct alias perf_annotate_alias = {
	.tool = "perf",
	.verb = "annotate",
	.command = &annotate_command,
	.flags =
		(const struct alias_flag[]){
			ANNOTATING_PERF_FLAGS,
			{ 'i', "input", "input", NULL },
			{ 'd', "dsos", "dsos", NULL },
			{ 's', "symbol", "symbols", NULL },
			{ 'l', "print-line", "print-line", NULL },
			{ 'n', "show-nr-samples", "show-nr-samples", NULL },
			{ 'f', "force", NULL, NULL },
			{ 0, "stdio2", "stdio", NULL },
			{ 0, "tui", NULL, NULL },
			{ 0, "demangle", NULL, NULL },
			{ 0, "skip-missing", NULL, NULL },
			{ 0 },
		},
};
