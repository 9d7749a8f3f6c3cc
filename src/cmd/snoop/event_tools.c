/* The tools that print a line for each event. */
#include <fcntl.h>

#include "cmd/snoop/scripts.h"
#include "cmd/snoop/tool.h"
#include "lang/check/catalog.h"
#include "out/text.h"

#define SHOWS(extra) SNOOP_FLAG(style.shows[extra])
#define UID_OPTIONS                                                                                     \
	{ 'U', "print-uid", SHOWS(EXTRA_UID), .help = "Show the user's id" },                           \
	{                                                                                               \
		'u', "uid", SNOOP_TEXT(user), .meta = "USER", .help = "Only this user's, by name or id" \
	}

static const char timestamp_help[] = "Show the seconds since the start";

static const struct column execsnoop_columns[] = {
	{ NULL, "TIME", -8, EXEC_TIME, COLUMN_CLOCK, EXTRA_CLOCK },
	{ "time_ns", "TIME(s)", -7, EXEC_TIME, COLUMN_MILLISECONDS, EXTRA_SECONDS },
	{ "uid", "UID", -5, EXEC_UID, COLUMN_PLAIN, EXTRA_UID },
	{ "comm", "PCOMM", -16, EXEC_COMM, COLUMN_NAME, EXTRA_NONE },
	{ "pid", "PID", -7, EXEC_PID, COLUMN_PLAIN, EXTRA_NONE },
	{ "ppid", "PPID", -7, EXEC_PARENT, COLUMN_PLAIN, EXTRA_NONE },
	{ "result", "RET", 3, EXEC_RESULT, COLUMN_PLAIN, EXTRA_NONE },
	{ "path", "ARGS", 0, EXEC_PATH, COLUMN_COMMAND, EXTRA_NONE },
	{ 0 },
};

static struct error *plan_execsnoop(struct snoop_plan *plan)
{
	snoop_switch(plan, "FAILED", plan->args->failed);
	snoop_view_execs(&plan->view, execsnoop_columns);
	TRY(pattern_compile(&plan->view.name, plan->args->name));
	return pattern_compile(&plan->view.line, plan->args->line);
}

static const struct option_desc execsnoop_options[] = {
	{ 'T', "time", SHOWS(EXTRA_CLOCK), .help = "Show the time of day" },
	{ 't', "timestamp", SHOWS(EXTRA_SECONDS), .help = timestamp_help },
	UID_OPTIONS,
	{ 'x', "fails", SNOOP_FLAG(failed), .help = "Show failed attempts too" },
	{ 'q', "quote", SNOOP_FLAG(style.quote), .help = "Put each argument in quotes" },
	{ 'n', "name", SNOOP_TEXT(name), .meta = "REGEX", .help = "Only programs whose name matches" },
	{ 'l', "line", SNOOP_TEXT(line), .meta = "REGEX", .help = "Only programs whose arguments match" },
	{ 'P', "ppid", SNOOP_UINT(parent), .meta = "PID", .help = "Only the children of this process" },
	{ 0, "max-args", SNOOP_UINT(style.words_max), .meta = "N", .help = "Show at most N arguments" },
	SNOOP_OPTIONS(0, 0),
};

static const struct example execsnoop_examples[] = {
	{ "sudo sonde execsnoop -T", "What is being started on this machine, and when?" },
	{ "sudo sonde execsnoop -x make", "What does a build run, or try to?" },
	{ 0 },
};

SNOOP_TOOL(execsnoop, NUMBERS_NONE, "", "Show each program that is started",
	   "Prints a line for each exec on the machine, or under -p or a command, with its parent and its "
	   "arguments. Needs root.",
	   CALLS_X86_BT, EXECSNOOP_BT);

static const struct column opensnoop_columns[] = {
	{ "time_ns", "TIME(s)", -13, 0, COLUMN_NANOSECONDS, EXTRA_SECONDS },
	{ "uid", "UID", -5, 1, COLUMN_PLAIN, EXTRA_UID },
	{ "pid", "PID", -6, 2, COLUMN_PLAIN, EXTRA_PID },
	{ "tid", "TID", -6, 3, COLUMN_PLAIN, EXTRA_TID },
	{ "comm", "COMM", -16, 4, COLUMN_NAME, EXTRA_NONE },
	{ "fd", "FD", 4, 5, COLUMN_PLAIN, EXTRA_NONE },
	{ "errno", "ERR", 3, 6, COLUMN_PLAIN, EXTRA_NONE },
	{ "flags", "FLAGS", -8, 7, COLUMN_OCTAL, EXTRA_FLAGS },
	{ "path", "PATH", 0, 8, COLUMN_PLAIN, EXTRA_NONE },
	{ 0 },
};

static struct error *plan_opensnoop(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	SCOPED(buffer_free) struct buffer test = { 0 };
	VEC_EACH(flag, &args->flags) {
		uint64_t value;
		if (!text_starts(*flag, "O_") || !header_constant(*flag, &value))
			return error_usage("'%s' is no flag of open, such as O_WRONLY", *flag);
		buffer_printf(&test, "%s($flags & %s) == %s", test.size ? " || " : "",
			      value < O_ACCMODE ? "O_ACCMODE" : *flag, *flag);
	}
	if (test.size)
		snoop_define(plan, "FLAGS_WANTED", "(%s)", buffer_text(&test));
	snoop_switch(plan, "FAILED", args->failed);
	snoop_view_events(&plan->view, "open", opensnoop_columns);
	plan->view.style.shows[args->thread ? EXTRA_TID : EXTRA_PID] = true;
	plan->view.name_part = args->name;
	return NULL;
}

