/* sonde memcheck, and sonde valgrind. */
#include "view/memcheck.h"
#include "cmd/translating.h"
#include "dbt/memcheck/suppressions.h"

struct memcheck_args {
	struct translating_args translating;
	text_list suppressions;
	const char *shown_leaks, *wrong_leaks;
	uint64_t error_status, callers, quarantine;
	int leak_check, show_reachable, show_possible, track_origins, undefined_values, mismatched_frees;
	int with_suppressions, lists_errors, silent_children, error_limit;
	bool json;
};

enum {
	LEAK_CHECK_YES = LEAK_CHECK_FULL + 1,
	STATUS_MAX = 255,
};

/* The translator calls back from wherever the program is. */
static struct {
	const struct memcheck_args *args;
	struct memcheck_config config;
	struct suppressions suppressions;
	pid_t pid; /* Of the process that ran the program, and not a fork of it. */
	unsigned thread;
	char *text;
	size_t size;
} run = { .thread = 1 };

static struct memcheck_view view_open(void)
{
	return (struct memcheck_view){
		.out = output_like(open_memstream(&run.text, &run.size), fileno(stderr)),
		.config = &run.config,
		.on_terminal = isatty(fileno(stderr)),
		.with_suppressions = run.args->with_suppressions,
		.lists_errors = run.args->lists_errors,
		.thread = &run.thread,
	};
}

/* In one write, as several processes may share the file. */
static void view_close(const struct memcheck_view *view)
{
	fclose(view->out.file);
	if (!run.args->silent_children || getpid() == run.pid)
		dprintf(fileno(stderr), "%s", run.text);
	free(TAKE(run.text));
}

static bool wants_summaries(void)
{
	return !run.args->json && !run.args->translating.quiet;
}

static void started(void)
{
	SCOPED(view_close) struct memcheck_view view = view_open();
	if (wants_summaries())
		memcheck_put_banner(&view);
}

static void found(const struct finding *finding)
{
	SCOPED(view_close) struct memcheck_view view = view_open();
	bool was_sent = !*finding->category && !finding->note_count && !strstr(finding->what, "SIGABRT");
	if (!run.args->json && (wants_summaries() || !was_sent))
		memcheck_put_finding(&view, finding);
}

static void heap_summed(const struct heap_usage *usage)
{
	SCOPED(view_close) struct memcheck_view view = view_open();
	if (!usage->replaced && !usage->allocated.blocks)
		notice("the heap was not checked: the program has no symbol for malloc, as when it is static "
		       "and stripped");
	else if (wants_summaries())
		memcheck_put_heap(&view, usage);
}

static void leaks_summed(const struct leak_totals *totals)
{
	SCOPED(view_close) struct memcheck_view view = view_open();
	if (wants_summaries())
		memcheck_put_leaks(&view, totals);
}

static void ended(const struct memcheck_outcome *outcome, struct dbt_end *end)
{
	const struct memcheck_args *args = run.args;
	SCOPED(view_close) struct memcheck_view view = view_open();
	bool is_exec = end->reason == DBT_EXEC;
	if (args->json && (!is_exec || outcome->errors || (getpid() == run.pid && !end->followed)))
		memcheck_put_json(&view, outcome, end);
	else if ((wants_summaries() || (args->lists_errors && !args->json)) && (!is_exec || outcome->errors))
		memcheck_put_summary(&view, outcome);
	if (outcome->met_avx512 && args->undefined_values && wants_summaries())
		notice("the program uses AVX-512, whose results count as initialised; "
		       "build it with -mno-avx512f to check them");
	if (is_exec && !args->translating.trace_children && getpid() == run.pid && wants_summaries())
		notice("%s is not checked; --trace-children=yes follows an exec", end->next);
	if (outcome->errors && args->error_status && end->reason == DBT_EXITED)
		end->status = (int)args->error_status;
}

static const struct memcheck_audience audience = { started, found, heap_summed, leaks_summed, ended };

static struct error *configure(const struct memcheck_args *args, struct memcheck_config *config)
{
	if (args->callers > CALLERS_MAX)
		return error_usage("--num-callers is at most %d", CALLERS_MAX);
	if (args->error_status > STATUS_MAX)
		return error_usage("--error-exitcode is at most %d", STATUS_MAX);
	if (args->track_origins && !args->undefined_values)
		return error_usage("--track-origins=yes needs --undef-value-errors=yes");
	*config = (struct memcheck_config){
		.audience = &audience,
		.suppressions = &run.suppressions,
		.leak_check = args->leak_check == LEAK_CHECK_YES ? LEAK_CHECK_FULL : args->leak_check,
		.callers = args->callers,
		.quarantine = args->quarantine,
		.undefined_values = args->undefined_values,
		.track_origins = args->track_origins,
		.mismatched_frees = args->mismatched_frees,
	};
	TRY(leak_kinds_parse(args->show_reachable ? "all" : args->shown_leaks, &config->shown_leaks));
	if (!args->show_possible)
		config->shown_leaks &= ~(1U << LEAK_POSSIBLE);
	return leak_kinds_parse(args->wrong_leaks, &config->wrong_leaks);
}

