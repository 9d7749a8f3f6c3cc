/* sonde perf trace. */
#include "cmd/tracing.h"
#include "os/proc.h"
#include "os/user.h"

/* As in perf, these are the user's processes of this moment, and whatever they start. */
static struct error *add_processes_of(const char *name, pid_list *pids)
{
	SCOPED(user_free) struct user user = { 0 };
	SCOPED(vec_drop) pid_list all = { 0 };
	TRY(user_find(name, &user));
	folder_numbers(&all, "/proc");
	VEC_EACH(pid, &all) {
		struct proc_status status;
		if (proc_status(*pid, &status) && status.uid == user.uid &&
		    !error_ignore(proc_check_target(*pid)))
			VEC_PUSH(pids, *pid);
	}
	return pids->count ? NULL : error_new("user %s has no process that sonde may trace", name);
}

static struct error *run_perf_trace(struct invocation *call)
{
	struct trace_args *args = call->args;
	struct watching_args *target = &args->watching;
	if ((target->pids.count > 0) + (args->tids.count > 0) + (args->owner != NULL) + target->machine > 1)
		return error_usage("-p, -t, -u and -a exclude each other");
	VEC_EACH(tid, &args->tids)
		VEC_PUSH(&target->pids, *tid);
	if (args->owner)
		TRY(add_processes_of(args->owner, &target->pids));
	target->machine |= !target->pids.count && !*call->operands && !args->input;
	return tracing_run(call, DIALECT_PERF);
}

static const struct option_desc perf_trace_options[] = {
	{ 'p', "pid", OPT_PIDS(struct trace_args, watching.pids), .meta = "PID,...",
	  .help = "Trace these running processes" },
	{ 't', "tid", OPT_PIDS(struct trace_args, tids), .meta = "TID,...",
	  .help = "Trace only these threads" },
	{ 'u', "uid", OPT_TEXT(struct trace_args, owner), .meta = "USER",
	  .help = "Trace the processes of this user" },
	TRACE_FLAG('a', "all-cpus", watching.machine, "Trace the whole machine, as when there is no target"),
	TRACE_FLAG(0, "no-inherit", no_inherit, "Leave out new threads and children"),
	{ 'e', "event", OPT_TEXTS(struct trace_args, expressions), .meta = "EVENT,...",
	  .help = "Only these calls: read,write or open* or !futex; and tracepoints and probes" },
	TRACE_FILTER_OPTION,
	TRACE_FLAG(0, "failure", failed, "Only calls that fail"),
	{ 0, "duration", OPT_NUMBER(struct trace_args, slower_ms), .meta = "MS",
	  .help = "Only calls that take at least this many milliseconds" },
	TRACE_FAULT_OPTION,
	TRACE_COUNT('T', "time", clock, "Show times since the boot, not since the start"),
	TRACE_FLAG('s', "summary", summary_only, "Only a summary for each thread"),
	TRACE_FLAG('S', "with-summary", summary, "Show the calls, and then that summary"),
	TRACE_FLAG('v', "verbose", tell_engine, "Say which engine is used"),
	{ 'o', "output", OPT_TEXT(struct trace_args, output), .meta = "FILE", .help = "Write to FILE" },
	{ 'i', "input", OPT_TEXT(struct trace_args, input), .meta = "FILE",
	  .help = "Show a recording made with --save" },
	TRACE_ENGINE_OPTIONS,
	{ 0 },
};

static const struct example perf_trace_examples[] = {
	{ "sudo sonde perf trace -s ./job", "Calls, errors and latency for each thread" },
	{ "sudo sonde perf trace --duration 10 -p 812", "The calls of a service that take 10 ms or more" },
	{ "sudo sonde perf trace -F maj ./job", "Also the page faults that wait for the disk" },
	{ 0 },
};

static const struct command perf_trace_command = {
	.name = "perf trace",
	.operands = "[[--] COMMAND...]",
	.description = "Takes perf trace's flags and prints its lines, with strings and structures decoded. "
		       "A command "
		       "beside -p, -t, -u or -a sets the length of the trace.",
	.options = perf_trace_options,
	.args_size = sizeof(struct trace_args),
	.examples = perf_trace_examples,
	.alias_only = true,
	.run = run_perf_trace,
};

static const struct alias_flag perf_trace_flags[] = {
	{ 0, "expr", "event", NULL },
	{ 'f', "force", NULL, NULL },
	{ 0, "comm", NULL, NULL },
	{ 0, "syscalls", NULL, NULL },
	{ 0 },
};

const struct alias perf_trace_alias = { "perf", "trace", &perf_trace_command, perf_trace_flags };
