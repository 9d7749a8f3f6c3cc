/* sonde stack. */
#include "view/stack.h"

#include <errno.h>

#include "cmd/command.h"
#include "os/proc.h"
#include "source/snapshot/core_file.h"

struct stack_args {
	pid_list pids;
	const char *output;
	bool json, stdio, addresses, interrupt, no_children, interpreter;
};

static struct error *add_processes(struct snapshot *snapshot, struct stack_args *args)
{
	size_t named = args->pids.count, failed = 0;
	if (!args->no_children)
		proc_add_descendants(&args->pids);
	for (size_t i = 0; i < args->pids.count; i++) {
		pid_t pid = args->pids.items[i];
		SCOPED(error_drop) struct error *err = snapshot_add_process(snapshot, pid, args->interrupt);
		if (!err)
			continue;
		failed++;
		if (i < named && (err->code != ESRCH || failed == named))
			return TAKE(err);
		snapshot_warn(snapshot, "a %s was left out: %s", i < named ? "process" : "child",
			      err->message);
	}
	return NULL;
}

static struct error *add_core(struct snapshot *snapshot, const char *first, const char *second)
{
	if (!second && !first[strspn(first, "0123456789")] && access(first, F_OK) != 0)
		return error_hint(error_usage("there is no core file named %s", first),
				  "for a running process, use -p %s", first);
	if (!second)
		return snapshot_add_core(snapshot, first, NULL);
	bool swapped = is_core_file(first);
	const char *program = swapped ? second : first;
	if (access(program, R_OK) != 0)
		return error_errno(errno, "cannot read %s", program);
	return snapshot_add_core(snapshot, swapped ? first : second, program);
}

static struct error *check_arguments(const struct stack_args *args, char *const *files)
{
	if (!args->pids.count == !files[0])
		return error_usage("name either a process with -p, or a core file");
	if (files[0] && files[1] && files[2])
		return error_usage("name one core file, after its program");
	for (char *const *file = files; *file; file++)
		if (same_file(args->output, *file))
			return error_usage("the report would overwrite %s", *file);
	return NULL;
}

static struct error *stack(struct invocation *call)
{
	struct stack_args *args = call->args;
	char *const *files = call->operands;
	TRY(check_arguments(args, files));
	SCOPED(snapshot_drop) struct snapshot *snapshot = snapshot_new(args->interpreter);
	TRY(files[0] ? add_core(snapshot, files[0], files[1]) : add_processes(snapshot, args));
	snapshot_finish(snapshot);

	SCOPED(output_drop) struct output out = { 0 };
	TRY(output_open(&out, args->output, stdout));
	out.fancy &= !args->stdio;
	if (args->json)
		stack_write_json(out.file, snapshot);
	else
		stack_write_text(&out, snapshot, args->addresses);
	TRY(output_close(&out));
	VEC_EACH(warning, &snapshot->warnings)
		notice("%s", *warning);
	return NULL;
}

static const struct option_desc stack_options[] = {
	{ 'p', "pid", OPT_PIDS(struct stack_args, pids), .meta = "PID,...",
	  .help = "Show these running processes, with their threads and children" },
	{ 0, "no-children", OPT_FLAG(struct stack_args, no_children), .help = "Leave their children out" },
	{ 0, "interrupt", OPT_FLAG(struct stack_args, interrupt),
	  .help = "If a stack needs it, pause its thread even in a call that may then return early" },
	{ 0, "interpreter", OPT_FLAG(struct stack_args, interpreter),
	  .help = "Keep the Python interpreter's own C functions" },
	{ 0, "addresses", OPT_FLAG(struct stack_args, addresses),
	  .help = "Show each frame's offset in its file" },
	{ 'o', "output", OPT_TEXT(struct stack_args, output), .meta = "FILE",
	  .help = "Write the stacks to FILE" },
	{ 0, "json", OPT_FLAG(struct stack_args, json), .help = "Write JSON" },
	{ 0, "stdio", OPT_FLAG(struct stack_args, stdio), .help = "Use no colour, even on a terminal" },
	{ 0 },
};

static const struct example stack_examples[] = {
	{ "sonde stack -p 812", "Where each thread is now, and what it waits for" },
	{ "sonde stack ./prog core", "Where it crashed, and why" },
	{ "sonde stack core", "The same, if the program is still where it ran" },
	{ 0 },
};

const struct command stack_command = {
	.name = "stack",
	.operands = "-p PID | [PROGRAM] CORE",
	.summary = "Show where every thread is now, or was at a crash",
	.description = "Prints each thread's stack with source lines, equal stacks once. A blocked thread is "
		       "read from outside; one that is running is paused while its stack is copied.",
	.options = stack_options,
	.args_size = sizeof(struct stack_args),
	.examples = stack_examples,
	.run = stack,
};
