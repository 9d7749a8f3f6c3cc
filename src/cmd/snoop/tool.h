/* The ready-made tools. Each is a script, the options that become its macros, and a way to show its output.
 */
#pragma once

#include "cmd/watching.h"
#include "view/snoop.h"

/* What any of the tools takes. Each has options for a part. */
struct snoop_args {
	struct watching_args watching;
	struct snoop_style style;
	const char *output;
	uint64_t map_keys, stack_keys;
	bool show_script;
	uint64_t interval, rounds; /* From the operands. */

	/* Which events count. Those that are numbers are text here if 0 is a valid one. */
	const char *user, *cpu, *state, *disk;
	const char *name, *line;
	uint64_t thread, parent, shortest, longest;
	text_list flags, ports;
	bool failed, only_ipv4, only_ipv6, user_threads, kernel_threads;

	/* What is measured. */
	bool count, distribution, queued, extension, milliseconds, nanoseconds;
	bool by_disk, by_flags, by_process, by_thread, by_namespace;
	bool user_stacks, kernel_stacks;
};

/* The script while it is put together, and the view that will show its output. */
struct snoop_plan {
	const struct snoop_args *args;
	struct snoop_view view;
	struct buffer script;
	struct arena arena;
};

enum snoop_numbers {
	NUMBERS_NONE,
	NUMBERS_DURATION,
	NUMBERS_INTERVAL_AND_COUNT,
};

enum {
	SNOOP_SCRIPTS_MAX = 3
};

struct snoop_tool {
	struct command command;
	struct alias alias;
	const char *scripts[SNOOP_SCRIPTS_MAX];
	enum snoop_numbers numbers; /* The operands before the command. */
	/* Checks the tool's own options, defines its macros and sets up the view. */
	struct error *(*plan)(struct snoop_plan *plan);
};

extern const struct snoop_tool execsnoop_tool, opensnoop_tool, tcpconnect_tool, biolatency_tool, runqlat_tool,
	hardirqs_tool, softirqs_tool, offcputime_tool;

// clang-format off
/* Defines NAME_tool from NAME_options, NAME_examples and plan_NAME. The rest are members of the tool. */
#define SNOOP_TOOL(name_, numbers_, operands_, summary_, description_, ...)                            \
	const struct snoop_tool name_##_tool = {                                                       \
		{ #name_, operands_ "[[--] COMMAND...]", summary_, description_, name_##_options,      \
		  sizeof(struct snoop_args), name_##_examples, .alias_only = true,                     \
		  .numbers_among_options = (numbers_) != NUMBERS_NONE, .run = snoop_run },             \
		{ #name_ "-bpfcc", .command = &name_##_tool.command },                                 \
		{ __VA_ARGS__ }, numbers_, plan_##name_ }

#define SNOOP_FLAG(member) OPT_FLAG(struct snoop_args, member)
#define SNOOP_TEXT(member) OPT_TEXT(struct snoop_args, member)
#define SNOOP_UINT(member) OPT_UINT(struct snoop_args, member)

/* Ends each tool's options. */
#define SNOOP_OPTIONS(duration_letter, json_letter)                                                    \
	{ 'p', "pid", OPT_PIDS(struct snoop_args, watching.pids), .meta = "PID,...",                   \
	  .help = "Only these processes, and their children unless the name ends in -bpfcc" },         \
	{ 0, "user", SNOOP_TEXT(watching.user), .meta = "USER", .help = "Run the command as USER" },   \
	{ duration_letter, "duration", OPT_DURATION(struct snoop_args, watching.duration),             \
	  .meta = "SECONDS", .help = "Stop after this long; a started command is ended" },             \
	{ 'o', "output", SNOOP_TEXT(output), .meta = "FILE", .help = "Write the output to FILE" },     \
	{ json_letter, "json", SNOOP_FLAG(style.json), .help = "Write JSON Lines" },                   \
	{ 0, "map-keys", SNOOP_UINT(map_keys), .meta = "N", .preset = "10240",                         \
	  .help = "The entries that each of the script's maps can hold" },                             \
	{ 0, "show-script", SNOOP_FLAG(show_script),                                                   \
	  .help = "Print the script for sonde bpf that these options make, and run nothing" },         \
	{ 0 }
// clang-format on

struct error *snoop_run(struct invocation *call);

/* compose.c */
void snoop_define(struct snoop_plan *plan, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
/* Defines a macro with no value, if `wanted`. */
void snoop_switch(struct snoop_plan *plan, const char *name, bool wanted);
/* The value of an option that takes a number from 0 to `most`. */
struct error *snoop_number(const char *flag, const char *text, uint64_t most, uint64_t *out);
/* Refuses two or more of `given`, which `flags` names. */
struct error *snoop_one_of(const char *flags, int given);
/* Writes the whole script. It follows `pids`, or with `has_command` cpid, or else the whole machine. */
struct error *snoop_compose(struct snoop_plan *plan, const struct snoop_tool *tool, const pid_list *pids,
			    bool has_command, bool with_children);
void snoop_plan_free(struct snoop_plan *plan);
