/* sonde top, and sonde perf top. */
#include "base/clock.h"
#include "cmd/annotating.h"
#include "cmd/report_spec.h"
#include "cmd/top_live.h"
#include "os/diversion.h"

#define USUAL_LIMIT 0.5
#define PRINTED_LIMIT 0.01

enum {
	PRINTED_ROWS = 20,
	HZ_USUAL = 499,
	HZ_LEAST = 49,
	MACHINE_HZ = 4000, /* Of all CPUs together, which bounds sonde's work. */
};

static const uint64_t usual_window = 10 * SECOND, least_delay = 50 * MILLISECOND;

struct top_args {
	struct watching_args watching;
	struct report report;
	struct profile_filter filter;
	text_list events;
	const char *output, *sort, *limit, *call_graph;
	uint64_t hz, period, delay, window, entries;
	bool zero, off_cpu, wall, callers, children, stdio, json;
};

struct top {
	struct live live;
	struct top_args *args;
	struct output out;
	bool perf;
	size_t tables;
};

static const struct option_desc options[] = {
	WATCHING_OPTIONS(struct top_args),
	{ 'a', "all-cpus", OPT_FLAG(struct top_args, watching.machine),
	  .help = "Watch the whole machine, as without a target" },
	{ 't', "tid", OPT_PIDS(struct top_args, filter.tids), .meta = "TID,...",
	  .help = "Watch these running threads" },
	{ 'd', "delay", OPT_DURATION(struct top_args, delay), .meta = "SECONDS", .preset = "2",
	  .help = "The time between updates" },
	{ 0, "window", OPT_DURATION(struct top_args, window), .meta = "SECONDS",
	  .help = "How far back each update looks (default: 10 on the full screen, otherwise to the previous "
		  "one)" },
	{ 'z', "zero", OPT_FLAG(struct top_args, zero), .help = "Look back only to the previous update" },
	{ 'e', "event", OPT_TEXTS(struct top_args, events), .meta = "EVENT,...",
	  .help = "What to sample, as in sonde record" },
	FILTER_OPTION(struct top_args),
	{ 'F', "freq", OPT_UINT(struct top_args, hz), .meta = "HZ",
	  .help = "Samples per second (default: 499, and less for a whole machine of over 8 CPUs)" },
	{ 'c', "count", OPT_UINT(struct top_args, period), .meta = "N",
	  .help = "Take a sample every N events instead" },
	{ 0, "off-cpu", OPT_FLAG(struct top_args, off_cpu), .help = "Show where threads wait" },
	{ 0, "wall", OPT_FLAG(struct top_args, wall), .help = "Show time on and off the CPU together" },
	{ 's', "sort", OPT_TEXT(struct top_args, sort), .meta = "KEY,...",
	  .help = "What a row is: symbol, dso, comm, pid, tid, srcline, cpu, trace" },
	{ 0, "children", OPT_FLAG(struct top_args, children),
	  .help = "Order by total cost, which includes that of callees" },
	{ 0, "no-children", OPT_FLAG(struct top_args, report.self_only), .help = "Show self cost only" },
	{ 'g', "callers", OPT_FLAG(struct top_args, callers),
	  .help = "Print the callers under each row, and take them at tracepoints and probes too" },
	{ 0, "call-graph", OPT_TEXT(struct top_args, call_graph), .meta = "MODE",
	  .help = "The same; stacks are whole in every mode" },
	{ 0, "comms", OPT_LIST(struct top_args, filter.comms), .meta = "NAME,...",
	  .help = "Only threads with these names" },
	{ 0, "dsos", OPT_LIST(struct top_args, filter.modules), .meta = "MODULE,...",
	  .help = "Only code in these programs and libraries" },
	{ 0, "symbols", OPT_LIST(struct top_args, filter.symbols), .meta = "NAME,...",
	  .help = "Only these functions" },
	{ 'K', "hide-kernel", OPT_FLAG(struct top_args, filter.no_kernel),
	  .help = "Hide the kernel's functions" },
	{ 'U', "hide-user", OPT_FLAG(struct top_args, filter.no_user),
	  .help = "Hide all but the kernel's functions" },
	{ 0, "no-inline", OPT_FLAG(struct top_args, report.shape.hide_inlined),
	  .help = "Treat inlined code as part of the function that holds it" },
	{ 'E', "entries", OPT_UINT(struct top_args, entries), .meta = "N",
	  .help = "Show N rows at most (default: 20 when printing)" },
	{ 0, "percent-limit", OPT_TEXT(struct top_args, limit), .meta = "PERCENT",
	  .help = "Hide rows and branches under PERCENT" },
	{ 'n', "show-nr-samples", OPT_FLAG(struct top_args, report.show_counts),
	  .help = "Show the number of samples" },
	ANNOTATING_OPTIONS(struct top_args),
	{ 0, "stdio", OPT_FLAG(struct top_args, stdio),
	  .help = "Print a table at each update, even on a terminal" },
	{ 0, "json", OPT_FLAG(struct top_args, json), .help = "Write a line of JSON at each update" },
	{ 'o', "output", OPT_TEXT(struct top_args, output), .meta = "FILE", .help = "Write to FILE" },
	{ 0 },
};

