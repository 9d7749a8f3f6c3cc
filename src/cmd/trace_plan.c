/* Turns the arguments of a trace into what the engine copies, the model keeps and the view shows. */
#include "base/clock.h"
#include "cmd/tracing.h"
#include "out/text.h"

enum {
	DEFAULT_STRING_LIMIT = 32,
	STRING_LIMIT_MAX = 1 << 30,
	COLUMN_MAX = 4096
};

static struct error *check_live(const struct trace_args *args, const struct trace_plan *plan)
{
	bool faults = plan->config.minor_faults || plan->config.major_faults;
	if (plan->config.points.count && (plan->injections || args->engine == ENGINE_PTRACE))
		return error_usage("tracepoints and probes need the eBPF engine, and so exclude injection");
	if (plan->config.points.count && !plan->lines)
		return error_hint(error_usage("a summary holds only system calls"),
				  "sonde stat counts tracepoints and probes");
	if (plan->injections && (args->engine == ENGINE_EBPF || faults || args->watching.machine))
		return error_usage(
			"injection needs the ptrace engine, and so excludes --engine ebpf, -F and -a");
	if (args->engine == ENGINE_PTRACE && (faults || args->watching.machine))
		return error_usage("%s needs the eBPF engine", faults ? "-F" : "-a");
	return NULL;
}

static struct error *choose_order(struct trace_plan *plan, const char *word)
{
	static const struct {
		const char *name;
		enum totals_order order;
	} orders[] = {
		{ "time", ORDER_TIME },         { "total-time", ORDER_TIME },
		{ "time-percent", ORDER_TIME }, { "min-time", ORDER_SHORTEST },
		{ "shortest", ORDER_SHORTEST }, { "max-time", ORDER_LONGEST },
		{ "longest", ORDER_LONGEST },   { "avg-time", ORDER_MEAN },
		{ "calls", ORDER_CALLS },       { "count", ORDER_CALLS },
		{ "errors", ORDER_ERRORS },     { "error", ORDER_ERRORS },
		{ "name", ORDER_NAME },         { "syscall", ORDER_NAME },
		{ "nothing", ORDER_NUMBER },    { "none", ORDER_NUMBER },
	};
	for (size_t i = 0; i < COUNT_OF(orders); i++) {
		plan->order = orders[i].order;
		if (!word || strcmp(word, orders[i].name) == 0)
			return NULL;
	}
	return error_usage(
		"-S takes time, min-time, max-time, avg-time, calls, errors, name or nothing, not '%s'",
		word);
}

static struct error *choose_faults(struct trace_config *config, const char *word)
{
	bool all = word && strcmp(word, "all") == 0;
	config->minor_faults = all || (word && strcmp(word, "min") == 0);
	config->major_faults = all || (word && strcmp(word, "maj") == 0);
	if (word && !config->minor_faults && !config->major_faults)
		return error_usage("-F takes maj, min or all, not '%s'", word);
	return NULL;
}

/* A descriptor's path is the resolved one, while a call may name either. */
static void add_path(struct trace_plan *plan, const char *path)
{
	SCOPED(memory_drop) char *real = realpath(path, NULL);
	VEC_PUSH(&plan->filter.paths, path);
	if (!real || strcmp(real, path) == 0)
		return;
	VEC_PUSH(&plan->filter.paths, arena_printf(&plan->arena, "%s", real));
	if (plan->display.dialect == DIALECT_STRACE && !(plan->display.quiet & MESSAGE_PATH))
		strace_message("Requested path \"%s\" resolved into \"%s\"", path, real);
}

/* perf adds its -e together, and takes globs in them. */
static struct error *choose_perf_calls(struct trace_plan *plan, const text_list *expressions)
{
	SCOPED(buffer_free) struct buffer set = { 0 };
	VEC_EACH(item, expressions) {
		const char *name = *item;
		buffer_printf(&set, "%s", set.size ? "," : *name == '!' ? "!" : "");
		name += *name == '!';
		bool glob = strpbrk(name, "*?[");
		buffer_printf(&set, "%s", glob ? "/^" : "");
		for (; *name; name++)
			buffer_printf(&set, *name == '*' ? ".*" : *name == '?' ? "." : "%c", *name);
		buffer_printf(&set, "%s", glob ? "$" : "");
	}
	return set.size ? call_set_parse(buffer_text(&set), &plan->filter.calls) : NULL;
}

