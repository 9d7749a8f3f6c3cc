/* What the options of `stat` ask for, and the runs that answer them. */
#pragma once

#include "cmd/watching.h"
#include "view/stat.h"

struct stat_args {
	struct watching_args watching;
	text_list events;
	pid_list tids;
	const char *cpus, *output, *separator, *pre, *post;
	uint64_t repeat, interval_ms, interval_count, timeout_ms, delay_ms, log_fd;
	uint8_t detail, verbose;
	bool per[SPLIT_NODE + 1];
	enum split split; /* The one of those that is set. */
	bool json, append, summary, null, sync, no_inherit, no_scale, no_big_num, all_user, all_kernel;
	bool simulate;
	bool own_children_only; /* As in perf, -p leaves out the children that exist already. */
};

/* Counts as often as asked, and writes the result to `view`. */
struct error *stat_run(const struct stat_args *args, struct counters *counters, struct stat_view *view,
		       struct invocation *call);

/* stat_simulate.c */
struct error *stat_check_simulated(const struct stat_args *args, const struct counters *counters);
/* Runs the command once, and fills the tally. */
struct error *stat_simulate(const struct stat_args *args, struct invocation *call, struct tally *tally,
			    bool *interrupted);
/* Whether this sonde was started by stat_simulate, to become the command. */
bool stat_is_simulator(void);
struct error *stat_become_simulator(char **command);
