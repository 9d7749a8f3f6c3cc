/* sonde export. */
#include "view/export/export.h"

#include "cmd/reading.h"
#include "view/wording.h"

#define FORMAT_NAMES "folded|pprof|speedscope|chrome|callgrind|perf"

struct export_args {
	struct reading_args reading;
	int format;
};

/* In the order of FORMAT_NAMES. */
static const struct format {
	struct error *(*write)(FILE *out, const struct export *export);
	bool binary;
} formats[] = {
	{ export_folded, false }, { export_pprof, true },      { export_speedscope, false },
	{ export_chrome, false }, { export_callgrind, false }, { export_perf, true },
};

static struct error *check_suits(const struct format *format, const struct reading *reading)
{
	uint32_t flags = recording_run(reading->rec)->flags;
	if (format->write == export_chrome && flags & (RUN_SUMS | RUN_TALLIED))
		return error_hint(error_new("%s has no times, which a timeline needs", reading->args->input),
				  "--format speedscope shows it as a flame graph");
	if (format->write == export_perf && flags & RUN_SUMS)
		return error_new("%s has only names, and a perf.data file needs addresses",
				 reading->args->input);
	return NULL;
}

static struct error *export(struct invocation *call)
{
	struct export_args *args = call->args;
	const struct format *format = &formats[args->format];
	if (format->binary && !args->reading.output && isatty(STDOUT_FILENO))
		return error_usage("this format is binary: name a file with -o");
	SCOPED(reading_drop) struct reading reading = { 0 };
	args->reading.interpreter |= format->write == export_perf;
	TRY(reading_open(&reading, &args->reading));
	TRY(check_suits(format, &reading));
	args->reading.wall |= format->write == export_chrome &&
			      recording_run(reading.rec)->flags & RUN_SWITCHES && !args->reading.off_cpu &&
			      !args->reading.event;
	TRY(profile_load(&reading.profile));
	struct export export = { &reading.profile, .hide_inlined = args->reading.no_inline };
	TRY(reading_choose_section(&reading, &export.section));

	TRY(reading_open_output(&reading, args->reading.output));
	TRY(format->write(reading.out.file, &export));
	TRY(reading_close_output(&reading));
	notify_gaps(&reading.profile, &reading.sections);
	if (!export_has_costs(&export))
		notify_emptiness(&reading.profile, export.section);
	return NULL;
}

static const struct option_desc export_options[] = {
	{ 'f', "format", OPT_CHOICE(struct export_args, format), .meta = FORMAT_NAMES, .preset = "folded",
	  .help = "What to write" },
	{ 'o', "output", OPT_TEXT(struct export_args, reading.output), .meta = "FILE",
	  .help = "Write to FILE" },
	READING_OPTIONS(struct export_args),
	MEASURE_OPTIONS(struct export_args),
	{ 0 },
};

static const struct example export_examples[] = {
	{ "sonde export --format pprof -o cpu.pb.gz", "For go tool pprof" },
	{ "sonde export -i why.data --format chrome -o trace.json", "A timeline for Perfetto" },
	{ "sonde export --wall | flamegraph.pl > wall.svg", "Folded stacks, on and off the CPU" },
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.summary = "Write a recording in another tool's format",
	.description = "Writes one measure of a recording as folded stacks, pprof, speedscope, a trace-event "
		       "timeline "
		       "for Perfetto, callgrind's format or perf.data, with the totals of sonde report.",
	.options = export_options,
	.args_size = sizeof(struct export_args),
	.examples = export_examples,
	.run = export,
};
