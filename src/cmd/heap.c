/* sonde heap. */
#include "view/heap.h"

#include <sys/stat.h>

#include "cmd/watching.h"
#include "out/text.h"
#include "source/heap/session.h"

enum {
	TEXT_TOP = 3,
	JSON_TOP = 100,
	INTERVAL_MAX = 1 << 30,
};

struct heap_args {
	struct watching_args watching;
	const char *input, *output, *save;
	uint64_t interval, top, depth;
	bool json, stdio, all;
};

static struct error *write_summary(struct recording *rec, const struct heap_args *args, FILE *standard)
{
	SCOPED(heap_profile_free) struct heap_profile profile = { 0 };
	SCOPED(output_drop) struct output out = { 0 };
	size_t top = args->all ? 0 : args->top ?: args->json ? JSON_TOP : TEXT_TOP;
	TRY(heap_profile_load(&profile, rec));
	TRY(output_open(&out, args->output, standard));
	out.fancy &= !args->stdio;
	if (args->json)
		heap_write_json(out.file, &profile, top);
	else
		heap_write_text(&out, &profile, top, args->depth);
	return output_close(&out);
}

static void tell_recording(const char *path, const char *chosen)
{
	SCOPED(buffer_free) struct buffer flag = { 0 };
	if (chosen) {
		buffer_printf(&flag, " -i ");
		text_shell_word(&flag, chosen);
	}
	notice("wrote %s; look closer with: sonde report%s -e peak-bytes, or sonde flame", path,
	       buffer_text(&flag));
}

static struct error *watch_and_report(struct watching *watching, struct heap_session *session,
				      const struct heap_args *args)
{
	TRY(heap_session_run(session, args->watching.duration));
	watching_end_command(watching);
	SCOPED(recording_drop) struct recording *rec = NULL;
	TRY(recording_open_fd(session->file.fd, session->file.name, &rec));
	const char *path = session->file.name;
	heap_session_drop(session);
	TRY(write_summary(rec, args, watching->target->launch ? stderr : stdout));
	if (!args->json)
		tell_recording(path, args->save);
	return NULL;
}

static const char *recording_path(const struct heap_args *args)
{
	return args->input ?: args->save ?: "sonde.data";
}

static struct error *check_arguments(const struct heap_args *args, char *const *command)
{
	const struct watching_args *watching = &args->watching;
	struct stat status;
	if (args->input && (*command || watching->pids.count || watching->user || watching->duration ||
			    args->save || args->interval))
		return error_usage(
			"-i reads a recording, and takes no command, -p, -u, --duration, --sample or --save");
	if (*command && watching->pids.count)
		return error_usage("name a command or -p, not both; --duration limits the time");
	if (args->interval && watching->pids.count)
		return error_usage(
			"--sample needs a command: with -p the cost is in the probes, sampled or not");
	if (args->interval > INTERVAL_MAX)
		return error_usage("--sample takes at most %d bytes", INTERVAL_MAX);
	if (same_file(args->output, recording_path(args)))
		return error_usage("the summary would overwrite the recording %s; --save names that",
				   args->output);
	if (!args->input && stat(recording_path(args), &status) == 0 && !S_ISREG(status.st_mode))
		return error_usage("%s must be a regular file, since the recording is read back",
				   recording_path(args));
	return args->input ? NULL : watching_check(watching, command);
}

static struct error *heap(struct invocation *call)
{
	struct heap_args *args = call->args;
	TRY(check_arguments(args, call->operands));
	if (args->input) {
		SCOPED(recording_drop) struct recording *rec = NULL;
		TRY(recording_open(args->input, &rec));
		return write_summary(rec, args, stdout);
	}
	SCOPED(fd_drop) int reserved = -1;
	TRY(output_reserve(args->output, &reserved));
	SCOPED(watching_drop) struct watching watching = { 0 };
	SCOPED(heap_session_drop) struct heap_session session = { .file.fd = -1 };
	TRY(*call->operands ? heap_agent_open(args->interval, args->watching.user, &session.engine)
			    : heap_probes_open(&session.engine));
	args->watching.hook = session.engine->hook;
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	session.target = watching.target;
	TRY(heap_session_start(&session, recording_path(args)));
	if (!*call->operands && !args->watching.duration && isatty(STDERR_FILENO))
		notice("watching; Ctrl-C stops");
	struct error *err = watch_and_report(&watching, &session, args);
	heap_session_drop(&session);
	return watching_conclude(&watching, err, &call->wait_status);
}

static const struct option_desc heap_options[] = {
	WATCHING_OPTIONS(struct heap_args),
	{ 0, "sample", OPT_UINT(struct heap_args, interval), .meta = "BYTES", .implied = "524288",
	  .help = "Estimate, from one allocation in about BYTES (524288), at almost no cost" },
	{ 'n', "top", OPT_UINT(struct heap_args, top), .meta = "N",
	  .help = "Show N stacks for each measure (default: 3, and 100 in JSON)" },
	{ 0, "all", OPT_FLAG(struct heap_args, all), .help = "Show every stack" },
	{ 0, "depth", OPT_WHOLE(struct heap_args, depth), .meta = "N", .preset = "8",
	  .help = "Show N frames, and add up the stacks that share them; 0 shows whole stacks" },
	{ 0, "save", OPT_TEXT(struct heap_args, save), .meta = "FILE",
	  .help = "Write the recording to FILE, and not to sonde.data" },
	{ 'i', "input", OPT_TEXT(struct heap_args, input), .meta = "FILE",
	  .help = "Summarise an earlier recording" },
	{ 'o', "output", OPT_TEXT(struct heap_args, output), .meta = "FILE",
	  .help = "Write the summary to FILE" },
	{ 0, "json", OPT_FLAG(struct heap_args, json), .help = "Write JSON, with whole stacks" },
	{ 0, "stdio", OPT_FLAG(struct heap_args, stdio), .help = "Use no colour, even on a terminal" },
	{ 0 },
};

static const struct example heap_examples[] = {
	{ "sonde heap ./prog", "Count every allocation, and show who made the most" },
	{ "sonde flame -e peak-bytes -o peak.svg", "Then draw who held the memory at the peak" },
	{ "sonde heap --sample ./server", "Estimate the same, cheaply enough for production" },
	{ "sudo sonde heap -p 812 --duration 60", "See what a running service allocates and keeps" },
	{ 0 },
};

const struct command heap_command = {
	.name = "heap",
	.operands = "[--] COMMAND... | -p PID | -i FILE",
	.summary = "Show who allocates, who holds the peak, and what is never freed",
	.description =
		"Follows malloc and its kin, new, delete and mmap, each with its whole stack. A command "
		"needs no privilege, no frame pointers and no debug build. The recording opens in "
		"report, flame and diff, with one counter for each measure.",
	.options = heap_options,
	.args_size = sizeof(struct heap_args),
	.examples = heap_examples,
	.run = heap,
};
