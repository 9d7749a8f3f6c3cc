#include "cmd/annotating.h"
#include "cmd/html.h"
#include "cmd/reading.h"
#include "cmd/report_spec.h"

#define USUAL_LIMIT 0.5

struct report_args {
	struct reading_args reading;
	const char *html;
	struct report report;
	const char *sort, *graph, *limit, *callers, *callees;
	uint64_t max_depth;
	bool children, inverted, stdio;
};

static const struct option_desc options[] = {
	READING_OPTIONS(struct report_args),
	MEASURE_OPTIONS(struct report_args),
	{ 's', "sort", OPT_TEXT(struct report_args, sort), .meta = "KEY,...",
	  .help = "What a row is: symbol, dso, comm, pid, tid, srcline, cpu, trace (the fields of a "
		  "tracepoint or a probe)" },
	{ 0, "children", OPT_FLAG(struct report_args, children),
	  .help = "Order by total cost, which includes that of callees" },
	{ 0, "no-children", OPT_FLAG(struct report_args, report.self_only), .help = "Show self cost only" },
	{ 0, "callers", OPT_TEXT(struct report_args, callers), .meta = "FUNCTION",
	  .help = "Show who calls FUNCTION" },
	{ 0, "callees", OPT_TEXT(struct report_args, callees), .meta = "FUNCTION",
	  .help = "Show what FUNCTION calls" },
	{ 'g', "call-graph", OPT_TEXT(struct report_args, graph), .meta = "FORM", .implied = "graph",
	  .help = "Show a call graph under each row. FORM is as in perf: graph,0.5,caller, folded, none" },
	{ 0, "inverted", OPT_FLAG(struct report_args, inverted),
	  .help = "Draw call graphs from caller to callee" },
	{ 0, "max-stack", OPT_UINT(struct report_args, max_depth), .meta = "N",
	  .help = "Follow call graphs for N calls at most" },
	{ 0, "percent-limit", OPT_TEXT(struct report_args, limit), .meta = "PERCENT",
	  .help = "Hide rows and branches under PERCENT" },
	{ 'n', "show-nr-samples", OPT_FLAG(struct report_args, report.show_counts),
	  .help = "Show the number of samples" },
	{ 0, "show-total-period", OPT_FLAG(struct report_args, report.show_period),
	  .help = "Print perf's layout, with the sum of the samples' periods" },
	{ 0, "field-separator", OPT_TEXT(struct report_args, report.separator), .meta = "TEXT",
	  .help = "Print perf's layout, with TEXT between the columns" },
	{ 'q', "quiet", OPT_FLAG(struct report_args, report.quiet), .help = "Print no headings" },
	{ 0, "stdio", OPT_FLAG(struct report_args, stdio), .help = "Print plain text, even on a terminal" },
	ANNOTATING_OPTIONS(struct report_args),
	TEXT_OPTIONS(struct report_args),
	HTML_OPTION(struct report_args),
	{ 0 },
};

static bool has_focus(const struct report_args *args)
{
	return args->callers || args->callees;
}

static struct error *choose_graph(struct report_args *args, bool by_default)
{
	struct report *report = &args->report;
	struct graph_request *graph = &report->graph;
	bool downwards = report->by_total || args->inverted;
	*graph = (struct graph_request){
		.form = by_default || args->inverted || has_focus(args) ? GRAPH_TREE : GRAPH_NONE,
		.callers = !downwards,
		.callees = downwards,
		.min_percent = args->limit ? report->min_percent : USUAL_LIMIT,
		.max_depth = args->max_depth,
	};
	if (args->graph)
		TRY(report_parse_graph(graph, args->graph));
	if (has_focus(args)) {
		graph->callers = args->callers;
		graph->callees = args->callees;
	}
	if (graph->form == GRAPH_NONE)
		graph->callers = graph->callees = false;
	return NULL;
}

static struct error *plan(struct report_args *args, bool perf)
{
	struct report *report = &args->report;
	struct profile_filter *filter = &args->reading.filter;
	if (args->children && report->self_only)
		return error_usage("--children and --no-children exclude each other");
	if (args->callers)
		VEC_PUSH(&filter->symbols, args->callers);
	if (args->callees)
		VEC_PUSH(&filter->symbols, args->callees);

	report->by_total = !report->self_only && (args->children || perf || filter->symbols.count);
	report->overview = !args->sort && !args->graph && !args->inverted && !args->limit &&
			   !report->by_total && !report->self_only && !report->quiet &&
			   !filter_narrows_code(filter);
	report->min_percent = perf || args->reading.json || filter_narrows_code(filter) ? 0 : USUAL_LIMIT;
	if (args->limit)
		TRY(report_parse_limit(args->limit, &report->min_percent));
	TRY(report_parse_sort(report,
			      args->sort ? args->sort
			      : perf     ? "comm,dso,symbol"
					 : "symbol,dso",
			      perf));
	TRY(choose_graph(args, perf));
	report->shape.hide_inlined = args->reading.no_inline;
	report->shape.self_to_host = perf && !(report->shape.keys & SORT_LINE);
	report->shape.fold_recursion = !perf && !graph_lists_chains(&report->graph);
	return NULL;
}

static void drop_callers(struct report *report)
{
	report->self_only = true;
	report->by_total = report->overview = report->graph.callers = report->graph.callees = false;
	report->graph.form = GRAPH_NONE;
}

static struct error *plan_without_callers(struct report_args *args)
{
	struct report *report = &args->report;
	if (has_focus(args))
		return error_hint(error_new("%s has no call stacks", args->reading.input),
				  "record with sonde record, or with perf record -g");
	drop_callers(report);
	return NULL;
}

