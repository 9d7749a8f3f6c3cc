/* sonde sched, and sonde perf sched record and latency. */
#include "cmd/reading.h"
#include "cmd/watching.h"
#include "out/text.h"
#include "view/latency.h"

/* A session always samples. The samples are not needed here, so they are few. */
enum {
	SAMPLING_HZ = 19
};

struct sched_args {
	struct watching_args watching;
	struct reading_args reading;
	const char *cpus;
	text_list sort;
	bool per_thread;
};

static struct error *choose_order(const text_list *words, enum latency_key order[LATENCY_KEYS + 1])
{
	static const char *const names[] = { "avg", "max", "switch", "runtime", "total", "name" };
	if (words->count > LATENCY_KEYS)
		return error_usage("--sort takes at most %d keys", LATENCY_KEYS);
	VEC_EACH(word, words) {
		for (*order = 0; *order < LATENCY_KEYS && strcmp(*word, names[*order]) != 0;)
			++*order;
		if (*order++ == LATENCY_KEYS)
			return error_usage("--sort takes avg, max, switch, runtime, total and name, not '%s'",
					   *word);
	}
	*order = LATENCY_KEYS;
	return NULL;
}

struct table {
	struct latencies latencies;
	enum latency_key order[LATENCY_KEYS + 1];
	struct output out;
};

static void table_drop(struct table *table)
{
	latencies_free(&table->latencies);
	output_drop(&table->out);
}

static struct error *table_prepare(struct table *table, const struct sched_args *args, FILE *standard)
{
	TRY(choose_order(&args->sort, table->order));
	if (args->cpus && error_ignore(cpus_parse(args->cpus, &table->latencies.cpus)))
		return error_usage("-C takes CPUs such as 0-3,8, not '%s'", args->cpus);
	return output_open(&table->out, args->reading.output, standard);
}

static struct error *table_show(struct table *table, const struct invocation *call, struct recording *rec)
{
	const struct sched_args *args = call->args;
	struct latencies *latencies = &table->latencies;
	TRY(latencies_load(latencies, rec));
	if (!args->per_thread)
		latencies_merge_by_name(latencies);
	latencies_sort(latencies, table->order);

	SCOPED(vec_drop) text_list warnings = { 0 };
	SCOPED(memory_drop)
	char *unknown = xasprintf(
		"the delay is unknown for %s switch%s after a sleep, whose wake-up was not recorded%s",
		figure_count(latencies->unknown).text, latencies->unknown == 1 ? "" : "es",
		latencies->has_wake_ups ? "" : "; that needs root");
	SCOPED(memory_drop)
	char *gaps = xasprintf("switches are missing in %s place%s, and the runs and delays around them are "
			       "left out; record tracepoints with -a, or use sonde sched COMMAND",
			       figure_count(latencies->gaps).text, plural(latencies->gaps));
	recording_warnings(rec, &warnings);
	if (latencies->gaps)
		VEC_PUSH(&warnings, gaps);
	if (latencies->unknown)
		VEC_PUSH(&warnings, unknown);
	if (args->reading.json)
		latency_write_json(table->out.file, latencies, recording_run(rec), &warnings);
	else if (call->alias)
		latency_write_perf(table->out.file, latencies);
	else
		latency_write_text(&table->out, latencies, recording_run(rec));
	struct error *err = output_close(&table->out);
	clearerr(stdout); /* Its failure has been dealt with here. */
	for (size_t i = 0; !args->reading.json && i < warnings.count; i++)
		notice("%s", warnings.items[i]);
	return err;
}

static struct error *show_recording(struct invocation *call)
{
	struct sched_args *args = call->args;
	SCOPED(reading_drop) struct reading reading = { 0 };
	SCOPED(table_drop) struct table table = { 0 };
	TRY(reading_open(&reading, &args->reading));
	if (same_file(args->reading.output, args->reading.input))
		return error_usage("%s is the recording itself", args->reading.output);
	TRY(table_prepare(&table, args, stdout));
	return table_show(&table, call, reading.rec);
}

static struct error *watch_and_show(struct watching *watching, struct table *table,
				    const struct invocation *call)
{
	bool over;
	SCOPED(recording_drop) struct recording *rec = NULL;
	TRY(session_run(watching->session, &over));
	TRY(session_finish(watching->session, false));
	watching_end_command(watching);
	TRY(session_read(watching->session, &rec));
	return table_show(table, call, rec);
}

static struct error *run(struct invocation *call)
{
	struct sched_args *args = call->args;
	if (!*call->operands && !args->watching.pids.count && !args->watching.machine)
		return show_recording(call);
	if (args->reading.input)
		return error_usage("-i reads a recording, so it takes no command, -p or -a");
	SCOPED(table_drop) struct table table = { 0 };
	SCOPED(watching_drop) struct watching watching = { 0 };
	const char *counters[] = { "cpu-clock" };
	struct session_config config = { .counters = { counters, 1, 1 },
					 .hz = SAMPLING_HZ,
					 .switches = true };
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	TRY(table_prepare(&table, args, *call->operands ? stderr : stdout));
	TRY(watching_start(&watching, &args->watching, config));
	return watching_conclude(&watching, watch_and_show(&watching, &table, call), &call->wait_status);
}

