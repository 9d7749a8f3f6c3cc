/* Every command and alias, in the order of the help. */
#include "cmd/command.h"
#include "cmd/snoop/tool.h"

extern const struct command why_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command script_command;
extern const struct command flame_command;
extern const struct command annotate_command;
extern const struct command top_command;
extern const struct command trace_command;
extern const struct command calls_command;
extern const struct command heap_command;
extern const struct command stack_command;
extern const struct command stat_command;
extern const struct command list_command;
extern const struct command sched_command;
extern const struct command diff_command;
extern const struct command callgraph_command;
extern const struct command memcheck_command;
extern const struct command bpf_command;
extern const struct command probe_command;
extern const struct command export_command;
extern const struct command push_command;
extern const struct command doctor_command;

extern const struct alias perf_record_alias;
extern const struct alias perf_report_alias;
extern const struct alias perf_script_alias;
extern const struct alias perf_annotate_alias;
extern const struct alias perf_top_alias;
extern const struct alias perf_stat_alias;
extern const struct alias perf_list_alias;
extern const struct alias perf_sched_alias;
extern const struct alias perf_diff_alias;
extern const struct alias perf_probe_alias;
extern const struct alias perf_trace_alias;
extern const struct alias strace_alias;
extern const struct alias callgrind_alias;
extern const struct alias memcheck_alias;
extern const struct alias valgrind_alias;
extern const struct alias bpftrace_alias;
extern const struct alias ltrace_alias;

// clang-format off
const struct command *const commands[] = {
	&why_command,
	&record_command,
	&report_command,
	&script_command,
	&flame_command,
	&annotate_command,
	&top_command,
	&trace_command,
	&calls_command,
	&heap_command,
	&stack_command,
	&stat_command,
	&list_command,
	&sched_command,
	&diff_command,
	&callgraph_command,
	&memcheck_command,
	&bpf_command,
	&execsnoop_tool.command,
	&opensnoop_tool.command,
	&tcpconnect_tool.command,
	&biolatency_tool.command,
	&runqlat_tool.command,
	&hardirqs_tool.command,
	&softirqs_tool.command,
	&offcputime_tool.command,
	&probe_command,
	&export_command,
	&push_command,
	&doctor_command,
	NULL,
};

const struct alias *const aliases[] = {
	&perf_record_alias,
	&perf_report_alias,
	&perf_script_alias,
	&perf_annotate_alias,
	&perf_top_alias,
	&perf_stat_alias,
	&perf_list_alias,
	&perf_sched_alias,
	&perf_diff_alias,
	&perf_probe_alias,
	&perf_trace_alias,
	&strace_alias,
	&callgrind_alias,
	&memcheck_alias,
	&valgrind_alias,
	&bpftrace_alias,
	&execsnoop_tool.alias,
	&opensnoop_tool.alias,
	&tcpconnect_tool.alias,
	&biolatency_tool.alias,
	&runqlat_tool.alias,
	&hardirqs_tool.alias,
	&softirqs_tool.alias,
	&offcputime_tool.alias,
	&ltrace_alias,
	NULL,
};
