/* sonde trace, and sonde strace. */
#include "cmd/tracing.h"

// clang-format off
#define SHARED_OPTIONS                                                                                 \
	{ 'E', "env", OPT_TEXTS(struct trace_args, watching.environment), .meta = "VAR[=VALUE]",       \
	  .help = "Set VAR for the command, or remove it" },                                           \
	{ 'e', "expr", OPT_TEXTS(struct trace_args, expressions), .meta = "EXPR",                      \
	  .help = "Which calls: openat,close or %file or /regex or !read. Also signal=SET, status=SET, " \
		  "quiet=SET, read=FDS and write=FDS (dump the data), inject=SET:... and fault=SET" }, \
	{ 'P', "trace-path", OPT_TEXTS(struct trace_args, paths), .meta = "PATH",                      \
	  .help = "Only calls on this path, by name or by descriptor" },                               \
	TRACE_FLAG('z', "successful-only", successful, "Only calls that succeed"),                     \
	TRACE_FLAG('Z', "failed-only", failed, "Only calls that fail"),                                \
	{ 'o', "output", OPT_TEXT(struct trace_args, output), .meta = "FILE",                          \
	  .help = "Write to FILE, or with |COMMAND into a pipe" },                                     \
	TRACE_FLAG('A', "output-append-mode", append, "Add to the end of that file"),                  \
	TRACE_FLAG('c', "summary-only", summary_only,                                                  \
		   "Only count the calls, their errors and their time, which is from entry to exit"),  \
	TRACE_FLAG('C', "summary", summary, "Show the calls, and then that summary"),                  \
	{ 'S', "summary-sort-by", OPT_TEXT(struct trace_args, sort), .meta = "KEY", .preset = "time",  \
	  .help = "time, min-time, max-time, avg-time, calls, errors, name or nothing" },              \
	TRACE_COUNT('t', "absolute-timestamps", clock,                                                 \
		    "Show the time of day; -tt with microseconds; -ttt as seconds since 1970"),        \
	TRACE_FLAG('r', "relative-timestamps", relative, "Show the time since the previous line"),     \
	TRACE_FLAG('T', "syscall-times", durations, "Show how long each call took"),                   \
	{ 's', "string-limit", OPT_TEXT(struct trace_args, string_limit), .meta = "BYTES",             \
	  .help = "Show this much of each string (default: 32)" },                                     \
	TRACE_FLAG('v', "no-abbrev", verbose, "Show structures, arrays and environments whole"),       \
	TRACE_COUNT('x', "strings-in-hex", hex, "Show strings that are not ASCII in hex; -xx all"),    \
	TRACE_COUNT('y', "decode-fds", fd_detail,                                                      \
		    "Show the paths of descriptors; -yy also the addresses of sockets"),               \
	TRACE_FLAG('k', "stack-traces", stacks, "Show the stack of each call"),                        \
	TRACE_COUNT('q', "silence", quiet, "Say nothing of attaching; -qq nor of exits"),              \
	{ 0, "columns", OPT_WHOLE(struct trace_args, column), .meta = "N", .preset = "40",             \
	  .help = "Align results at this column" },                                                    \
	TRACE_ENGINE_OPTIONS
// clang-format on

static const struct option_desc trace_options[] = {
	WATCHING_OPTIONS(struct trace_args),
	TRACE_FLAG('a', "all-cpus", watching.machine, "Trace the whole machine"),
	TRACE_COUNT('f', "follow-forks", follow,
		    "Accepted; children are always followed. -ff writes FILE.TID for each thread"),
	TRACE_FLAG(0, "no-follow", no_inherit, "Leave out new threads and children"),
	{ 'i', "input", OPT_TEXT(struct trace_args, input), .meta = "FILE",
	  .help = "Show a recording made with --save" },
	SHARED_OPTIONS,
	TRACE_FAULT_OPTION,
	TRACE_FILTER_OPTION,
	{ 0, "slower", OPT_DURATION(struct trace_args, slower), .meta = "TIME",
	  .help = "Only calls that take at least this long: 500us, 10ms, 2" },
	TRACE_FLAG(0, "fold", fold,
		   "Count repeated calls, and short cycles of calls, instead of showing each"),
	TRACE_FLAG(0, "by-file", by_file,
		   "Only a summary by file or socket, with sizes and latency; after the calls with -C"),
	TRACE_FLAG(0, "no-paths", no_paths, "Show descriptors as bare numbers, which costs less"),
	TRACE_FLAG(0, "json", json, "Write JSON Lines, with typed arguments"),
	TRACE_FLAG(0, "stdio", stdio, "Use no colour, even on a terminal"),
	{ 0 },
};