static struct error *check(const struct top_args *args)
{
	if (args->off_cpu && args->wall)
		return error_usage("--off-cpu and --wall exclude each other");
	if ((args->off_cpu || args->wall) && (args->events.count || args->period))
		return error_usage("--off-cpu and --wall measure time, so they take neither -e nor -c");
	if (args->children && args->report.self_only)
		return error_usage("--children and --no-children exclude each other");
	if (args->filter.no_kernel && args->filter.no_user)
		return error_usage("-K and -U together hide everything");
	if (args->zero && args->window)
		return error_usage("-z and --window exclude each other");
	if (args->filter.tids.count && args->watching.pids.count)
		return error_usage("-p and -t exclude each other");
	if (args->delay < least_delay)
		return error_usage("--delay must be at least 0.05 seconds");
	return NULL;
}

static struct error *plan_report(struct top_args *args, bool perf)
{
	struct report *report = &args->report;
	bool graph = args->callers || args->call_graph;
	report->by_total = !report->self_only && (args->children || (args->filter.symbols.count && !perf));
	report->self_only |= perf && !args->children;
	report->max_rows = args->entries;
	if (args->limit)
		TRY(report_parse_limit(args->limit, &report->min_percent));
	report->graph =
		(struct graph_request){ .form = graph ? GRAPH_TREE : GRAPH_NONE,
					.callers = graph,
					.min_percent = args->limit ? report->min_percent : USUAL_LIMIT };
	report->shape.fold_recursion = !perf;
	return report_parse_sort(report, args->sort ? args->sort : perf ? "dso,symbol" : "symbol,dso", perf);
}

