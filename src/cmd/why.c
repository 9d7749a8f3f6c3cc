/* sonde why. */
#include "view/why.h"

#include <string.h>
#include <sys/stat.h>

#include "cmd/html.h"
#include "cmd/watching.h"

enum {
	SAMPLE_HZ = 999
};

struct why_args {
	struct watching_args watching;
	const char *html;
	const char *input, *output, *save;
	bool json, stdio, no_source;
};

static struct error *write_page(struct recording *rec, const struct diagnosis *diagnosis,
				const struct why_args *args)
{
	const struct profile_filter everything = { 0 };
	SCOPED(profile_free) struct profile profile = profile_of(rec, &everything);
	TRY(profile_load(&profile));
	return html_write(args->html, &(struct html_page){ &profile, diagnosis, .measure = MEASURE_WALL,
							   .hide_source = args->no_source });
}

static struct error *write_report(FILE *standard, struct recording *rec, const struct diagnosis *diagnosis,
				  const struct why_args *args)
{
	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, args->output, standard));
	out.fancy &= !args->stdio;
	if (args->json)
		why_write_json(out.file, diagnosis);
	else
		why_write_text(&out, diagnosis);
	TRY(output_close(&out));
	return args->html ? write_page(rec, diagnosis, args) : NULL;
}

static struct error *read_saved(const struct why_args *args)
{
	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(diagnosis_drop) struct diagnosis *diagnosis = NULL;
	TRY(recording_open(args->input, &rec));
	TRY(diagnose(rec, args->input, &diagnosis));
	return write_report(stdout, rec, diagnosis, args);
}

/* A hang is diagnosed while it hangs: nobody should have to guess when to press Ctrl-C. */
static struct error *look_at_standstill(struct watching *watching, const struct why_args *args, bool *told,
					bool *deadlocked)
{
	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(diagnosis_drop) struct diagnosis *diagnosis = NULL;
	if (args->watching.duration || error_ignore(session_read(watching->session, &rec)))
		return NULL;
	TRY(diagnose(rec, args->save, &diagnosis));
	*deadlocked = diagnosis->path.deadlock.count && !diagnosis->path.deadlock_aside;
	if (*deadlocked && !watching->target->launch)
		return NULL;
	if (diagnosis->findings.count && (*deadlocked || !*told)) {
		const struct finding *finding = &diagnosis->findings.items[0];
		notice("so far: %s", finding->summary);
		VEC_EACH(detail, &finding->details)
			notice("        %s", *detail);
		notice("still watching; Ctrl-C stops and gives the report");
	}
	*told = true;
	return NULL;
}

static struct error *watch_and_report(struct watching *watching, const struct why_args *args)
{
	bool over = false, told = false, deadlocked = false;
	while (!over) {
		TRY(session_run(watching->session, &over));
		if (!over && !deadlocked)
			TRY(look_at_standstill(watching, args, &told, &deadlocked));
		/* A started command is the user's to end. */
		over |= deadlocked && !watching->target->launch;
	}
	TRY(session_finish(watching->session, deadlocked));
	watching_end_command(watching);

	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(diagnosis_drop) struct diagnosis *diagnosis = NULL;
	TRY(session_read(watching->session, &rec));
	TRY(diagnose(rec, args->save, &diagnosis));
	return write_report(watching->target->launch ? stderr : stdout, rec, diagnosis, args);
}

static struct error *check_arguments(const struct why_args *args, char *const *command)
{
	struct stat status;
	if (args->input && (*command || args->watching.pids.count || args->watching.user ||
			    args->watching.duration || args->save))
		return error_usage(
			"-i reads a recording, and takes no command, -p, -u, --duration or --save");
	if (*command && args->watching.pids.count)
		return error_usage("name a command or -p, not both; --duration limits the time");
	if (same_file(args->output, args->input ? args->input : args->save))
		return error_usage("the report would overwrite the recording %s", args->output);
	if (args->save && stat(args->save, &status) == 0 && !S_ISREG(status.st_mode))
		return error_usage("--save needs a regular file, since the recording is read back");
	return html_check(args->html, args->input ? args->input : args->save, args->output);
}

static struct error *why(struct invocation *call)
{
	const struct why_args *args = call->args;
	TRY(check_arguments(args, call->operands));
	if (args->input)
		return read_saved(args);

	/* The critical path is measured in time, so the samples are too. */
	const char *counters[] = { "cpu-clock" };
	struct session_config config = {
		.path = args->save,
		.counters = { counters, 1, 1 },
		.hz = SAMPLE_HZ,
		.switches = true,
		.calls = true,
	};
	SCOPED(watching_drop) struct watching watching = { 0 };
	SCOPED(fd_drop) int reserved = -1;
	SCOPED(fd_drop) int reserved_page = -1;
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	TRY(output_reserve(args->output, &reserved));
	TRY(output_reserve(args->html, &reserved_page));
	TRY(watching_start(&watching, &args->watching, config));
	return watching_conclude(&watching, watch_and_report(&watching, args), &call->wait_status);
}

static const struct option_desc why_options[] = {
	WATCHING_OPTIONS(struct why_args),
	{ 'o', "output", OPT_TEXT(struct why_args, output), .meta = "FILE",
	  .help = "Write the report to FILE" },
	{ 0, "json", OPT_FLAG(struct why_args, json), .help = "Write the report as JSON" },
	HTML_OPTION(struct why_args),
	{ 0, "no-source", OPT_FLAG(struct why_args, no_source),
	  .help = "Leave source text out of that page" },
	{ 0, "save", OPT_TEXT(struct why_args, save), .meta = "FILE",
	  .help = "Keep the recording, for sonde why -i, report and flame" },
	{ 'i', "input", OPT_TEXT(struct why_args, input), .meta = "FILE",
	  .help = "Diagnose a recording made with --save" },
	{ 0, "stdio", OPT_FLAG(struct why_args, stdio), .help = "Use no colour, even on a terminal" },
	{ 0 },
};

static const struct example why_examples[] = {
	{ "sonde why ./job", "Run a command, and say where its time went" },
	{ "sudo sonde why ./job", "The same with exact counts, wake-ups and kernel stacks" },
	{ "sudo sonde why -p 812 --duration 5",
	  "Watch a running process for five seconds; it goes on unharmed" },
	{ "sudo sonde why -u $USER --save job.data make -j8", "Run as yourself, and keep the recording" },
	{ "sudo sonde why --html why.html ./job",
	  "Also write a page to explore, or to attach to a bug report" },
	{ "sudo sonde why --json -o why.json -- ./job", "For scripts" },
	{ 0 },
};

const struct command why_command = {
	.name = "why",
	.operands = "[--] COMMAND... | -p PID | -i FILE",
	.summary = "Name the cause, and the line, of a slow or stuck program",
	.description =
		"Accounts for all of a program's wall time along its critical path, through threads and "
		"child processes, and names the causes with their evidence, largest first. "
		"Without root it watches your own processes, infers what it cannot measure, and says so.",
	.options = why_options,
	.args_size = sizeof(struct why_args),
	.examples = why_examples,
	.run = why,
};
