/* sonde calls, and sonde ltrace. */
#include "cmd/calling.h"

#define FLAG(letter, name, member, text)                                          \
	{                                                                         \
		letter, name, OPT_FLAG(struct calls_args, member), .help = (text) \
	}

// clang-format off
#define SHARED_OPTIONS                                                                                 \
	WATCHING_OPTIONS(struct calls_args),                                                           \
	{ 'e', "calls", OPT_TEXTS(struct calls_args, selection.imports), .meta = "FILTER",             \
	  .help = "Which calls: malloc+free, 'str*-strlen', '/^pthread_/', or by their caller "        \
		  "'*@libfoo.so*' and @MAIN (default: those of the program and its plugins)" },        \
	{ 'l', "library", OPT_TEXTS(struct calls_args, selection.libraries), .meta = "PATTERN",        \
	  .help = "Calls into these libraries, whoever makes them" },                                  \
	{ 'x', "functions", OPT_TEXTS(struct calls_args, selection.entries), .meta = "FILTER",         \
	  .help = "Also these functions, from the symbol table: 'parse_*', 'inflate*@libz*'" },        \
	FLAG('L', "no-library-calls", selection.no_default, "Only what -x, -e and -l name"),           \
	FLAG('S', "system-calls", system_calls, "Also show system calls and signals"),                 \
	FLAG('c', "summary-only", summary_only, "Only count the calls and their time"),                \
	{ 't', "absolute-timestamps", OPT_COUNT(struct calls_args, clock),                             \
	  .help = "Show the time of day; -tt with microseconds; -ttt as seconds since 1970" },         \
	FLAG('r', "relative-timestamps", relative, "Show the time since the previous line"),           \
	FLAG('T', "call-times", durations, "Show how long each call took"),                            \
	{ 's', "string-limit", OPT_TEXT(struct calls_args, string_limit), .meta = "BYTES",             \
	  .help = "Show this much of each string (default: 32)" },                                     \
	{ 'o', "output", OPT_TEXT(struct calls_args, output), .meta = "FILE",                          \
	  .help = "Write to FILE, or with |COMMAND into a pipe" },                                     \
	FLAG(0, "json", json, "Write JSON Lines, with typed arguments"),                               \
	{ 0, "save", OPT_TEXT(struct calls_args, save), .meta = "FILE",                                \
	  .help = "Also keep a recording, for sonde calls -i" },                                       \
	{ 0, "engine", OPT_CHOICE(struct calls_args, engine), .meta = "auto|agent|uprobes",            \
	  .help = "How to trace. By default from inside a started command, and with uprobes for -p" }

#define LAYOUT_OPTIONS(indent_preset, column_letter)                                                   \
	{ 'n', "indent", OPT_WHOLE(struct calls_args, indent), .meta = "N",                            \
	  .preset = (indent_preset), .help = "Indent each nested call by N columns" },                 \
	{ column_letter, "align", OPT_WHOLE(struct calls_args, column), .meta = "COLUMN",              \
	  .preset = "50", .help = "Align results at this column" }
// clang-format on

static const struct option_desc calls_options[] = {
	SHARED_OPTIONS,
	LAYOUT_OPTIONS("2", 0),
	{ 'i', "input", OPT_TEXT(struct calls_args, input), .meta = "FILE",
	  .help = "Show a recording made with --save" },
	FLAG('f', "follow-forks", follow, "Accepted; children are always followed"),
	FLAG(0, "no-follow", no_follow, "Leave out children"),
	FLAG(0, "summary", summary, "Show the calls, and then the summary of -c"),
	FLAG('C', "demangle", demangle, "Accepted; names are always demangled"),
	FLAG(0, "stdio", stdio, "Use no colour, even on a terminal"),
	{ 0 },
};

static struct error *run_calls(struct invocation *call)
{
	struct calls_args *args = call->args;
	args->follow = !args->no_follow;
	args->demangle = true;
	return calling_run(call);
}

static const struct example calls_examples[] = {
	{ "sonde calls -c ./job", "Which library functions does it call, how often, and for how long?" },
	{ "sonde calls -e 'getenv+fopen*' ./job", "Which settings and files does it look for?" },
	{ "sonde calls -T -x 'parse_*' -l 'libz*' ./job",
	  "Some of its own functions, and all calls into zlib" },
	{ "sudo sonde calls -p 812 -e 'SSL_*' --duration 5", "Look at a running service" },
	{ "sonde calls --save job.data -o /dev/null ./job",
	  "Keep it, and look later with sonde calls -i job.data" },
	{ 0 },
};

const struct command calls_command = {
	.name = "calls",
	.operands = "[--] COMMAND... | -p PID | -i FILE",
	.summary = "Show the library calls that a program makes",
	.description =
		"Shows each call that a program, its threads and its children make into shared libraries, "
		"with "
		"its arguments and result. A started command is traced from inside, with no privilege and "
		"no stop at a call; a running one with uprobes, which need root.",
	.options = calls_options,
	.args_size = sizeof(struct calls_args),
	.examples = calls_examples,
	.run = run_calls,
};

static const struct option_desc ltrace_options[] = {
	SHARED_OPTIONS,
	LAYOUT_OPTIONS("0", 'a'),
	FLAG('f', "follow-forks", follow, "Follow children, and show ids"),
	FLAG('C', "demangle", demangle, "Demangle C++ and Rust names"),
	FLAG('b', "no-signals", no_signals, "Show no signals"),
	{ 0, "input", OPT_TEXT(struct calls_args, input), .meta = "FILE",
	  .help = "Show a recording made with --save" },
	{ 0 },
};

static struct error *run_ltrace(struct invocation *call)
{
	((struct calls_args *)call->args)->selection.like_ltrace = true;
	return calling_run(call);
}

static const struct example ltrace_examples[] = {
	{ "sonde ltrace -f -e malloc+free -o log ./job",
	  "Every malloc and free, by the command and its children" },
	{ "sonde ltrace -c ./job", "Count its library calls" },
	{ 0 },
};

static const struct command ltrace_command = {
	.name = "ltrace",
	.operands = "[--] COMMAND... | -p PID",
	.description =
		"Takes ltrace's flags and prints ltrace's lines. A started command is traced from inside, "
		"and is never stopped at a call. Threads are always followed, and children with -f.",
	.options = ltrace_options,
	.args_size = sizeof(struct calls_args),
	.examples = ltrace_examples,
	.alias_only = true,
	.run = run_ltrace,
};

const struct alias ltrace_alias = { "ltrace", NULL, &ltrace_command, (const struct alias_flag[]){ { 0 } } };
