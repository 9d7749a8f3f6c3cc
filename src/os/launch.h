/* Starts a command, held back until sonde is ready to watch it. */
#pragma once

#include <linux/filter.h>

#include "base/error.h"
#include "base/lists.h"

struct launch;

struct launch_hook {
	/* Runs in the child, once it has its user and environment, and before launch_prepare returns. */
	void (*before_exec)(struct launch_hook *hook, const char *program);
};

struct launch_spec {
	char *const *argv;
	const char *user;         /* A name, a number or NULL. */
	text_list environment;    /* VAR=VALUE sets, VAR removes. */
	struct launch_hook *hook; /* Or NULL. */
};

/* Notes the signal mask, the ignored signals, the limits and the descriptors that sonde was started with, so
 * that commands get those and not sonde's. main calls it first. */
void launch_remember_caller(void);

/* For sonde to run a program in its own process: puts the caller's state back, and closes every descriptor
 * that an exec would, but those in `kept`. */
void launch_become_caller(const int *kept, size_t kept_count);

/* Finds the program and forks. The child does not run it until released, and ends if sonde does first.
 * Call this before sonde has other threads. */
struct error *launch_prepare(const struct launch_spec *spec, struct launch **out);
pid_t launch_pid(const struct launch *launch);
/* The file that will be run. */
const char *launch_program(const struct launch *launch);
/* Lets the child run the program, and returns once the exec has succeeded or failed. */
struct error *launch_release(struct launch *launch);
/* The two halves of launch_release, for a tracer, which must serve the child in between. Just before its exec
 * the child tries to install `filter` with seccomp, unless it is empty; with no_new_privs only if it must. */
void launch_let_go(struct launch *launch, struct sock_fprog filter);
struct error *launch_outcome(struct launch *launch);
/* Ends the command and its descendants: SIGTERM, then SIGKILL for those that are left after a second. */
void launch_end(struct launch *launch);
/* Waits for the command to end, and returns its wait status. May be repeated. */
int launch_wait(struct launch *launch);
/* Ends a child that was never released. A running command is left alone. */
void launch_drop(struct launch **launch);
