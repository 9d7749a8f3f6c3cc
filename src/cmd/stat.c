/* sonde stat, and sonde perf stat. */
#include "cmd/stat.h"

#include <errno.h>
#include <time.h>

#include "base/clock.h"
#include "os/cgroup.h"
#include "source/perf/counter_family.h"

enum {
	MILLISECONDS_MAX = INT32_MAX
};

/* What each -d adds. */
static const char *const details[] = {
	"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
	"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
	"L1-dcache-prefetches,L1-dcache-prefetch-misses",
};

/* With --simulate, all that -d would add is there already. */
static const char simulated_events[] =
	"instructions,branches,branch-misses,L1-icache-load-misses,L1-dcache-loads,L1-dcache-load-misses,"
	"L1-dcache-stores,L1-dcache-store-misses,cache-references,cache-misses,LLC-loads,LLC-load-misses,"
	"dTLB-loads,dTLB-load-misses,dTLB-store-misses,iTLB-load-misses";

static struct error *check(const struct stat_args *args, bool has_command)
{
	const struct {
		bool holds;
		const char *message;
	} conflicts[] = {
		{ args->json && args->separator, "--json and -x exclude each other" },
		{ args->output && args->log_fd, "-o and --log-fd exclude each other" },
		{ args->all_user && args->all_kernel, "--all-user and --all-kernel exclude each other" },
		{ args->null && (args->events.count || args->detail),
		  "-n counts nothing, so it takes no -e or -d" },
		{ args->cpus && (args->watching.pids.count || args->split == SPLIT_THREAD),
		  "-C counts whole CPUs, so it takes no -p, -t or --per-thread" },
		{ args->repeat > 1 && !has_command, "-r repeats a command, and there is none" },
		{ args->repeat > 1 && args->interval_ms, "-r and -I exclude each other" },
		{ args->repeat > 1 && args->split == SPLIT_THREAD, "-r and --per-thread exclude each other" },
		{ args->interval_count && !args->interval_ms, "--interval-count needs -I" },
		{ MAX(args->interval_ms, args->delay_ms) > MILLISECONDS_MAX ||
			  args->timeout_ms > MILLISECONDS_MAX,
		  "-I, -D and --timeout take at most 2147483647 ms" },
	};
	for (size_t i = 0; i < COUNT_OF(conflicts); i++)
		if (conflicts[i].holds)
			return error_usage("%s", conflicts[i].message);
	return NULL;
}

static struct error *choose_target(struct stat_args *args, bool has_command)
{
	struct watching_args *watching = &args->watching;
	if (args->tids.count && watching->pids.count)
		return error_usage("-p and -t exclude each other");
	VEC_EACH(tid, &args->tids)
		VEC_PUSH(&watching->pids, *tid);
	watching->threads = args->tids.count ? THREADS_ALONE : THREADS_REFUSED;
	watching->machine |= args->cpus || (!has_command && !watching->pids.count);
	for (enum split split = SPLIT_THREAD; split < COUNT_OF(args->per); split++) {
		if (args->per[split] && args->split)
			return error_usage("--per-%s and --per-%s exclude each other",
					   split_name(args->split), split_name(split));
		if (args->per[split])
			args->split = split;
	}
	if (args->timeout_ms)
		watching->duration = args->timeout_ms * MILLISECOND;
	return check(args, has_command);
}

static bool has_quota(const struct watching_args *watching)
{
	SCOPED(cpu_quota_free)
	struct cpu_quota quota = cpu_quota_find(watching->pids.count ? watching->pids.items[0] : getpid());
	return quota.folder;
}

/* perf shows these only where the processor has them. */
static bool core_has(const char *event)
{
	SCOPED(memory_drop) char *path = xasprintf(PMU_FOLDER "/cpu/events/%s", event);
	return access(path, F_OK) == 0;
}

