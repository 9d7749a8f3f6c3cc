/* sonde callgraph, and sonde valgrind --tool=callgrind. */
#include <errno.h>
#include <fcntl.h>

#include "cmd/translating.h"
#include "os/writable.h"
#include "out/text.h"
#include "view/callgraph.h"

struct callgraph_args {
	struct translating_args translating;
	const char *output, *save, *profile;
	const char *first_code, *first_data, *last;
	text_list toggles;
	uint64_t limit;
	int by_instruction, collect_at_start, instrument_at_start, separate_threads, skip_stubs;
	int caches, tlbs, branches;
	bool json, simulate;
};

enum {
	COLLECT_USUALLY,
	COLLECT_NO,
	COLLECT_YES
};

/* The translator calls back from wherever the program ends. */
static struct {
	const struct callgraph_args *args;
	struct callgraph_config config;
	bool as_callgrind;
	pid_t pid; /* Whose the rest is; a fork changes that. */
	unsigned part;
	uint64_t collected[COST_KINDS];
} run;

/* NULL for no recording. */
static const char *recording_pattern(void)
{
	return run.args->save || run.as_callgrind ? run.args->save : "sonde.data";
}

/* The program may have changed its folder. */
static char *path_from_start(const char *name)
{
	return *name == '/' ? xstrdup(name) : xasprintf("%s/%s", dbt_origin()->folder, name);
}

/* No two processes, programs, parts or threads share a file. */
static struct error *name_file(const char *pattern, const struct callgraph_view *view, unsigned thread,
			       char **name)
{
	SCOPED(memory_drop) char *expanded = NULL;
	SCOPED(buffer_free) struct buffer text = { 0 };
	TRY(file_pattern_expand(pattern, &expanded));
	buffer_printf(&text, "%s", expanded);
	if (!text_starts(expanded, "/dev/")) {
		if (getpid() != dbt_origin()->first_pid && !strstr(pattern, "%p"))
			buffer_printf(&text, ".%d", getpid());
		if (view->end && view->end->reason == DBT_EXEC && view->end->followed)
			buffer_printf(&text, ".exec%u", dbt_origin()->execs + 1);
		if (!view->end)
			buffer_printf(&text, ".%u", view->part);
		if (thread)
			buffer_printf(&text, "-%02u", thread);
	}
	*name = xstrdup(buffer_text(&text));
	return NULL;
}

static struct error *write_profile(struct callgraph_view *view, const struct listing *listing)
{
	SCOPED(memory_drop) char *name = NULL;
	TRY(name_file(run.args->profile, view, listing->tally->thread, &name));
	SCOPED(memory_drop) char *path = path_from_start(name);
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, path, NULL));
	callgrind_put_profile(out.file, view, listing);
	TRY(output_close(&out));
	VEC_PUSH(&view->files, TAKE(name));
	return NULL;
}

static struct error *write_recording(struct callgraph_view *view, const char *pattern)
{
	SCOPED(memory_drop) char *name = NULL;
	TRY(name_file(pattern, view, 0, &name));
	SCOPED(memory_drop) char *path = path_from_start(name);
	TRY(listings_record(view->listings, view->simulation, path));
	VEC_PUSH(&view->files, TAKE(name));
	return NULL;
}

/* Not the stretch between a fork and an exec, nor a program that only passes on to one that is followed. */
static bool deserves_tables(const struct dbt_end *end)
{
	bool is_own_program = getpid() == dbt_origin()->first_pid || dbt_origin()->execs;
	return end && is_own_program && !(end->reason == DBT_EXEC && end->followed);
}

static struct error *put_summary(struct callgraph_view *view)
{
	const struct callgraph_args *args = run.args;
	int fd = dbt_channel() ? dbt_channel() : fileno(stderr);
	SCOPED(memory_drop) char *text = NULL;
	size_t size;
	struct output out = output_like(open_memstream(&text, &size), fd);
	if (args->json) {
		callgraph_put_json(out.file, view);
	} else if (run.as_callgrind && view->end &&
		   (view->end->reason != DBT_EXEC || deserves_tables(view->end))) {
		memcpy(view->totals, run.collected, sizeof view->totals);
		callgrind_put_summary(out.file, view);
	} else if (!run.as_callgrind && view->end) {
		callgraph_put_text(&out, view);
	}
	fclose(out.file);
	/* In one write, as several processes may share the file. */
	return dprintf(fd, "%s", text) < 0 && dbt_channel()
		       ? error_errno(errno, "cannot write %s", args->output)
		       : NULL;
}