static struct error *memcheck(struct invocation *call)
{
	const struct memcheck_args *args = run.args = call->args;
	run.pid = getpid();
	if (!*call->operands)
		return error_usage("name a command to run");
	TRY(configure(args, &run.config));
	VEC_EACH(path, &args->suppressions)
		TRY(suppressions_read(&run.suppressions, *path));
	const struct dbt_tool *tool;
	int channel;
	TRY(memcheck_open(&run.config, &tool, &channel));
	return translating_run(&args->translating, tool, call->operands, channel);
}

#define YES_NO(member) OPT_YES_NO(struct memcheck_args, member)
#define KINDS(member) OPT_TEXT(struct memcheck_args, member), .meta = "KINDS", .preset = "definite,possible"

static const struct option_desc memcheck_options[] = {
	{ 0, "json", OPT_FLAG(struct memcheck_args, json),
	  .help = "Write the report as a line of JSON when each process ends" },
	{ 0, "leak-check", OPT_CHOICE(struct memcheck_args, leak_check), .meta = "no|summary|full|yes",
	  .preset = "summary", .implied = "full", .help = "Search for leaks at the end; full shows each" },
	{ 0, "show-leak-kinds", KINDS(shown_leaks),
	  .help = "Show these of definite, indirect, possible and reachable; or all or none" },
	{ 0, "errors-for-leak-kinds", KINDS(wrong_leaks),
	  .help = "With --leak-check=full, count these as errors" },
	{ 0, "show-reachable", YES_NO(show_reachable), .help = "The same as --show-leak-kinds=all" },
	{ 0, "show-possibly-lost", YES_NO(show_possible), .preset = "yes",
	  .help = "With no, do not show possible leaks" },
	{ 0, "error-exitcode", OPT_WHOLE(struct memcheck_args, error_status), .meta = "N",
	  .help = "Exit with N if there were errors" },
	{ 0, "undef-value-errors", YES_NO(undefined_values), .preset = "yes",
	  .help = "Follow uninitialised values; no is faster" },
	{ 0, "track-origins", YES_NO(track_origins), .help = "Tell where each uninitialised value was made" },
	{ 0, "show-mismatched-frees", YES_NO(mismatched_frees), .preset = "yes",
	  .help = "Report free after new, and the like" },
	{ 0, "freelist-vol", OPT_WHOLE(struct memcheck_args, quarantine), .meta = "BYTES",
	  .preset = "20000000", .help = "Keep this much freed memory from being used again" },
	{ 0, "suppressions", OPT_TEXTS(struct memcheck_args, suppressions), .meta = "FILE",
	  .help = "Hide the errors that FILE describes" },
	{ 0, "gen-suppressions", OPT_CHOICE(struct memcheck_args, with_suppressions), .meta = "no|all|yes",
	  .implied = "all", .help = "Follow each error with its suppression" },
	{ 0, "num-callers", OPT_UINT(struct memcheck_args, callers), .meta = "N", .preset = "12",
	  .help = "Keep N frames of each stack" },
	{ 0, "show-error-list", YES_NO(lists_errors),
	  .help = "At the end, show each error again with its count" },
	{ 0, "error-limit", OPT_CHOICE(struct memcheck_args, error_limit), .meta = "no",
	  .help = "Never stop reporting, as is always so" },
	{ 0, "child-silent-after-fork", YES_NO(silent_children),
	  .help = "Print nothing for a fork of the program" },
	TRANSLATING_OPTIONS(struct memcheck_args),
	{ 0 },
};

static const struct example memcheck_examples[] = {
	{ "sonde memcheck ./job", "Find invalid accesses and uses of uninitialised values" },
	{ "sonde memcheck --leak-check=full ./job", "And where each leaked block was allocated" },
	{ "sonde memcheck --track-origins=yes ./job", "Learn where an uninitialised value comes from" },
	{ "sonde memcheck -q --error-exitcode=1 --trace-children=yes ./tests.sh",
	  "Fail a test run on any error" },
	{ 0 },
};

const struct command memcheck_command = {
	.name = "memcheck",
	.operands = "[--] COMMAND...",
	.summary = "Find memory errors and leaks",
	.description = "Runs an unmodified program under a binary translator, with no privilege, and reports "
		       "accesses outside heap "
		       "blocks or to freed ones, wrong frees, overlapping copies, uses of uninitialised "
		       "values, and leaks. "
		       "Build the program with -g to see files and lines.",
	.options = memcheck_options,
	.args_size = sizeof(struct memcheck_args),
	.examples = memcheck_examples,
	.run = memcheck,
};

static const struct alias_flag valgrind_flags[] = {
	{ 'q', "quiet", "quiet", NULL },
	{ 'v', "verbose", "show-error-list", NULL },
	{ 's', "show-error-list", "show-error-list", NULL },
	{ 0 },
};

const struct alias memcheck_alias = { "valgrind", "--tool=memcheck", &memcheck_command, valgrind_flags };
const struct alias valgrind_alias = { "valgrind", NULL, &memcheck_command, valgrind_flags };
