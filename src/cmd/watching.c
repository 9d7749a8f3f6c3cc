#include "cmd/watching.h"

#include <string.h>

#include "os/proc.h"
#include "out/output.h"

enum {
	GRACE_MS = 1000
};

struct error *watching_check(const struct watching_args *args, char *const *command)
{
	if (!*command && !args->pids.count && !args->machine)
		return error_usage("name a command to run, or a running process with -p PID");
	if (args->pids.count && args->machine)
		return error_usage("-p and -a exclude each other");
	if (args->user && !*command)
		return error_usage("-u says who runs the command, and there is none");
	if (args->environment.count && !*command)
		return error_usage("-E sets the environment of the command, and there is none");
	return NULL;
}

struct error *watching_prepare(struct watching *watching, const struct watching_args *args, char **command)
{
	struct target_spec spec = {
		.machine = args->machine,
		.command = *command ? command : NULL,
		.user = args->user,
		.pids = args->pids,
		.environment = args->environment,
		.threads = args->threads,
		.hook = args->hook,
	};
	TRY(watching_check(args, command));
	TRY(target_open(&spec, &watching->target));
	VEC_EACH(pid, &watching->target->gone)
		notice("process %d is not running, and is left out", *pid);
	SCOPED(error_drop) struct error *err = proc_check_ours();
	if (err)
		notice("%s, so names may be missing or wrong: %s", err->message, err->hint);
	return NULL;
}

struct error *watching_start(struct watching *watching, const struct watching_args *args,
			     struct session_config config)
{
	if (config.path && strcmp(config.path, "-") == 0)
		return error_usage("a recording goes to a file, not to standard output");
	config.duration = args->duration;
	TRY(session_start(&config, watching->target, &watching->session));
	if (!watching->target->launch && !args->duration && isatty(STDERR_FILENO))
		notice("watching; Ctrl-C stops");
	return NULL;
}

static void end_now(struct watching *watching)
{
	launch_end(watching->target->launch);
	watching->command_ended = true;
}

void watching_end_command(struct watching *watching)
{
	struct target *target = watching->target;
	if (target->launch && !target->by_terminal && !target_await(target, 0))
		end_now(watching);
}

struct error *watching_conclude(struct watching *watching, struct error *err, int *wait_status)
{
	struct target *target = watching->target;
	session_drop(&watching->session);
	if (!target->launch)
		return err;
	/* sonde's own failure is no reason to end the command, and after Ctrl-C it may be shutting down. */
	if (!watching->command_ended && !target_await(target, err ? 0 : GRACE_MS)) {
		if (err)
			error_show(err);
		notice("waiting for %s to end; Ctrl-C ends it", launch_program(target->launch));
		if (!target_await(target, -1))
			end_now(watching);
	}
	int status = launch_wait(target->launch);
	*wait_status = watching->command_ended ? 0 : status;
	return err;
}

void watching_drop(struct watching *watching)
{
	session_drop(&watching->session);
	target_drop(&watching->target);
}