static void tell_warnings(const struct dbt_end *end)
{
	struct namer *namer = symbolizer_namer(dbt_symbolizer());
	for (const char *warning; (warning = namer->next_warning(namer));)
		notice("%s", warning);
	if (deserves_tables(end) && end->reason == DBT_EXEC && !run.args->translating.trace_children)
		notice("%s is not counted; --trace-children=yes follows an exec", end->next);
}

static void show_failure(struct error *err, struct dbt_end *end)
{
	if (!err)
		return;
	error_show(err);
	error_free(err);
	if (end && !end->status)
		end->status = 1;
}

static void report(const graph_tally_list *tallies, const char *trigger, struct dbt_end *end)
{
	const struct callgraph_args *args = run.args;
	if (run.pid != getpid())
		run = (typeof(run)){ args, run.config, run.as_callgrind, getpid(), 0, { 0 } };
	SCOPED(listings_free) listing_list listings = listings_of(tallies);
	struct callgraph_view view = {
		.listings = &listings,
		.simulation = &run.config.simulation,
		.trigger = trigger,
		.end = end,
		.part = ++run.part,
		.limit = deserves_tables(end) ? args->limit : 0,
		.by_instruction = args->by_instruction,
	};
	VEC_EACH(tally, tallies)
		costs_add(view.totals, (*tally)->totals, COST_KINDS);
	costs_add(run.collected, view.totals, COST_KINDS);

	const char *save = recording_pattern();
	if (save && (!end || end->reason != DBT_EXEC || deserves_tables(end)))
		show_failure(write_recording(&view, save), end);
	VEC_EACH(listing, &listings) {
		if (args->skip_stubs)
			listing_skip_stubs(listing);
		show_failure(write_profile(&view, listing), end);
	}
	if (!args->translating.quiet || args->json || args->output)
		show_failure(put_summary(&view), end);
	tell_warnings(end);
	VEC_EACH(file, &view.files)
		free((char *)*file);
	VEC_FREE(&view.files);
}

/* The files are written when the program ends, which is too late to find that they cannot be. */
static struct error *check_writable(const char *pattern, bool is_recording)
{
	SCOPED(memory_drop) char *name = NULL;
	TRY(file_pattern_expand(pattern, &name));
	if (!*name)
		return error_usage("the name of an output file is empty");
	SCOPED(writable_drop) struct writable *end = NULL;
	TRY(writable_find(name, &end));
	if (!is_recording || S_ISDIR(end->status.st_mode))
		TRY(writable_check(end));
	bool in_place = end->status.st_mode && !S_ISLNK(end->status.st_mode);
	if (faccessat(end->folder, in_place ? end->name : ".", W_OK, 0) == 0)
		return NULL;
	return error_hint(error_errno(errno, "cannot write %s", name),
			  "run in a folder that you may write to, or see --callgrind-out-file and --save");
}

static struct error *open_outputs(const struct callgraph_args *args, int *channel)
{
	TRY(check_writable(args->profile, false));
	if (recording_pattern())
		TRY(check_writable(recording_pattern(), true));
	if (!args->output)
		return NULL;
	*channel = STDOUT_FILENO;
	return strcmp(args->output, "-") == 0 ? NULL
					      : writable_open(args->output, O_TRUNC | O_APPEND, channel);
}

static struct error *configure(const struct callgraph_args *args, struct callgraph_config *config)
{
	bool has_geometry = args->first_code || args->first_data || args->last;
	*config = (struct callgraph_config){
		.toggles = args->toggles,
		.collect_at_start = args->collect_at_start == COLLECT_USUALLY
					    ? !args->toggles.count
					    : args->collect_at_start == COLLECT_YES,
		.instrument_at_start = args->instrument_at_start,
		.separate_threads = args->separate_threads,
		.by_instruction = args->by_instruction || recording_pattern(),
		.with_paths = recording_pattern(),
		.simulation = { args->caches || args->simulate || has_geometry, args->tlbs || args->simulate,
				args->branches || args->simulate },
		.report = report,
	};
	return simulation_set_caches(&config->simulation, args->first_code, args->first_data, args->last);
}

static struct error *callgraph(struct invocation *call)
{
	const struct callgraph_args *args = run.args = call->args;
	run.as_callgrind = call->alias != NULL;
	if (!*call->operands)
		return error_usage("name a command to run");
	TRY(configure(args, &run.config));
	int channel = 0;
	if (!dbt_is_resuming())
		TRY(open_outputs(args, &channel));
	return translating_run(&args->translating, callgraph_tool(&run.config), call->operands, channel);
}

