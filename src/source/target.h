/* What is being watched: a command that sonde starts, processes that run already, or the whole machine.
 * It also owns the signals that ask sonde to stop. */
#pragma once

#include "base/arena.h"
#include "base/lists.h"
#include "os/launch.h"
#include "rec/event.h"

/* What becomes of an id in `pids` that is a thread's. */
enum thread_ids {
	THREADS_REFUSED,
	THREADS_AS_PROCESS, /* It stands for its process, as with strace -f -p. */
	THREADS_ALONE,      /* It stays in `named` as it is. */
};

/* A command beside pids or the machine is not what is watched: it only says for how long. */
struct target_spec {
	bool machine;
	char *const *command;
	const char *user;
	text_list environment; /* For the command: VAR=VALUE sets, VAR removes. */
	pid_list pids;
	enum thread_ids threads;
	struct launch_hook *hook; /* For the command, or NULL. */
};

struct target {
	struct launch *launch; /* Or NULL. */
	bool released;
	bool from_exec;    /* The command is what is watched. */
	pid_list named;    /* Its process, or those asked for; empty for the whole machine. */
	pid_list followed; /* Those and their descendants. */
	pid_list gone;     /* Asked for beside others, but no longer there. */
	text_list command;

	int ready_fd; /* Readable when target_over has news. */
	int signal_fd;
	VEC(int) pid_fds;
	size_t living;                 /* Of the processes whose end ends the watching. */
	bool interrupted, by_terminal; /* A terminal signals the command too. */
	struct arena arena;
};

struct error *target_open(const struct target_spec *spec, struct target **out);
/* What a recording says of the target and the machine. It points into `target`. */
void target_describe(struct target *target, struct run_info *run);
/* Lets a started command run. */
struct error *target_release(struct target *target);
/* Makes it a target for another session. A started command is then attached to, like any process. */
void target_rewatch(struct target *target);
/* Whether the command has ended, or without one every named process. */
bool target_ended(const struct target *target);
/* Whether it has, or sonde was told to stop. Never blocks. */
bool target_over(struct target *target);
/* Waits up to `timeout` for a started command to end by itself, or for a new signal. True if it has ended. */
bool target_await(struct target *target, int timeout_ms);
void target_drop(struct target **owner);