static void add_usual_events(struct stat_args *args, bool as_perf)
{
	static const char *const stalls[] = { "stalled-cycles-frontend", "stalled-cycles-backend" };
	bool machine = args->watching.machine && args->split != SPLIT_THREAD;
	bool whole = machine || args->split == SPLIT_NONE;
	VEC_PUSH(&args->events, machine ? "cpu-clock" : "task-clock");
	if (!as_perf && (whole || args->split == SPLIT_THREAD))
		VEC_PUSH(&args->events, "run-queue-delay");
	if (!as_perf && whole && !machine && has_quota(&args->watching))
		VEC_PUSH(&args->events, "quota-throttled");
	VEC_PUSH(&args->events, "context-switches,cpu-migrations,page-faults,cycles");
	for (size_t i = 0; i < COUNT_OF(stalls); i++)
		if (core_has(stalls[i]))
			VEC_PUSH(&args->events, stalls[i]);
	VEC_PUSH(&args->events, "instructions,branches,branch-misses");
	if (!as_perf && whole)
		VEC_PUSH(&args->events, "cpu-frequency,thermal-throttles");
}

static struct error *choose_counters(struct stat_args *args, bool as_perf, struct counters *counters)
{
	if (!args->events.count && args->simulate)
		VEC_PUSH(&args->events, simulated_events);
	if (!args->events.count && !args->null)
		add_usual_events(args, as_perf);
	for (size_t i = 0; i < args->detail && i < COUNT_OF(details) && !args->simulate; i++)
		VEC_PUSH(&args->events, details[i]);
	TRY(counters_parse(&args->events, counters));
	VEC_EACH(counter, &counters->each) {
		counter->modifiers.user |= args->all_user;
		counter->modifiers.kernel |= args->all_kernel;
	}
	return NULL;
}

static enum stat_subject name_subject(const struct stat_args *args, char *const *command, bool as_perf,
				      struct buffer *names)
{
	if (args->watching.machine) {
		buffer_printf(names, "%s", args->cpus ?: "");
		return args->cpus ? SUBJECT_CPUS : SUBJECT_MACHINE;
	}
	VEC_EACH(pid, &args->watching.pids)
		buffer_printf(names, "%s%d", names->size ? "," : "", *pid);
	if (names->size)
		return args->tids.count ? SUBJECT_THREADS : SUBJECT_PROCESSES;
	for (char *const *word = command; *word; word++) {
		buffer_printf(names, "%s%s", word == command ? "" : " ", as_perf ? *word : "");
		if (!as_perf)
			text_shell_word(names, *word);
	}
	return SUBJECT_COMMAND;
}

static struct error *open_output(const struct stat_args *args, const struct invocation *call,
				 struct stat_view *view)
{
	FILE *standard = call->alias || *call->operands ? stderr : stdout;
	if (args->log_fd && !(standard = fdopen((int)MIN(args->log_fd, INT32_MAX), args->append ? "a" : "w")))
		return error_errno(errno, "cannot write to descriptor %lu", args->log_fd);
	if (standard == stderr) /* Or each figure would be a write of its own. */
		setvbuf(stderr, NULL, _IOLBF, 0);
	TRY((args->append ? output_append : output_open)(&view->out, args->output, standard));
	if (call->alias && view->out.owned) {
		fprintf(view->out.file, "# started on %s\n", ctime(&(time_t){ time(NULL) }));
		fflush(view->out.file);
	}
	return NULL;
}

static void view_drop(struct stat_view *view)
{
	output_drop(&view->out);
	buffer_free(&view->notes);
}

