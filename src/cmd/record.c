/* sonde record, and sonde perf record. */
#include "cmd/watching.h"
#include "out/output.h"
#include "out/text.h"
#include "source/perf/perf.h"

struct record_args {
	struct watching_args watching;
	const char *output, *call_graph;
	text_list events;
	uint64_t hz, period;
	bool off_cpu, no_python, stacks, quiet;
};

static void tell_summary(const struct session_summary *summary, const struct record_args *args)
{
	if (!args->quiet)
		notice("%s sample%s%s%s in %s, written to %s (%s)", figure_count(summary->samples).text,
		       plural(summary->samples), summary->counter ? " of " : "",
		       summary->counter ? summary->counter : "", figure_duration(summary->wall).text,
		       args->output, figure_bytes(summary->file_bytes).text);
	if (summary->cut_samples)
		notice("%s of their stacks are cut (%.1f%%)", figure_count(summary->cut_samples).text,
		       100.0 * (double)summary->cut_samples / (double)summary->samples);
	VEC_EACH(warning, &summary->warnings)
		notice("%s", *warning);
}

static struct error *record_until_over(struct watching *watching, const struct record_args *args)
{
	bool over;
	TRY(session_run(watching->session, &over));
	TRY(session_finish(watching->session, false));
	watching_end_command(watching);
	tell_summary(session_summary(watching->session), args);
	return NULL;
}

extern const struct alias perf_sched_record_alias;

/* "dwarf,8192" sets the size, as in perf. */
static uint32_t hit_stack_bytes(const struct record_args *args)
{
	const char *mode = args->call_graph ? args->call_graph : "";
	uint64_t size = text_starts(mode, "dwarf,") ? strtoull(strchr(mode, ',') + 1, NULL, 10) : 0;
	if (!args->stacks && (!*mode || text_starts(mode, "no")))
		return 0;
	return size ? (MIN(size, STACK_COPY_MAX) + 7) & ~7U : HIT_STACK_BYTES;
}

static struct error *record(struct invocation *call)
{
	struct record_args *args = call->args;
	if (call->alias == &perf_sched_record_alias) { /* As in perf, a command only says for how long. */
		args->off_cpu = true;
		args->watching.machine |= !args->watching.pids.count && (geteuid() == 0 || !*call->operands);
	}
	/* Time off the CPU can be added only to time on it, and not to cycles. */
	if (args->off_cpu && !args->events.count)
		VEC_PUSH(&args->events, "cpu-clock");
	struct session_config config = {
		.path = args->output,
		.counters = args->events,
		.hz = MIN(args->hz, UINT32_MAX),
		.period = args->period,
		.hit_stack_bytes = hit_stack_bytes(args),
		.switches = args->off_cpu,
		.no_python = args->no_python,
	};
	SCOPED(watching_drop) struct watching watching = { 0 };
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	TRY(watching_start(&watching, &args->watching, config));
	return watching_conclude(&watching, record_until_over(&watching, args), &call->wait_status);
}

static const struct option_desc record_options[] = {
	WATCHING_OPTIONS(struct record_args),
	{ 'a', "all-cpus", OPT_FLAG(struct record_args, watching.machine),
	  .help = "Watch the whole machine" },
	{ 'o', "output", OPT_TEXT(struct record_args, output), .meta = "FILE", .preset = "sonde.data",
	  .help = "Write the recording to FILE, and keep the previous one as FILE.old" },
	{ 'e', "event", OPT_TEXTS(struct record_args, events), .meta = "EVENT,...",
	  .help = "What to sample: cycles, cpu-clock, page-faults, cache-misses and so on, with :u or :k; or "
		  "tracepoints and probes, such as sched:sched_switch and 'probe_job:*' "
		  "(default: cycles where there are hardware counters, otherwise cpu-clock)" },
	FILTER_OPTION(struct record_args),
	{ 'F', "freq", OPT_UINT(struct record_args, hz), .meta = "HZ", .preset = "999",
	  .help = "Samples per second" },
	{ 'c', "count", OPT_UINT(struct record_args, period), .meta = "N",
	  .help = "Take a sample every N events instead" },
	{ 0, "off-cpu", OPT_FLAG(struct record_args, off_cpu),
	  .help = "Also record where threads wait, and for how long" },
	{ 0, "no-python", OPT_FLAG(struct record_args, no_python),
	  .help = "Leave out Python's functions, to profile the interpreter itself" },
	{ 'g', "stacks", OPT_FLAG(struct record_args, stacks),
	  .help = "Record callers at tracepoints and probes too; other samples always have them" },
	{ 0, "call-graph", OPT_TEXT(struct record_args, call_graph), .meta = "MODE",
	  .help = "As -g, in every mode; dwarf,BYTES sets how much stack a tracepoint or a probe copies" },
	{ 'q', "quiet", OPT_FLAG(struct record_args, quiet),
	  .help = "Print no summary; warnings are still shown" },
	{ 0 },
};

static const struct example record_examples[] = {
	{ "sonde record -- xz -k big.tar", "Profile a command; then run sonde report or sonde flame" },
	{ "sudo sonde record -p 812 --duration 10", "Profile a running service for ten seconds" },
	{ "sudo sonde record --off-cpu ./job", "Record waiting too, for sonde flame --wall" },
	{ "sudo sonde record -e page-faults -c 1 ./job", "Take a stack at every page fault" },
	{ "sudo sonde record -g -e syscalls:sys_enter_write --filter 'fd == 2' ./job",
	  "Who writes to stderr" },
	{ 0 },
};

const struct command record_command = {
	.name = "record",
	.operands = "[--] COMMAND... | -p PID | -a",
	.summary = "Sample where a program spends its time, with whole stacks",
	.description =
		"Samples a command, running processes or the whole machine, and writes the stacks with their "
		"names to a recording. Programs need no frame pointers and no debug build. A command beside "
		"-p or -a sets the length of the recording.",
	.options = record_options,
	.args_size = sizeof(struct record_args),
	.examples = record_examples,
	.run = record,
};

/* perf's -u picks processes by their owner, so that letter is left out. */
static const struct alias_flag perf_record_flags[] = {
	{ 'p', "pid", "pid", NULL },
	{ 'a', "all-cpus", "all-cpus", NULL },
	{ 'o', "output", "output", NULL },
	{ 'e', "event", "event", NULL },
	{ 'F', "freq", "freq", NULL },
	{ 'c', "count", "count", NULL },
	{ 'g', "stacks", "stacks", NULL },
	{ 'q', "quiet", "quiet", NULL },
	{ 'T', "timestamp", NULL, NULL },
	{ 'R', "raw-samples", NULL, NULL },
	{ 'P', "period", NULL, NULL },
	{ 'N', "no-buildid-cache", NULL, NULL },
	{ 'z', "compression-level", NULL, NULL },
	{ 0, "sample-cpu", NULL, NULL },
	{ 0 },
};

const struct alias perf_record_alias = { "perf", "record", &record_command, perf_record_flags };
const struct alias perf_sched_record_alias = { "perf", "sched record", &record_command, perf_record_flags };
