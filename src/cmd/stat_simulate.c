/* stat --simulate. The command is started through a second sonde, which becomes it under the translator. Each
 * process appends its totals to a file in memory. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "cmd/stat.h"
#include "dbt/callgraph/callgraph.h"
#include "os/program.h"

#define CHANNEL_VARIABLE "SONDE_SIMULATION"

struct simulated_run {
	struct launch_hook hook;
	int channel;
	struct watching watching;
};

static void append_totals(const graph_tally_list *tallies, const char *trigger, struct dbt_end *end)
{
	(void)trigger, (void)end;
	const struct graph_tally *tally = tallies->items[0];
	if (write(dbt_channel(), tally->totals, sizeof tally->totals) != sizeof tally->totals)
		notice("the counts of process %d are lost: %s", getpid(), strerror(errno));
}

bool stat_is_simulator(void)
{
	return getenv(CHANNEL_VARIABLE) || dbt_is_resuming();
}

struct error *stat_become_simulator(char **command)
{
	static struct callgraph_config config = {
		.collect_at_start = true,
		.instrument_at_start = true,
		.totals_only = true,
		.simulation = { .caches = true, .tlbs = true, .branches = true },
		.report = append_totals,
	};
	TRY(simulation_set_caches(&config.simulation, NULL, NULL, NULL));
	int channel = (int)strtol(getenv(CHANNEL_VARIABLE) ?: "0", NULL, 10);
	unsetenv(CHANNEL_VARIABLE);
	fcntl(channel, F_SETFD, channel ? FD_CLOEXEC : 0);
	return dbt_run(&(struct dbt_spec){ callgraph_tool(&config), command, true, STDERR_FILENO, channel });
}

static const struct measure_desc *measure_of(const struct counter *counter)
{
	const struct measure_desc *measure = measures;
	while (measure->name && strcmp(measure->name, counter->event) != 0)
		measure++;
	return measure->name && !counter->modifiers.kernel ? measure : NULL;
}

struct error *stat_check_simulated(const struct stat_args *args, const struct counters *counters)
{
	if (args->watching.pids.count || args->watching.machine)
		return error_usage("--simulate needs a command, and takes no -p, -t, -a or -C");
	if (args->split || args->interval_ms || args->delay_ms || args->no_inherit)
		return error_usage("--simulate counts the whole run, so it takes no -I, -D, -i or --per-*");
	VEC_EACH(counter, &counters->each)
		if (!measure_of(counter))
			return error_hint(
				error_usage("%s cannot be simulated", counter->label),
				"instructions, branches and the loads, stores and misses of caches and TLBs "
				"can, in user space; count the rest without --simulate");
	return NULL;
}

static void pass_channel(struct launch_hook *hook, const char *program)
{
	(void)program;
	int channel = CONTAINER_OF(hook, struct simulated_run, hook)->channel;
	SCOPED(memory_drop) char *number = xasprintf("%d", channel);
	fcntl(channel, F_SETFD, 0);
	setenv(CHANNEL_VARIABLE, number, true);
}

static struct error *prepare(struct simulated_run *run, const struct stat_args *args, char **command)
{
	SCOPED(memory_drop) char *program = NULL;
	TRY(program_find(*command, &program));
	static const char *const prefix[] = { "/proc/self/exe", "stat", "--simulate", "--" };
	SCOPED(vec_drop) text_list words = { 0 };
	for (size_t i = 0; i < COUNT_OF(prefix); i++)
		VEC_PUSH(&words, prefix[i]);
	do
		VEC_PUSH(&words, *command);
	while (*command++);
	struct watching_args watching = args->watching;
	watching.hook = &run->hook;
	return watching_prepare(&run->watching, &watching, (char **)words.items);
}

static void read_totals(int channel, struct tally *tally)
{
	uint64_t totals[COST_KINDS] = { 0 }, part[COST_KINDS];
	off_t size = 0;
	for (; pread(channel, part, sizeof part, size) == sizeof part; size += sizeof part)
		costs_add(totals, part, COST_KINDS);
	tally_add_place(tally, &(struct tally_place){ 0 });
	for (size_t i = 0; i < tally->counters->each.count; i++)
		*tally_count(tally, 0, i) = (struct count){
			.state = size ? COUNT_COUNTED : COUNT_NOT_COUNTED,
			.value = (double)counts_sum(totals,
						    measure_of(&tally->counters->each.items[i])->counts),
			.enabled = (double)tally->wall,
			.running = (double)tally->wall,
		};
}

static void run_drop(struct simulated_run *run)
{
	watching_drop(&run->watching);
	fd_drop(&run->channel);
}

struct error *stat_simulate(const struct stat_args *args, struct invocation *call, struct tally *tally,
			    bool *interrupted)
{
	SCOPED(run_drop) struct simulated_run run = { { pass_channel }, .channel = -1 };
	run.channel = memfd_create("counts", MFD_CLOEXEC);
	if (run.channel < 0 || fcntl(run.channel, F_SETFL, O_APPEND) != 0)
		return error_errno(errno, "cannot make a file for the counts");
	TRY(prepare(&run, args, call->operands));
	struct target *target = run.watching.target;
	uint64_t start = clock_now(),
		 end = args->watching.duration ? start + args->watching.duration : UINT64_MAX;
	TRY(target_release(target));
	for (uint64_t now; !target_over(target) && (now = clock_now()) < end;)
		poll(&(struct pollfd){ target->ready_fd, POLLIN, 0 }, 1,
		     (int)MIN((end - now) / MILLISECOND + 1, INT32_MAX));
	watching_end_command(&run.watching);
	TRY(watching_conclude(&run.watching, NULL, &call->wait_status));
	tally->wall = clock_now() - start;
	*interrupted = target->interrupted;
	read_totals(run.channel, tally);
	return NULL;
}