/* Moves the tracepoints and probes of one -e to the plan, and returns the rest. */
static char *take_points(struct trace_plan *plan, const char *expression)
{
	SCOPED(buffer_free) struct buffer points = { 0 };
	SCOPED(buffer_free) struct buffer calls = { 0 };
	char *rest = arena_printf(&plan->arena, "%s", expression);
	for (const char *item; (item = strsep(&rest, ","));) {
		struct buffer *into = strchr(item, ':') && !strchr(item, '/') ? &points : &calls;
		buffer_printf(into, "%s%s", into->size ? "," : "", item);
	}
	if (!points.size)
		return arena_printf(&plan->arena, "%s", expression);
	VEC_PUSH(&plan->config.points, arena_printf(&plan->arena, "%s", buffer_text(&points)));
	return calls.size ? arena_printf(&plan->arena, "%s", buffer_text(&calls)) : NULL;
}

/* Where tracepoints or probes are named, only the calls that are named too are shown. */
static struct error *choose_events(struct trace_plan *plan, const text_list *expressions)
{
	SCOPED(vec_drop) text_list others = { 0 };
	enum trace_dialect dialect = plan->display.dialect;
	VEC_EACH(item, expressions) {
		if (text_starts(*item, COUNTER_FILTER_PREFIX)) {
			if (!plan->config.points.count)
				return error_usage(
					"--filter must follow an -e that names a tracepoint or a probe");
			VEC_PUSH(&plan->config.points, *item);
		} else if (dialect == DIALECT_STRACE || (dialect != DIALECT_PERF && strchr(*item, '='))) {
			VEC_PUSH(&others, *item);
		} else {
			for (char *rest = take_points(plan, *item); rest;)
				VEC_PUSH(&others, strsep(&rest, dialect == DIALECT_PERF ? "," : ""));
		}
	}
	if (plan->config.points.count)
		plan->filter.calls = (struct call_set){ 0 };
	if (dialect == DIALECT_PERF)
		return choose_perf_calls(plan, &others);
	VEC_EACH(expression, &others)
		TRY(trace_plan_qualify(plan, *expression));
	return NULL;
}

static struct error *plan_filter(struct trace_plan *plan, const struct trace_args *args)
{
	struct trace_filter *filter = &plan->filter;
	TRY(call_set_parse("all", &filter->calls));
	filter->signals = UINT64_MAX;
	filter->statuses = EVERY_STATUS;
	filter->slower =
		args->slower ? args->slower : (uint64_t)MIN(args->slower_ms * (double)MILLISECOND, 1e18);
	if (args->successful && args->failed)
		return error_usage("-z and -Z exclude each other");
	if (args->successful || args->failed)
		filter->statuses = 1U << (args->failed ? STATUS_FAILED : STATUS_SUCCESSFUL);
	TRY(choose_events(plan, &args->expressions));
	VEC_EACH(path, &args->paths)
		add_path(plan, *path);
	return NULL;
}

static uint32_t quiet_messages(const struct trace_args *args, enum trace_dialect dialect)
{
	bool into_file = args->output && !args->watching.pids.count;
	if (args->quiet > 2)
		return UINT32_MAX;
	return (args->quiet || into_file || dialect != DIALECT_STRACE ? MESSAGE_ATTACH : 0) |
	       (args->quiet ? MESSAGE_PERSONALITY : 0) | (args->quiet > 1 ? MESSAGE_EXIT : 0);
}

