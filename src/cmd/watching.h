/* What the commands that watch a target have in common. */
#pragma once

#include "cmd/command.h"
#include "source/perf/counter.h"
#include "source/session.h"

struct watching_args {
	pid_list pids;
	const char *user;
	uint64_t duration;
	bool machine;
	text_list environment;
	enum thread_ids threads;
	struct launch_hook *hook;
};

/* These go into the option table of a command whose arguments have a member `watching`. */
// clang-format off
#define WATCHING_OPTIONS(args)                                                                         \
	{ 'p', "pid", OPT_PIDS(args, watching.pids), .meta = "PID,...",                                \
	  .help = "Watch these running processes, with their threads and children" },                  \
	RUNNING_OPTIONS(args)

#define RUNNING_OPTIONS(args)                                                                          \
	{ 'u', "user", OPT_TEXT(args, watching.user), .meta = "USER",                                  \
	  .help = "Run the command as USER" },                                                         \
	{ 0, "duration", OPT_DURATION(args, watching.duration), .meta = "SECONDS",                     \
	  .help = "Stop after this long: a started command is ended, an attached one goes on" }

/* Follows an -e that is declared as OPT_TEXTS(args, events). */
#define FILTER_OPTION(args) FILTER_OPTION_IN(args, events)
#define FILTER_OPTION_IN(args, member)                                                                 \
	{ 0, "filter", OPT_TEXTS(args, member), .meta = "CONDITION", .prefix = COUNTER_FILTER_PREFIX,  \
	  .help = "Keep only those hits of the events in the -e before it whose fields meet CONDITION" }
// clang-format on

struct watching {
	struct target *target;
	struct session *session;
	bool command_ended; /* By sonde. */
};

struct error *watching_check(const struct watching_args *args, char *const *command);
/* Checks the target, and holds a command ready. */
struct error *watching_prepare(struct watching *watching, const struct watching_args *args, char **command);
struct error *watching_start(struct watching *watching, const struct watching_args *args,
			     struct session_config config);
/* After the recording has stopped: ends a started command, unless the terminal has told it to end already. */
void watching_end_command(struct watching *watching);
/* Waits for a started command. Passes `err` on, but shows it at once if that wait may be long. */
struct error *watching_conclude(struct watching *watching, struct error *err, int *wait_status);
void watching_drop(struct watching *watching);