// clang-format off
#define TABLE_OPTIONS(usual_order)                                                                       \
	{ 'i', "input", OPT_TEXT(struct sched_args, reading.input), .meta = "FILE",                      \
	  .help = "Read the recording FILE (default: sonde.data, or else perf.data)" },                  \
	{ 's', "sort", OPT_LIST(struct sched_args, sort), .meta = "KEY,...", .preset = (usual_order),    \
	  .help = "Order by avg, max or total delay, switch, runtime or name" },                         \
	{ 0, "json", OPT_FLAG(struct sched_args, reading.json), .help = "Write JSON" },                  \
	{ 'o', "output", OPT_TEXT(struct sched_args, reading.output), .meta = "FILE",                    \
	  .help = "Write to FILE" },                                                                     \
	{ 'C', "cpu", OPT_TEXT(struct sched_args, cpus), .meta = "CPU,...", .help = "Only these CPUs" }, \
	{ 0, "per-thread", OPT_FLAG(struct sched_args, per_thread),                                      \
	  .help = "A line for each thread, and not for each name" }
// clang-format on

const struct command sched_command = {
	.name = "sched",
	.operands = "[[--] COMMAND... | -p PID | -a]",
	.summary = "Show how long each thread waits for a CPU",
	.description =
		"Measures the delay from the moment a thread is woken or preempted until it runs. With no "
		"target, it reads a recording made by sonde record --off-cpu or sonde why.",
	.options =
		(const struct option_desc[]){
			WATCHING_OPTIONS(struct sched_args),
			{ 'a', "all-cpus", OPT_FLAG(struct sched_args, watching.machine),
			  .help = "Watch the whole machine" },
			TABLE_OPTIONS("total,runtime"),
			{ 0 },
		},
	.args_size = sizeof(struct sched_args),
	.examples =
		(const struct example[]){
			{ "sudo sonde sched make -j16", "Which programs of a build wait for a CPU" },
			{ "sudo sonde sched -a --duration 5 -s max", "The longest delays on the machine" },
			{ 0 },
		},
	.run = run,
};

static const struct example perf_examples[] = {
	{ "sudo sonde perf sched record -- sleep 5", "Record the machine's context switches" },
	{ "sudo sonde perf sched latency -s max", "Show the delays, the longest first" },
	{ 0 },
};

static const struct command latency_command = {
	.name = "sched",
	.description = "Shows the scheduler delays in a recording, in perf's table.",
	.options = (const struct option_desc[]){ TABLE_OPTIONS("avg,max,switch,runtime"), { 0 } },
	.args_size = sizeof(struct sched_args),
	.examples = perf_examples,
	.run = show_recording,
};

static const struct alias latency_alias = {
	.tool = "perf",
	.verb = "sched latency",
	.command = &latency_command,
	.flags =
		(const struct alias_flag[]){
			{ 'i', "input", "input", NULL },
			{ 's', "sort", "sort", NULL },
			{ 'C', "CPU", "cpu", NULL },
			{ 'p', "pids", "per-thread", NULL },
			{ 'f', "force", NULL, NULL },
			{ 0 },
		},
};

extern const struct alias perf_sched_record_alias;

static struct error *dispatch(struct invocation *call)
{
	const struct sched_args *args = call->args;
	const char *verb = *call->operands;
	if (!verb)
		return error_usage("perf sched needs a command: record or latency");
	SCOPED(vec_drop) VEC(char *) words = { 0 };
	bool records = strlen(verb) > 2 && text_starts("record", verb);
	if (!records && (strlen(verb) <= 2 || !text_starts("latency", verb)))
		return error_hint(error_usage("perf sched %s is not supported", verb),
				  "sonde perf sched has: record, latency");
	if (!records && args->reading.input) {
		VEC_PUSH(&words, "-i");
		VEC_PUSH(&words, (char *)args->reading.input);
	}
	for (char **word = call->operands; *word;)
		VEC_PUSH(&words, *++word);
	const struct alias *alias = records ? &perf_sched_record_alias : &latency_alias;
	return command_run(alias->command, alias, words.items, &call->wait_status);
}

static const struct command perf_sched_command = {
	.name = "perf sched",
	.operands = "record|latency ...",
	.description = "Records context switches, or shows the scheduler delays in such a recording.",
	.options =
		(const struct option_desc[]){
			{ 'i', "input", OPT_TEXT(struct sched_args, reading.input), .meta = "FILE",
			  .help = "The recording that latency reads" },
			{ 0 },
		},
	.args_size = sizeof(struct sched_args),
	.examples = perf_examples,
	.run = dispatch,
};

const struct alias perf_sched_alias = {
	.tool = "perf",
	.verb = "sched",
	.command = &perf_sched_command,
	.flags = (const struct alias_flag[]){ { 'i', "input", "input", NULL },
					      { 'f', "force", NULL, NULL },
					      { 0 } },
};