static struct error *plan_display(struct trace_plan *plan, const struct trace_args *args,
				  const struct run_info *recorded)
{
	struct trace_display *display = &plan->display;
	enum trace_dialect dialect = display->dialect;
	bool own = dialect == DIALECT_SONDE || dialect == DIALECT_JSON;
	uint64_t limit = recorded ? recorded->string_limit : DEFAULT_STRING_LIMIT;
	if (args->string_limit) {
		static const struct option_desc number = { .name = "string-limit", .type = OPTION_WHOLE };
		TRY(option_set(&number, &limit, arena_printf(&plan->arena, "%s", args->string_limit)));
	}
	if (limit > STRING_LIMIT_MAX || args->column > COLUMN_MAX)
		return error_usage("-s takes up to %d, and the column may be up to %d", STRING_LIMIT_MAX,
				   COLUMN_MAX);
	uint8_t fd_detail = args->fd_detail ? args->fd_detail : recorded ? recorded->fd_detail : own;
	display->print = (struct print_options){
		.notation = dialect == DIALECT_JSON   ? NOTATION_JSON
			    : dialect == DIALECT_PERF ? NOTATION_PERF
						      : NOTATION_STRACE,
		.string_limit = limit,
		.hex = MIN(args->hex, 2),
		.fd_detail = args->no_paths ? 0 : MIN(fd_detail, 2),
		.verbose = args->verbose || (recorded && recorded->flags & RUN_VERBOSE),
	};
	display->clock = args->clock;
	display->relative = args->relative;
	display->durations = args->durations || args->slower;
	display->stacks = args->stacks || (recorded && recorded->flags & RUN_STACKS);
	display->to_file = args->output;
	display->always_id = own || (args->output && args->follow);
	display->quiet = quiet_messages(args, dialect);
	display->column = args->column;
	return NULL;
}

static void plan_capture(struct trace_plan *plan, const struct trace_args *args)
{
	struct trace_config *config = &plan->config;
	const struct trace_filter *filter = &plan->filter;
	const struct print_options *print = &plan->display.print;
	bool needs_paths = filter->paths.count || args->by_file;
	config->calls = filter->calls;
	config->follow = plan->display.dialect == DIALECT_STRACE ? args->follow
								 : !args->no_inherit && !args->tids.count;
	config->one_thread = !config->follow && (plan->display.dialect == DIALECT_STRACE || args->tids.count);
	config->counts_only = !plan->lines && !args->save && !needs_paths &&
			      filter->statuses == EVERY_STATUS && !filter->slower;
	config->stacks = plan->display.stacks && !config->counts_only;
	config->fd_detail = config->counts_only ? 0 : MAX(print->fd_detail, args->by_file ? 2 : needs_paths);
	config->string_limit = print->string_limit;
	config->verbose = print->verbose;
	config->duration = args->watching.duration;
	config->injections = plan->injections;
}

struct error *trace_plan_make(struct trace_plan *plan, const struct trace_args *args,
			      enum trace_dialect dialect, const struct run_info *recorded)
{
	plan->display.dialect = args->json ? DIALECT_JSON : dialect;
	plan->summary = args->summary || args->summary_only || args->by_file;
	plan->lines = args->summary || !plan->summary;
	plan->key = args->by_file ? BY_FILE : dialect == DIALECT_PERF ? BY_THREAD : BY_CALL;
	if (args->summary && args->summary_only && dialect != DIALECT_PERF)
		return error_usage("-c and -C exclude each other");
	if (args->wall_clock && !plan->summary)
		return error_usage("-w needs -c or -C");
	plan->separate = args->output && (args->follow > 1 || args->separately);
	if (plan->separate && plan->summary)
		return error_usage("-ff excludes -c and -C");
	TRY(choose_order(plan, args->sort));
	TRY(choose_faults(&plan->config, args->faults));
	TRY(plan_display(plan, args, recorded));
	TRY(plan_filter(plan, args));
	plan_capture(plan, args);
	if (recorded && (plan->injections || args->faults))
		return error_usage("injection and -F need a running program, not -i");
	if (recorded && plan->config.points.count)
		return error_usage(
			"-i shows every tracepoint and probe that was saved, so -e takes only calls");
	return check_live(args, plan);
}

void trace_plan_free(struct trace_plan *plan)
{
	injections_drop(&plan->injections);
	VEC_FREE(&plan->config.points);
	VEC_FREE(&plan->filter.paths);
	VEC_FREE(&plan->display.dump_reads.listed);
	VEC_FREE(&plan->display.dump_writes.listed);
	arena_free(&plan->arena);
}
