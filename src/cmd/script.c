#include "view/script.h"

#include <errno.h>

#include "cmd/reading.h"
#include "view/wording.h"

struct script_args {
	struct reading_args reading;
	struct script script;
	text_list fields;
};

static const struct option_desc options[] = {
	READING_OPTIONS(struct script_args),
	{ 'F', "fields", OPT_LIST(struct script_args, fields), .meta = "FIELD,...",
	  .help = "Print these: comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso, srcline, "
		  "trace. "
		  "+FIELD and -FIELD change the usual set" },
	{ 0, "ns", OPT_FLAG(struct script_args, script.nanoseconds),
	  .help = "Print times to the nanosecond" },
	{ 'G', "hide-call-graph", OPT_FLAG(struct script_args, script.hide_stacks),
	  .help = "One line a sample, with no callers" },
	{ 0, "max-stack", OPT_UINT(struct script_args, script.max_depth), .meta = "N",
	  .help = "Print only the innermost N frames" },
	{ 0, "show-switch-events", OPT_FLAG(struct script_args, script.switches),
	  .help = "Also print when threads leave and get a CPU; needs sonde record --off-cpu" },
	{ 0, "show-lost-events", OPT_FLAG(struct script_args, script.lost_as_records),
	  .help = "Print losses as PERF_RECORD_LOST lines, not as comments" },
	TEXT_OPTIONS(struct script_args),
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	struct script_args *args = call->args;
	struct script *script = &args->script;
	SCOPED(reading_drop) struct reading reading = { 0 };
	script->json = args->reading.json;
	if (script->json && args->fields.count)
		return error_usage("--json always has every field, so it takes no --fields");
	args->reading.no_progress = !args->reading.output; /* It would be drawn among the samples. */
	TRY(reading_open(&reading, &args->reading));
	script->hide_stacks |= recording_run(reading.rec)->flags & RUN_FLAT;
	TRY(script_choose_fields(script, &args->fields, recording_run(reading.rec)));
	if (script->switches)
		TRY(profile_needs_switches(&reading.profile));
	script->event = args->reading.event;
	script->hide_inlined = args->reading.no_inline;

	TRY(reading_open_output(&reading, args->reading.output));
	uint64_t printed = 0;
	SCOPED(error_drop)
	struct error *err = script_write(reading.out.file, script, &reading.profile, &printed);
	TRY(reading_close_output(&reading));
	if (err)
		return err->code == EPIPE ? NULL : TAKE(err);
	TRY(reading_choose_sections(&reading));
	notify_gaps(&reading.profile, &reading.sections);
	if (!printed)
		notify_emptiness(&reading.profile, reading.sections.items[0]);
	return NULL;
}

const struct command script_command = {
	.name = "script",
	.summary = "Print every sample of a recording",
	.description =
		"Prints each sample with its stack, in the text of perf script, which other tools parse. "
		"Warnings go to stderr.",
	.options = options,
	.args_size = sizeof(struct script_args),
	.examples =
		(const struct example[]){
			{ "sonde script | stackcollapse-perf.pl", "Feed a tool that reads perf script" },
			{ "sonde script -G -F tid,time,ip,sym --time 1-1.5", "What ran in one half second" },
			{ "sonde script --json | jq -r '.stack[0].function'",
			  "Pick out the innermost functions" },
			{ 0 },
		},
	.run = run,
};

const struct alias perf_script_alias = {
	.tool = "perf",
	.verb = "script",
	.command = &script_command,
	.flags =
		(const struct alias_flag[]){
			READING_PERF_FLAGS,
			{ 'F', "fields", "fields", NULL },
			{ 'G', "hide-call-graph", "hide-call-graph", NULL },
			{ 0 },
		},
};