static struct error *run(struct invocation *call)
{
	struct stat_args *args = call->args;
	SCOPED(counters_free) struct counters counters = { 0 };
	SCOPED(buffer_free) struct buffer names = { 0 };
	bool as_perf = args->own_children_only = call->alias;
	const char *first = *call->operands ?: "";
	if (as_perf && (strcmp(first, "record") == 0 || strcmp(first, "report") == 0))
		return error_usage("perf stat %s is not supported", first);
	if (args->simulate && stat_is_simulator())
		return stat_become_simulator(call->operands);
	TRY(choose_target(args, *call->operands));
	TRY(watching_check(&args->watching, call->operands));
	TRY(choose_counters(args, as_perf, &counters));
	if (args->simulate)
		TRY(stat_check_simulated(args, &counters));
	SCOPED(view_drop)
	struct stat_view view = {
		.form = as_perf ? STAT_PERF_TEXT : STAT_TEXT,
		.separator = args->separator,
		.simulated = args->simulate,
		.plain_numbers = args->no_big_num,
		.delayed = args->delay_ms,
		.subject = name_subject(args, call->operands, as_perf, &names),
	};
	view.names = buffer_text(&names);
	if (args->separator)
		view.form = STAT_PERF_CSV;
	else if (args->json)
		view.form = as_perf ? STAT_PERF_JSON : STAT_JSON;
	TRY(open_output(args, call, &view));
	TRY(stat_run(args, &counters, &view, call));
	struct error *err = output_close(&view.out);
	clearerr(stdout); /* Its failure has been dealt with here. */
	return err;
}

#define FLAG(member) OPT_FLAG(struct stat_args, member)
#define NUMBER(member) OPT_UINT(struct stat_args, member)
#define TEXT(member) OPT_TEXT(struct stat_args, member)

static const struct option_desc options[] = {
	{ 'e', "event", OPT_TEXTS(struct stat_args, events), .meta = "EVENT,...",
	  .help = "What to count, in place of the usual events; sonde list shows them. EVENT:u and EVENT:k "
		  "count in "
		  "user space or the kernel only, and {A,B} together" },
	FILTER_OPTION(struct stat_args),
	{ 'd', "detailed", OPT_COUNT(struct stat_args, detail),
	  .help = "Add the data caches; twice, the instruction cache and the TLBs; three times, prefetches" },
	{ 0, "simulate", FLAG(simulate),
	  .help = "Without hardware counters: count instructions exactly, and simulate caches, TLBs and "
		  "branches" },
	WATCHING_OPTIONS(struct stat_args),
	{ 't', "tid", OPT_PIDS(struct stat_args, tids), .meta = "TID,...",
	  .help = "Count these running threads" },
	{ 'a', "all-cpus", FLAG(watching.machine),
	  .help = "Count the whole machine; the default with no target" },
	{ 'C', "cpu", TEXT(cpus), .meta = "CPU,...", .help = "Count all that runs on these CPUs: 0-3,8" },
	{ 'i', "no-inherit", FLAG(no_inherit), .help = "Leave out children and new threads" },
	{ 0, "per-thread", FLAG(per[SPLIT_THREAD]), .help = "Show each thread by itself" },
	{ 'A', "per-cpu", FLAG(per[SPLIT_CPU]), .help = "Show each CPU by itself" },
	{ 0, "per-core", FLAG(per[SPLIT_CORE]), .help = "Show each core by itself" },
	{ 0, "per-die", FLAG(per[SPLIT_DIE]), .help = "Show each die by itself" },
	{ 0, "per-socket", FLAG(per[SPLIT_SOCKET]), .help = "Show each socket by itself" },
	{ 0, "per-node", FLAG(per[SPLIT_NODE]), .help = "Show each NUMA node by itself" },
	{ 'r', "repeat", NUMBER(repeat), .meta = "N", .preset = "1",
	  .help = "Run the command N times, and show the means with their standard errors" },
	{ 'I', "interval-print", NUMBER(interval_ms), .meta = "MS",
	  .help = "Show the counts of every MS milliseconds" },
	{ 0, "interval-count", NUMBER(interval_count), .meta = "N", .help = "Stop after N intervals" },
	{ 0, "summary", FLAG(summary), .help = "After the intervals, show their total" },
	{ 'D', "delay", OPT_WHOLE(struct stat_args, delay_ms), .meta = "MS",
	  .help = "Begin to count after MS milliseconds" },
	{ 0, "timeout", NUMBER(timeout_ms), .meta = "MS", .help = "--duration, in milliseconds" },
	{ 0, "all-user", FLAG(all_user), .help = "Add :u to every event" },
	{ 0, "all-kernel", FLAG(all_kernel), .help = "Add :k to every event" },
	{ 0, "no-scale", FLAG(no_scale), .help = "Do not scale up events that had to share a counter" },
	{ 'n', "null", FLAG(null), .help = "Count nothing, and only time the command" },
	{ 'S', "sync", FLAG(sync), .help = "Call sync before each run" },
	{ 0, "pre", TEXT(pre), .meta = "LINE", .help = "Run a shell line before each run" },
	{ 0, "post", TEXT(post), .meta = "LINE", .help = "Run a shell line after each run" },
	{ 'x', "field-separator", TEXT(separator), .meta = "TEXT",
	  .help = "Write the fields of perf stat -x, with TEXT between them" },
	{ 'j', "json", FLAG(json), .help = "Write JSON" },
	{ 0, "no-big-num", FLAG(no_big_num),
	  .help = "In the text of perf stat, ignore the locale's way to write numbers" },
	{ 'o', "output", TEXT(output), .meta = "FILE", .help = "Write to FILE" },
	{ 0, "append", FLAG(append), .help = "Add to the end of that file" },
	{ 0, "log-fd", NUMBER(log_fd), .meta = "N", .help = "Write to descriptor N" },
	{ 'v', "verbose", OPT_COUNT(struct stat_args, verbose),
	  .help = "Show what the kernel is asked for each event" },
	{ 0 },
};