static struct error *run_trace(struct invocation *call)
{
	struct trace_args *args = call->args;
	if (args->json && args->follow > 1)
		return error_usage("-ff and --json exclude each other; each line has its thread's id");
	return tracing_run(call, DIALECT_SONDE);
}

static const struct example trace_examples[] = {
	{ "sonde trace -e %file -Z ./job", "Which files does it look for and not find?" },
	{ "sudo sonde trace -p 812 --slower 10ms -k",
	  "The slow calls of a running service, with their stacks" },
	{ "sudo sonde trace -e write,'probe_job:*' ./job",
	  "Your own probes, or tracepoints, among the calls" },
	{ "sudo sonde trace --by-file -p 812 --duration 5", "Time and bytes for each file and socket" },
	{ "sudo sonde trace --fold --save job.data ./job",
	  "Keep it short, and look again with sonde trace -i job.data" },
	{ 0 },
};

const struct command trace_command = {
	.name = "trace",
	.operands = "[--] COMMAND... | -p PID | -a | -i FILE",
	.summary = "Show the system calls that a program makes",
	.description =
		"Shows each system call of a program, its threads and its children, with its arguments and "
		"result. "
		"With privilege it uses eBPF, which never stops the program at a call; otherwise ptrace.",
	.options = trace_options,
	.args_size = sizeof(struct trace_args),
	.examples = trace_examples,
	.run = run_trace,
};

static const struct option_desc strace_options[] = {
	{ 'p', "attach", OPT_PIDS(struct trace_args, watching.pids), .meta = "PID,...",
	  .help = "Trace these running threads; with -f, all threads of their processes" },
	RUNNING_OPTIONS(struct trace_args),
	TRACE_COUNT('f', "follow-forks", follow, "Follow threads and children; -ff writes FILE.TID for each"),
	SHARED_OPTIONS,
	TRACE_FLAG('w', "summary-wall-clock", wall_clock,
		   "Accepted; a summary's time is always from entry to exit, never system CPU time"),
	TRACE_FLAG(0, "seccomp-bpf", seccomp, "Accepted; the ptrace engine always uses seccomp where it can"),
	TRACE_FLAG(0, "output-separately", separately, "Write FILE.TID for each thread"),
	{ 0 },
};

static struct error *run_strace(struct invocation *call)
{
	return tracing_run(call, DIALECT_STRACE);
}

static const struct example strace_examples[] = {
	{ "sonde strace -f -e trace=%file -o log ./job",
	  "Every use of a path, by the command and its children" },
	{ "sudo sonde strace -f -T -yy -p 812", "Look at a running service; Ctrl-C leaves it running" },
	{ "sonde strace -e inject=openat:error=ENOENT:when=3 ./job", "Make its third openat fail" },
	{ 0 },
};

static const struct command strace_command = {
	.name = "strace",
	.operands = "[--] COMMAND... | -p PID",
	.description = "Takes strace's flags and prints strace's text. With privilege it uses eBPF, which "
		       "never stops the "
		       "program at a call; otherwise ptrace. Without -f, only the one thread is traced.",
	.options = strace_options,
	.args_size = sizeof(struct trace_args),
	.examples = strace_examples,
	.alias_only = true,
	.run = run_strace,
};

static const struct alias_flag strace_flags[] = {
	{ 'a', "columns", "columns", NULL }, { 0, "trace", "expr", "trace=" },
	{ 0, "signal", "expr", "signal=" },  { 0, "status", "expr", "status=" },
	{ 0, "quiet", "expr", "quiet=" },    { 0, "read", "expr", "read=" },
	{ 0, "write", "expr", "write=" },    { 0, "inject", "expr", "inject=" },
	{ 0, "fault", "expr", "fault=" },    { 0 },
};

const struct alias strace_alias = { "strace", NULL, &strace_command, strace_flags };
