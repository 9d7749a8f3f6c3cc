#include "analysis/checkup.h"

#include "analysis/checks.h"

enum {
	NEEDS_MAX = 6
};

static const struct check {
	const char *id, *title;
	check_function *run;
} checks[] = {
	{ "kernel", "Kernel", check_kernel },
	{ "privilege", "Privilege", check_privilege },
	{ "pid-namespace", "Pid namespace", check_namespace },
	{ "btf", "Kernel types (BTF)", check_btf },
	{ "ebpf", "eBPF", check_ebpf },
	{ "sampling", "Sampling", check_sampling },
	{ "kernel-sampling", "Sampling the kernel", check_kernel_sampling },
	{ "machine-sampling", "Sampling all CPUs", check_machine_sampling },
	{ "counters", "Hardware counters", check_counters },
	{ "locked-memory", "Locked memory", check_locked_memory },
	{ "ptrace", "ptrace", check_ptrace },
	{ "translator", "Translator", check_translator },
	{ "uprobes", "uprobes", check_uprobes },
	{ "kprobes", "kprobes", check_kprobes },
	{ "tracefs", "tracefs", check_tracefs },
	{ "kernel-symbols", "Kernel symbols", check_kernel_symbols },
	{ "libc-symbols", "libc debug symbols", check_libc_symbols },
	{ "debuginfod", "debuginfod", check_debuginfod },
	{ "table-cache", "Unwind table cache", check_table_cache },
};

/* What is left of a command when a check fails. */
struct need {
	check_function *check; /* NULL ends a list. */
	enum support otherwise;
	const char *limit;
};

#define SAMPLING_NEEDS                                                                     \
	{ check_sampling, SUPPORT_NONE, "perf events are not available" },                 \
		{ check_namespace, SUPPORT_PARTIAL, "running processes cannot be found" }, \
	{                                                                                  \
		check_kernel_symbols, SUPPORT_PARTIAL, "kernel functions have no names"    \
	}
#define RECORD_NEEDS                                                                             \
	{ check_ebpf, SUPPORT_PARTIAL, "stacks over 64 KiB are cut, and waits have no stacks" }, \
		{ check_kernel_sampling, SUPPORT_PARTIAL, "time in the kernel is not sampled" }, \
		SAMPLING_NEEDS