const struct command stat_command = {
	.name = "stat",
	.operands = "[[--] COMMAND... | -p PID | -a]",
	.summary = "Count cycles, cache misses, switches and other events",
	.description =
		"Counts events in a command, in running processes or on the whole machine, and derives "
		"figures "
		"such as instructions per cycle. A command beside -p or -a sets the length of the count.",
	.options = options,
	.args_size = sizeof(struct stat_args),
	.examples =
		(const struct example[]){
			{ "sonde stat -d ./job", "The usual events, and the data caches" },
			{ "sonde stat -r 10 -e cycles:u,instructions:u ./job",
			  "The mean of ten runs, with its spread" },
			{ "sonde stat -I 1000 --per-thread -p 812",
			  "Each thread of a service, every second" },
			{ "sudo sonde stat -e syscalls:sys_enter_write --filter 'count < 16' ./job",
			  "How many writes are tiny" },
			{ 0 },
		},
	.run = run,
};

const struct alias perf_stat_alias = {
	.tool = "perf",
	.verb = "stat",
	.command = &stat_command,
	.flags =
		(const struct alias_flag[]){
			{ 'e', "event", "event", NULL },
			{ 'd', "detailed", "detailed", NULL },
			{ 'p', "pid", "pid", NULL },
			{ 't', "tid", "tid", NULL },
			{ 'a', "all-cpus", "all-cpus", NULL },
			{ 'C', "cpu", "cpu", NULL },
			{ 'i', "no-inherit", "no-inherit", NULL },
			{ 'A', "no-aggr", "per-cpu", NULL },
			{ 'r', "repeat", "repeat", NULL },
			{ 'I', "interval-print", "interval-print", NULL },
			{ 'D', "delay", "delay", NULL },
			{ 'n', "null", "null", NULL },
			{ 'S', "sync", "sync", NULL },
			{ 'x', "field-separator", "field-separator", NULL },
			{ 'j', "json-output", "json", NULL },
			{ 'o', "output", "output", NULL },
			{ 'v', "verbose", "verbose", NULL },
			{ 'B', "big-num", NULL, NULL },
			{ 0, "scale", NULL, NULL },
			{ 0, "no-merge", NULL, NULL },
			{ 0, "hybrid-merge", NULL, NULL },
			{ 0 },
		},
};