static const struct option_desc opensnoop_options[] = {
	{ 'T', "timestamp", SHOWS(EXTRA_SECONDS), .help = timestamp_help },
	UID_OPTIONS,
	{ 'x', "failed", SNOOP_FLAG(failed), .help = "Only the opens that fail" },
	{ 't', "tid", SNOOP_UINT(thread), .meta = "TID", .help = "Only this thread" },
	{ 'n', "name", SNOOP_TEXT(name), .meta = "TEXT", .help = "Only processes whose name holds TEXT" },
	{ 'e', "extended_fields", SHOWS(EXTRA_FLAGS), .help = "Show the flags, in octal" },
	{ 'f', "flag_filter", OPT_LIST(struct snoop_args, flags), .meta = "FLAG",
	  .help = "Only opens with this flag, such as O_WRONLY; if repeated, with any of them" },
	SNOOP_OPTIONS('d', 0),
};

static const struct example opensnoop_examples[] = {
	{ "sudo sonde opensnoop -x ./server", "Which files does a program look for in vain?" },
	{ "sudo sonde opensnoop -f O_WRONLY -f O_RDWR", "Who opens files for writing?" },
	{ 0 },
};

SNOOP_TOOL(opensnoop, NUMBERS_NONE, "", "Show each file that is opened",
	   "Prints a line for each open, openat, openat2 and creat on the machine, or under -p or a command, "
	   "with its result. Needs root.",
	   CALLS_X86_BT, OPENSNOOP_BT);

static const struct column tcpconnect_columns[] = {
	{ "time_ns", "TIME(s)", -8, 0, COLUMN_MILLISECONDS, EXTRA_SECONDS },
	{ "uid", "UID", -5, 1, COLUMN_PLAIN, EXTRA_UID },
	{ "pid", "PID", -7, 2, COLUMN_PLAIN, EXTRA_NONE },
	{ "comm", "COMM", -12, 3, COLUMN_NAME, EXTRA_NONE },
	{ "ip", "IP", -2, 4, COLUMN_PLAIN, EXTRA_NONE },
	{ "saddr", "SADDR", -16, 5, COLUMN_PLAIN, EXTRA_NONE },
	{ "lport", "LPORT", -6, 8, COLUMN_PLAIN, EXTRA_PORT },
	{ "daddr", "DADDR", -16, 6, COLUMN_PLAIN, EXTRA_NONE },
	{ "dport", "DPORT", 0, 7, COLUMN_PLAIN, EXTRA_NONE },
	{ 0 },
};

static const struct column connect_count_columns[] = {
	{ "saddr", "LADDR", -25, 0, COLUMN_PLAIN, EXTRA_NONE },
	{ "daddr", "RADDR", -25, 1, COLUMN_PLAIN, EXTRA_NONE },
	{ "dport", "RPORT", -20, 2, COLUMN_PLAIN, EXTRA_NONE },
	{ "count", "CONNECTS", 0, 3, COLUMN_PLAIN, EXTRA_NONE },
	{ 0 },
};

static struct error *plan_tcpconnect(struct snoop_plan *plan)
{
	const struct snoop_args *args = plan->args;
	SCOPED(buffer_free) struct buffer ports = { 0 };
	TRY(snoop_one_of("-4 and -6", args->only_ipv4 + args->only_ipv6));
	VEC_EACH(text, &args->ports) {
		uint64_t port;
		TRY(snoop_number("--port", *text, UINT16_MAX, &port));
		buffer_printf(&ports, "%s$port == %u", ports.size ? " || " : "", (unsigned)port);
	}
	snoop_define(plan, "PEER_WANTED", "(%s(%s))",
		     args->only_ipv4   ? "$version == 4 && "
		     : args->only_ipv6 ? "$version == 6 && "
				       : "",
		     ports.size ? buffer_text(&ports) : "1");
	snoop_switch(plan, "COUNT", args->count);
	if (args->count)
		snoop_view_table(&plan->view, connect_count_columns);
	else
		snoop_view_events(&plan->view, "connect", tcpconnect_columns);
	plan->view.style.largest_first = true;
	plan->view.banner = "Tracing connect ... Hit Ctrl-C to end";
	return NULL;
}

static const struct option_desc tcpconnect_options[] = {
	{ 't', "timestamp", SHOWS(EXTRA_SECONDS), .help = timestamp_help },
	UID_OPTIONS,
	{ 'L', "lport", SHOWS(EXTRA_PORT), .help = "Show the local port" },
	{ 'P', "port", OPT_LIST(struct snoop_args, ports), .meta = "PORT,...",
	  .help = "Only connections to these ports" },
	{ '4', "ipv4", SNOOP_FLAG(only_ipv4), .help = "Only IPv4" },
	{ '6', "ipv6", SNOOP_FLAG(only_ipv6), .help = "Only IPv6" },
	{ 'c', "count", SNOOP_FLAG(count),
	  .help = "Count the attempts by their ends, in place of a line each" },
	SNOOP_OPTIONS(0, 0),
};

static const struct example tcpconnect_examples[] = {
	{ "sudo sonde tcpconnect -P 5432,6379", "Who connects to the databases?" },
	{ "sudo sonde tcpconnect -c -p 812", "Where does this process connect, and how often?" },
	{ 0 },
};

SNOOP_TOOL(tcpconnect, NUMBERS_NONE, "", "Show each outgoing TCP connection",
	   "Prints a line for each attempt to connect over IPv4 or IPv6, whether it succeeds or not, on the "
	   "machine or under -p or a command. Needs root.",
	   TCPCONNECT_BT);