static const struct command_needs {
	const char *command;
	struct need needs[NEEDS_MAX + 1];
} commands[] = {
	{ "why",
	  { { check_ebpf, SUPPORT_PARTIAL, "wakers, calls and time in the kernel are inferred" },
	    { check_sampling, SUPPORT_PARTIAL,
	      "threads are polled, and running ones paused for their stacks" },
	    { check_namespace, SUPPORT_PARTIAL, "running processes cannot be found" },
	    { check_kernel_symbols, SUPPORT_PARTIAL, "kernel functions have no names" } } },
	{ "why, no eBPF",
	  { { check_sampling, SUPPORT_PARTIAL, "threads are polled" },
	    { check_ptrace, SUPPORT_PARTIAL, "where ptrace is restricted, waits have no stacks or objects" },
	    { check_namespace, SUPPORT_NONE, "it needs this namespace's /proc" } } },
	{ "record", { RECORD_NEEDS } },
	{ "record -a",
	  { { check_machine_sampling, SUPPORT_NONE, "it needs to sample all CPUs" }, RECORD_NEEDS } },
	{ "top", { { check_machine_sampling, SUPPORT_PARTIAL, "it needs -p or a command" }, RECORD_NEEDS } },
	{ "trace",
	  { { check_ebpf, SUPPORT_PARTIAL, "without eBPF it uses ptrace, which is much slower" },
	    { check_namespace, SUPPORT_NONE, "it needs this namespace's /proc" } } },
	{ "trace, by ptrace",
	  { { check_ptrace, SUPPORT_PARTIAL, "ptrace is restricted, at least for -p" },
	    { check_namespace, SUPPORT_NONE, "it needs this namespace's /proc" } } },
	{ "stack",
	  { { check_ptrace, SUPPORT_PARTIAL, "ptrace is restricted, and -p needs it" },
	    { check_namespace, SUPPORT_PARTIAL, "-p needs this namespace's /proc" } } },
	{ "stat",
	  { { check_sampling, SUPPORT_NONE, "perf events are not available" },
	    { check_counters, SUPPORT_PARTIAL, "cycles, instructions and cache events are not supported" },
	    { check_kernel_sampling, SUPPORT_PARTIAL, "events in the kernel are not counted" } } },
	{ "list", { { check_tracefs, SUPPORT_PARTIAL, "tracepoints cannot be listed" } } },
	{ "sched",
	  { { check_ebpf, SUPPORT_PARTIAL, "the delay after a wake-up is not seen" },
	    { check_sampling, SUPPORT_NONE, "perf events are not available" } } },
	{ "bpf",
	  { { check_ebpf, SUPPORT_NONE, "it needs eBPF, and so root" },
	    { check_tracefs, SUPPORT_PARTIAL, "it has no tracepoint probes" },
	    { check_kprobes, SUPPORT_PARTIAL, "it has no kprobe probes" },
	    { check_uprobes, SUPPORT_PARTIAL, "it has no uprobe or usdt probes" } } },
	{ "execsnoop etc.", { { check_ebpf, SUPPORT_NONE, "they need eBPF, and so root" } } },
	{ "probe",
	  { { check_ebpf, SUPPORT_NONE, "using a probe needs eBPF, and so root" },
	    { check_uprobes, SUPPORT_PARTIAL, "programs cannot be probed" },
	    { check_kprobes, SUPPORT_PARTIAL, "the kernel cannot be probed" },
	    { check_tracefs, SUPPORT_PARTIAL, "tracepoints cannot be used" } } },
	{ .command = "calls" },
	{ "calls -p",
	  { { check_ebpf, SUPPORT_NONE, "it needs eBPF, and so root" },
	    { check_uprobes, SUPPORT_NONE, "it needs uprobes" } } },
	{ .command = "heap" },
	{ "heap -p",
	  { { check_ebpf, SUPPORT_NONE, "it needs eBPF, and so root" },
	    { check_uprobes, SUPPORT_NONE, "it needs uprobes" } } },
	{ "callgraph", { { check_translator, SUPPORT_NONE, "it needs the translator" } } },
	{ "memcheck", { { check_translator, SUPPORT_NONE, "it needs the translator" } } },
	{ .command = "report" },
	{ .command = "script" },
	{ .command = "flame" },
	{ .command = "diff" },
	{ .command = "export" },
	{ "push", { RECORD_NEEDS } },
	{ .command = "annotate" },
};

static struct check_result run_check(const struct check *check, struct arena *arena)
{
	SCOPED(buffer_free) struct buffer detail = { 0 };
	SCOPED(error_drop) struct error *err = check->run(&detail);
	return (struct check_result){
		.id = check->id,
		.title = check->title,
		.works = !err,
		.detail = arena_printf(arena, "%s", err ? err->message : buffer_text(&detail)),
		.remedy = err && err->hint ? arena_printf(arena, "%s", err->hint) : NULL,
	};
}

static bool passed(const struct checkup *checkup, check_function *check)
{
	for (size_t i = 0; i < checkup->checks.count; i++)
		if (checks[i].run == check)
			return checkup->checks.items[i].works;
	return false;
}

static struct command_support judge(const struct checkup *checkup, const struct command_needs *command)
{
	struct command_support verdict = { .command = command->command };
	for (const struct need *need = command->needs; need->check; need++) {
		if (passed(checkup, need->check) || need->otherwise < verdict.support)
			continue;
		if (need->otherwise > verdict.support)
			verdict.limits.count = 0;
		verdict.support = need->otherwise;
		VEC_PUSH(&verdict.limits, need->limit);
	}
	return verdict;
}

struct checkup checkup_run(void)
{
	struct checkup checkup = { 0 };
	for (size_t i = 0; i < COUNT_OF(checks); i++)
		VEC_PUSH(&checkup.checks, run_check(&checks[i], &checkup.arena));
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		VEC_PUSH(&checkup.commands, judge(&checkup, &commands[i]));
	return checkup;
}

void checkup_free(struct checkup *checkup)
{
	VEC_EACH(command, &checkup->commands)
		VEC_FREE(&command->limits);
	VEC_FREE(&checkup->commands);
	VEC_FREE(&checkup->checks);
	arena_free(&checkup->arena);
}