static void plan_target(struct top_args *args, char *const *command)
{
	struct watching_args *watching = &args->watching;
	VEC_EACH(tid, &args->filter.tids) {
		VEC_PUSH(&watching->pids, *tid);
		watching->threads = THREADS_AS_PROCESS;
	}
	watching->machine |= !*command && !watching->pids.count;
	uint64_t share = (MACHINE_HZ / MAX(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1) | 1;
	if (!args->hz)
		args->hz = watching->machine ? MAX(MIN(share, HZ_USUAL), HZ_LEAST) : HZ_USUAL;
}

static struct error *take_profile(struct top *top, struct report *report)
{
	enum measure measure = top->args->wall      ? MEASURE_WALL
			       : top->args->off_cpu ? MEASURE_OFF_CPU
						    : MEASURE_CPU;
	report->profile = window_sum(&top->live.window);
	report->sections.count = 0;
	return profile_sections(report->profile, measure, NULL, &report->sections);
}

static void print_table(struct window *window)
{
	struct top *top = CONTAINER_OF(window, struct top, live.window);
	struct report *report = &top->args->report;
	if (!top->live.failure)
		top->live.failure = take_profile(top, report);
	if (top->live.failure)
		return;
	if (top->args->json) {
		report_write_json(top->out.file, report);
	} else if (top->perf) {
		report_write_perf(top->out.file, report);
	} else {
		char now[16] = "";
		struct tm local;
		if (localtime_r(&(time_t){ time(NULL) }, &local))
			strftime(now, sizeof now, "%T", &local);
		fprintf(top->out.file, "%s%s  ", top->tables++ ? "\n" : "", now);
		report_write_text(&top->out, report);
	}
	fflush(top->out.file);
}

static struct error *print(struct top *top)
{
	struct top_args *args = top->args;
	struct live *live = &top->live;
	args->report.max_rows = args->entries ? args->entries : PRINTED_ROWS;
	if (!args->limit)
		args->report.min_percent = PRINTED_LIMIT;
	live->window.length = args->window;
	live->window.moved = print_table;
	for (bool over = false; !over && !live->failure && !ferror(top->out.file);)
		TRY(live_step(live, -1, &over));
	TRY(TAKE(live->failure));
	struct error *err = output_close(&top->out);
	clearerr(stdout); /* Its failure has been dealt with here. */
	return err;
}

static struct error *show(struct top *top, bool screen)
{
	struct top_args *args = top->args;
	struct live *live = &top->live;
	live->window.length = args->zero ? 0 : args->window ? args->window : MAX(usual_window, args->delay);
	args->report.feed = &live->feed;
	TRY(take_profile(top, &args->report));
	TRY(screen && report_browse(&args->report) ? TAKE(live->failure) : print(top));
	watching_end_command(&live->watching);
	return NULL;
}

static struct error *watch(struct top *top, struct invocation *call)
{
	struct top_args *args = top->args;
	struct live *live = &top->live;
	bool screen = !args->stdio && !args->json && !args->output && output_is_screen();
	SCOPED(diversion_drop) struct diversion diversion = { .kept = -1 };
	if (screen && *call->operands)
		TRY(diversion_begin(&diversion));
	TRY(watching_prepare(&live->watching, &args->watching, call->operands));
	diversion_end(&diversion);

	TRY(output_open(&top->out, args->output, live->watching.target->from_exec ? stderr : stdout));
	top->out.fancy &= !args->stdio;
	live->eager = screen;
	TRY(live_start(live, args->off_cpu || args->wall));
	return watching_conclude(&live->watching, show(top, screen), &call->wait_status);
}

static struct error *run(struct invocation *call)
{
	struct top_args *args = call->args;
	TRY(check(args));
	TRY(plan_report(args, call->alias && !args->json));
	plan_target(args, call->operands);
	bool callers = args->callers || args->call_graph || args->children;
	struct top top = { .args = args, .perf = call->alias };
	top.live = (struct live){
		.config = { .duration = args->watching.duration,
			    .counters = args->events,
			    .hz = MIN(args->hz, UINT32_MAX),
			    .period = args->period,
			    .hit_stack_bytes = callers ? HIT_STACK_BYTES : 0 },
		.filter = &args->filter,
		.keys = args->report.shape.keys,
		.delay = args->delay,
	};
	struct error *err = watch(&top, call);
	VEC_FREE(&args->report.sections);
	output_drop(&top.out);
	live_drop(&top.live);
	return err;
}

const struct command top_command = {
	.name = "top",
	.operands = "[-p PID | [--] COMMAND...]",
	.summary = "Show the hottest functions live",
	.description =
		"Samples the whole machine, running processes or a command, and shows the functions of the "
		"last "
		"few seconds. On a terminal it takes the full screen, with callers, waiting time and each "
		"function's code a key away; press ? there. Otherwise it prints a table at each update.",
	.options = options,
	.args_size = sizeof(struct top_args),
	.examples =
		(const struct example[]){
			{ "sudo sonde top", "What is the machine busy with now" },
			{ "sonde top -p 812", "The same for one process" },
			{ "sudo sonde top -p 812 --off-cpu", "Where does it wait now" },
			{ "sudo sonde top -d 60 -E 5 --sort comm,symbol >> log",
			  "Note the top five each minute" },
			{ 0 },
		},
	.run = run,
};

/* perf's -u picks processes by their owner, so that letter is left out. */
const struct alias perf_top_alias = {
	.tool = "perf",
	.verb = "top",
	.command = &top_command,
	.flags =
		(const struct alias_flag[]){
			ANNOTATING_PERF_FLAGS,
			{ 'a', "all-cpus", "all-cpus", NULL },
			{ 'p', "pid", "pid", NULL },
			{ 't', "tid", "tid", NULL },
			{ 'd', "delay", "delay", NULL },
			{ 'z', "zero", "zero", NULL },
			{ 'e', "event", "event", NULL },
			{ 'F', "freq", "freq", NULL },
			{ 'c', "count", "count", NULL },
			{ 's', "sort", "sort", NULL },
			{ 'g', "callers", "callers", NULL },
			{ 'E', "entries", "entries", NULL },
			{ 'n', "show-nr-samples", "show-nr-samples", NULL },
			{ 'K', "hide_kernel_symbols", "hide-kernel", NULL },
			{ 'U', "hide_user_symbols", "hide-user", NULL },
			{ 0, "tui", NULL, NULL },
			{ 0, "force", NULL, NULL },
			{ 0 },
		},
};
