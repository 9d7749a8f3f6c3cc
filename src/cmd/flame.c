#include "view/flame.h"
#include "cmd/reading.h"
#include "view/wording.h"

struct flame_args {
	struct reading_args reading;
	struct flame flame;
};

static const struct option_desc options[] = {
	READING_OPTIONS(struct flame_args),
	MEASURE_OPTIONS(struct flame_args),
	{ 0, "inverted", OPT_FLAG(struct flame_args, flame.inverted),
	  .help = "Start from the innermost functions, with their callers below them" },
	{ 0, "title", OPT_TEXT(struct flame_args, flame.title), .meta = "TEXT",
	  .help = "The heading, in place of the recorded command" },
	{ 'o', "output", OPT_TEXT(struct flame_args, reading.output), .meta = "FILE",
	  .help = "Write to FILE. The default is stdout, or sonde.svg if stdout is a terminal" },
	{ 0 },
};

static struct error *run(struct invocation *call)
{
	struct flame_args *args = call->args;
	SCOPED(reading_drop) struct reading reading = { 0 };
	args->reading.sums_suffice = true;
	TRY(reading_open(&reading, &args->reading));
	TRY(profile_load(&reading.profile));
	struct section section;
	TRY(reading_choose_section(&reading, &section));

	bool unnamed = !args->reading.output && isatty(STDOUT_FILENO);
	TRY(reading_open_output(&reading, unnamed ? "sonde.svg" : args->reading.output));
	args->flame.hide_inlined = args->reading.no_inline;
	bool drawn = flame_write(reading.out.file, &args->flame, &reading.profile, section);
	TRY(reading_close_output(&reading));
	notify_gaps(&reading.profile, &reading.sections);
	if (!drawn)
		notify_emptiness(&reading.profile, section);
	if (unnamed)
		notice("wrote %s; open it in a browser", reading.out.name);
	return NULL;
}

const struct command flame_command = {
	.name = "flame",
	.summary = "Draw a recording as a flame graph",
	.description =
		"Writes one SVG file with zoom and search. Each box is a function, as wide as its share of "
		"the time, standing on its caller. --dsos and --symbols keep the stacks that pass through "
		"that code.",
	.options = options,
	.args_size = sizeof(struct flame_args),
	.examples =
		(const struct example[]){
			{ "sonde flame", "Draw sonde.data as sonde.svg" },
			{ "sonde flame --wall -o wall.svg", "Time on and off the CPU together" },
			{ "sonde flame --inverted -S malloc > malloc.svg",
			  "The stacks that hold malloc, innermost first" },
			{ 0 },
		},
	.run = run,
};
