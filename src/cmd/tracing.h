/* What sonde trace, sonde strace and sonde perf trace have in common. */
#pragma once

#include "cmd/watching.h"
#include "source/trace_session.h"
#include "view/trace.h"

struct trace_args {
	struct watching_args watching;
	const char *output, *input, *save, *sort, *string_limit, *faults;
	text_list expressions, paths;
	uint64_t slower, column;
	int engine;
	uint8_t follow, clock, hex, fd_detail, quiet;
	bool summary_only, summary, by_file, wall_clock;
	bool successful, failed;
	bool relative, durations, verbose, stacks, fold, json, stdio, append, no_paths;
	bool separately, no_inherit, seccomp;

	/* perf trace only */
	pid_list tids;
	const char *owner;
	double slower_ms;
	bool tell_engine;
};

// clang-format off
#define TRACE_ENGINE_OPTIONS                                                                           \
	{ 0, "engine", OPT_CHOICE(struct trace_args, engine), .meta = "auto|ebpf|ptrace",              \
	  .help = "How to trace. By default eBPF, but ptrace without privilege, for injection, and "    \
		  "for a few rare calls of a started command" },                                       \
	{ 0, "save", OPT_TEXT(struct trace_args, save), .meta = "FILE",                                \
	  .help = "Also keep a recording, for sonde trace -i" }

#define TRACE_FAULT_OPTION                                                                             \
	{ 'F', "pf", OPT_TEXT(struct trace_args, faults), .meta = "maj|min|all",                       \
	  .help = "Also show these page faults, each with its code and its file" }

#define TRACE_FILTER_OPTION FILTER_OPTION_IN(struct trace_args, expressions)
#define TRACE_FLAG(letter, name, member, text) { letter, name, OPT_FLAG(struct trace_args, member), .help = (text) }
#define TRACE_COUNT(letter, name, member, text) { letter, name, OPT_COUNT(struct trace_args, member), .help = (text) }
// clang-format on

/* All that the arguments ask for. */
struct trace_plan {
	struct trace_config config;
	struct trace_filter filter;
	struct trace_display display;
	struct injections *injections;
	bool lines, summary;
	bool separate; /* A file for each thread. */
	enum totals_key key;
	enum totals_order order;
	struct arena arena;
};

/* `recorded` is the run that is replayed, whose settings are then the defaults; or NULL. */
struct error *trace_plan_make(struct trace_plan *plan, const struct trace_args *args,
			      enum trace_dialect dialect, const struct run_info *recorded);
void trace_plan_free(struct trace_plan *plan);
/* Applies one -e. */
struct error *trace_plan_qualify(struct trace_plan *plan, const char *expression);

/* Scripts wait for these lines, so they keep strace's name. */
#define strace_message(...) notice_as("strace", __VA_ARGS__)

struct error *tracing_run(struct invocation *call, enum trace_dialect dialect);
