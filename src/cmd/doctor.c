#include "cmd/command.h"
#include "view/checkup.h"

struct doctor_args {
	const char *output;
	bool json, stdio;
};

static const struct option_desc doctor_options[] = {
	{ 'o', "output", OPT_TEXT(struct doctor_args, output), .meta = "FILE",
	  .help = "Write the report to FILE" },
	{ 0, "json", OPT_FLAG(struct doctor_args, json), .help = "Write JSON" },
	{ 0, "stdio", OPT_FLAG(struct doctor_args, stdio), .help = "Use no colour" },
	{ 0 },
};

static const struct example doctor_examples[] = {
	{ "sonde doctor", "See what works for you" },
	{ "sudo sonde doctor", "See what root would add" },
	{ 0 },
};

static struct error *doctor_run(struct invocation *call)
{
	const struct doctor_args *args = call->args;
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, args->output, stdout));
	out.fancy &= !args->stdio;
	SCOPED(checkup_free) struct checkup checkup = checkup_run();
	(args->json ? checkup_write_json : checkup_write_text)(&checkup, &out);
	return output_close(&out);
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Show what works on this machine, and how to get the rest",
	.description =
		"Tries each thing that sonde relies on, on itself or its own child, and gives the reason and "
		"the remedy for each that fails. It ends with what that means for each command.",
	.options = doctor_options,
	.args_size = sizeof(struct doctor_args),
	.examples = doctor_examples,
	.run = doctor_run,
};