/* As perf does for a recording of tracepoints. */
static void plan_by_fields(struct report *report, const struct profile *profile)
{
	report->keys[0] = report->shape.keys = SORT_FIELDS;
	report->keys[1] = 0;
	if (!profile->hits.kinds.count || !profile->hits.kinds.items[0].stacks)
		drop_callers(report);
}

/* Returns false if the report is to be printed. */
static bool browse(const struct report_args *args, const struct output *out)
{
	struct report report = args->report;
	bool wants_text = has_focus(args) || args->reading.header || report.separator ||
			  graph_lists_chains(&report.graph);
	if (!args->limit)
		report.min_percent = 0;
	return out->fancy && !out->owned && !wants_text && report_browse(&report);
}

static void print(const struct report *report, const struct output *out, bool perf)
{
	if (perf)
		report_write_perf(out->file, report);
	else
		report_write_text(out, report);
}

static struct error *check_page(const struct report_args *args)
{
	const struct reading_args *reading = &args->reading;
	bool shapes_text = reading->json || reading->header || reading->output || args->sort || args->graph ||
			   args->limit;
	if (args->html && (shapes_text || filter_narrows_code(&reading->filter)))
		return error_hint(
			error_usage(
				"--html takes only the options that choose threads, times and the measure"),
			"sort, search and follow callers in the page itself");
	return html_check(args->html, reading->input ?: reading_usual_input(), NULL);
}

/* A verdict is about a whole run. */
static struct error *write_page(const struct report_args *args, const struct reading *reading)
{
	SCOPED(diagnosis_drop) struct diagnosis *diagnosis = NULL;
	if (recording_run(reading->rec)->flags & RUN_CALLS && !filter_narrows_samples(&args->reading.filter))
		TRY(diagnose(reading->rec, args->reading.input, &diagnosis));
	const struct section *first = reading->sections.items;
	return html_write(
		args->html,
		&(struct html_page){ &reading->profile, diagnosis, first->measure, first->counter,
				     .hide_inlined = args->reading.no_inline,
				     .hide_source = args->report.annotating.no_source,
				     .source_folders = args->report.annotating.annotator.source_folders });
}

static struct error *run(struct invocation *call)
{
	struct report_args *args = call->args;
	struct report *report = &args->report;
	bool perf = call->alias || report->separator || report->show_period;
	SCOPED(reading_drop) struct reading reading = { 0 };
	TRY(plan(args, perf && !args->reading.json));
	TRY(check_page(args));
	args->reading.no_progress = args->stdio;
	args->reading.hosts_suffice = report->shape.self_to_host && !args->html &&
				      !args->reading.filter.symbols.count &&
				      (args->stdio || !isatty(STDOUT_FILENO));
	args->reading.sums_suffice = !args->html && !(report->shape.keys & SORT_CPU);
	TRY(reading_open(&reading, &args->reading));
	if (recording_run(reading.rec)->flags & RUN_FLAT)
		TRY(plan_without_callers(args));
	reading.profile.by_cpu = report->shape.keys & SORT_CPU;
	if (reading.profile.by_cpu)
		TRY(run_needs_cpus(recording_run(reading.rec)));
	bool perfs_choice = perf && !args->sort && !args->html && !has_focus(args);
	reading.profile.by_fields = report->shape.keys & SORT_FIELDS || perfs_choice;
	TRY(profile_load(&reading.profile));
	if (perfs_choice && reading.profile.only_hits)
		plan_by_fields(report, &reading.profile);
	TRY(reading_choose_sections(&reading));
	if (args->html)
		return write_page(args, &reading);
	report->profile = &reading.profile;
	report->sections = reading.sections;
	if (args->callers)
		TRY(report_check_function(report, args->callers));
	if (args->callees)
		TRY(report_check_function(report, args->callees));

	TRY(reading_open_output(&reading, args->reading.output));
	reading.out.fancy &= !args->stdio;
	if (args->reading.json)
		report_write_json(reading.out.file, report);
	else if (!browse(args, &reading.out))
		print(report, &reading.out, perf);
	return reading_close_output(&reading);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the time went in a recording",
	.description =
		"Lists functions by their self cost (their own code) and total cost (with all that they "
		"call). On a terminal it is a full-screen browser; press ? there for its keys.",
	.options = options,
	.args_size = sizeof(struct report_args),
	.examples =
		(const struct example[]){
			{ "sonde report", "Browse sonde.data" },
			{ "sonde report --callers malloc", "Who calls malloc, and at what cost" },
			{ "sonde report --stdio --sort srcline --time 2-3",
			  "The hot lines of the third second" },
			{ "sonde report --html report.html", "A page with a timeline and flame graphs" },
			{ "sonde report --wall --sort tid", "Each thread's time, running or not" },
			{ 0 },
		},
	.run = run,
};

const struct alias perf_report_alias = {
	.tool = "perf",
	.verb = "report",
	.command = &report_command,
	.flags =
		(const struct alias_flag[]){
			READING_PERF_FLAGS,
			ANNOTATING_PERF_FLAGS,
			{ 's', "sort", "sort", NULL },
			{ 'g', "call-graph", "call-graph", NULL },
			{ 'G', "inverted", "inverted", NULL },
			{ 'n', "show-nr-samples", "show-nr-samples", NULL },
			{ 't', "field-separator", "field-separator", NULL },
			{ 'q', "quiet", "quiet", NULL },
			{ 0, "tui", NULL, NULL },
			{ 0 },
		},
};