#define YES_NO(member) OPT_YES_NO(struct callgraph_args, member)
#define GEOMETRY(member) OPT_TEXT(struct callgraph_args, member), .meta = "SIZE,WAYS,LINE"

static const struct option_desc callgraph_options[] = {
	{ 'o', "output", OPT_TEXT(struct callgraph_args, output), .meta = "FILE",
	  .help = "Write the summary to FILE" },
	{ 0, "json", OPT_FLAG(struct callgraph_args, json),
	  .help = "Write every function, line and call site as JSON" },
	{ 'n', "limit", OPT_WHOLE(struct callgraph_args, limit), .meta = "N", .preset = "12",
	  .help = "Show N functions, and half as many lines and call sites" },
	{ 0, "save", OPT_TEXT(struct callgraph_args, save), .meta = "FILE",
	  .help = "The recording, for report, flame and annotate (default: sonde.data; for sonde valgrind, "
		  "none)" },
	{ 0, "callgrind-out-file", OPT_TEXT(struct callgraph_args, profile), .meta = "FILE",
	  .preset = "callgrind.out.%p",
	  .help = "The profile, for callgrind_annotate and KCachegrind; %p is the pid, %q{NAME} a variable" },
	{ 0, "dump-instr", YES_NO(by_instruction), .help = "Give that profile a cost for each instruction" },
	{ 0, "skip-plt", YES_NO(skip_stubs), .preset = "yes",
	  .help = "Charge the stubs that lead into libraries to their callers" },
	{ 0, "toggle-collect", OPT_TEXTS(struct callgraph_args, toggles), .meta = "FUNCTION",
	  .help = "Count only inside FUNCTION, which may have * and ?; with --collect-atstart=yes, only "
		  "outside" },
	{ 0, "collect-atstart", OPT_CHOICE(struct callgraph_args, collect_at_start), .meta = "auto|no|yes",
	  .implied = "yes",
	  .help = "Whether threads count from their start (default: unless --toggle-collect is given)" },
	{ 0, "instr-atstart", YES_NO(instrument_at_start), .preset = "yes",
	  .help = "With no, count nothing until CALLGRIND_START_INSTRUMENTATION" },
	{ 0, "separate-threads", YES_NO(separate_threads), .help = "Write a profile for each thread" },
	{ 0, "simulate", OPT_FLAG(struct callgraph_args, simulate), .help = "All of the next three" },
	{ 0, "cache-sim", YES_NO(caches), .help = "Simulate the first and the last level of the caches" },
	{ 0, "tlb-sim", YES_NO(tlbs), .help = "Simulate the TLBs" },
	{ 0, "branch-sim", YES_NO(branches), .help = "Simulate the branch predictor" },
	{ 0, "I1", GEOMETRY(first_code),
	  .help = "Simulate this instruction cache (default: " FIRST_LEVEL_PRESET ")" },
	{ 0, "D1", GEOMETRY(first_data), .help = "This data cache (default: " FIRST_LEVEL_PRESET ")" },
	{ 0, "LL", GEOMETRY(last), .help = "This last level (default: " LAST_LEVEL_PRESET ")" },
	TRANSLATING_OPTIONS(struct callgraph_args),
	{ 0 },
};

static const struct example callgraph_examples[] = {
	{ "sonde callgraph -- xz -k big.tar",
	  "Count; then run sonde report, flame or annotate, or KCachegrind" },
	{ "sonde callgraph --toggle-collect=parse ./job", "Count one function and all that it calls" },
	{ "sonde callgraph --simulate ./job",
	  "Find who misses the caches, the TLBs and the branch predictor" },
	{ "sonde callgraph --json -o counts.json ./job",
	  "Figures that repeat exactly, for a test of performance" },
	{ 0 },
};

const struct command callgraph_command = {
	.name = "callgraph",
	.operands = "[--] COMMAND...",
	.summary = "Count every instruction and call exactly, and simulate caches",
	.description = "Runs an unmodified program under a binary translator, with no privilege, and counts "
		       "what each "
		       "instruction, line, function and call site costs in user space. A deterministic "
		       "program gives "
		       "the same counts on every run. Each process writes its own files when it ends.",
	.options = callgraph_options,
	.args_size = sizeof(struct callgraph_args),
	.examples = callgraph_examples,
	.run = callgraph,
};

static const struct alias_flag callgrind_flags[] = {
	{ 'q', "quiet", "quiet", NULL },
	{ 0, "simulate-cache", "cache-sim", NULL },
	{ 0 },
};

const struct alias callgrind_alias = { "valgrind", "--tool=callgrind", &callgraph_command, callgrind_flags };
