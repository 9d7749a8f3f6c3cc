/* Runs the target under its counters. */
#include <poll.h>

#include "base/clock.h"
#include "cmd/stat.h"
#include "os/proc.h"
#include "source/count/counting.h"

struct run {
	const struct stat_args *args;
	struct stat_view *view;
	struct watching watching;
	struct counting *counting;
	uint64_t start;
	bool interrupted;
};

static void run_drop(struct run *run)
{
	counting_drop(&run->counting);
	watching_drop(&run->watching);
}

static struct error *run_hook(const char *option, const char *line)
{
	SCOPED(launch_drop) struct launch *launch = NULL;
	if (!line)
		return NULL;
	TRY(launch_prepare(&(struct launch_spec){ .argv = (char *[]){ "/bin/sh", "-c", (char *)line, NULL } },
			   &launch));
	TRY(launch_release(launch));
	return launch_wait(launch) ? error_new("the command of %s failed", option) : NULL;
}

static struct error *open_counting(struct run *run, struct counters *counters, const cpu_list *cpus)
{
	const struct stat_args *args = run->args;
	struct target *target = run->watching.target;
	SCOPED(buffer_free) struct buffer attributes = { 0 };
	if (args->watching.pids.count && !args->tids.count && !args->no_inherit && !args->own_children_only)
		proc_add_descendants(&target->followed);
	struct counting_config config = {
		.counters = counters,
		.pids = args->tids.count ? target->named : target->followed,
		.cpus = *cpus,
		.split = args->split,
		.threads_alone = args->tids.count,
		.started = target->from_exec,
		.from_exec = target->from_exec && !args->delay_ms,
		.in_intervals = args->interval_ms,
		.no_inherit = args->no_inherit,
		.no_scale = args->no_scale,
		.notes = &run->view->notes,
		.attributes = args->verbose ? &attributes : NULL,
	};
	struct error *err = counting_open(&config, &run->counting);
	fputs(buffer_text(&attributes), stderr);
	return err;
}

/* Returns early if the target or the counting has news. */
static void sleep_until(const struct run *run, uint64_t time)
{
	struct pollfd sources[] = { { .fd = run->watching.target->ready_fd, .events = POLLIN },
				    { .fd = counting_ready_fd(run->counting), .events = POLLIN } };
	uint64_t now = clock_now(), left = time - MIN(time, now);
	struct timespec timeout = { (time_t)(left / SECOND), (long)(left % SECOND) };
	ppoll(sources, run->start ? COUNT_OF(sources) : 1, &timeout, NULL);
}

static struct error *begin(struct run *run)
{
	struct target *target = run->watching.target;
	if (run->args->delay_ms) {
		TRY(target_release(target));
		uint64_t end = clock_now() + run->args->delay_ms * MILLISECOND;
		while (!target_over(target) && clock_now() < end)
			sleep_until(run, end);
	}
	TRY(counting_start(run->counting));
	run->start = clock_now();
	if (!target->launch && !run->args->watching.duration && !run->args->interval_ms &&
	    isatty(STDERR_FILENO))
		notice("counting; Ctrl-C stops");
	return run->args->delay_ms ? NULL : target_release(target);
}

static void show_interval(const struct run *run)
{
	SCOPED(tally_free) struct tally tally = { 0 };
	counting_read(run->counting, true, &tally);
	stat_write(run->view, &tally);
}

/* Leaves the last interval, which ends with the run, to the caller. */
static struct error *follow(const struct run *run)
{
	const struct stat_args *args = run->args;
	uint64_t interval = args->interval_ms * MILLISECOND;
	uint64_t end = args->watching.duration ? run->start + args->watching.duration : UINT64_MAX;
	uint64_t due = interval ? run->start + interval : UINT64_MAX;
	for (uint64_t now; !target_over(run->watching.target) && (now = clock_now()) < end;) {
		if (now >= due) {
			if (run->view->intervals + 1 == args->interval_count)
				break;
			show_interval(run);
			due += interval * (1 + (now - due) / interval);
		}
		if (ferror(run->view->out.file)) /* Its reader has left, or its disk is full. */
			break;
		uint64_t next;
		TRY(counting_tend(run->counting, &next));
		next = MIN(next, due);
		sleep_until(run, MIN(next, end));
	}
	return NULL;
}

static struct error *count(struct run *run)
{
	TRY(begin(run));
	TRY(follow(run));
	TRY(counting_stop(run->counting));
	if (run->args->interval_ms)
		show_interval(run);
	if (!ferror(run->view->out.file))
		watching_end_command(&run->watching);
	return NULL;
}

static struct error *count_to_the_end(struct run *run, int *wait_status)
{
	struct rusage before, after;
	getrusage(RUSAGE_CHILDREN, &before);
	struct error *err = count(run);
	if (err && !run->start) /* The command was never released. */
		return err;
	bool whole = run->watching.target->from_exec && !run->watching.command_ended && !run->args->delay_ms;
	TRY(watching_conclude(&run->watching, err, wait_status));
	getrusage(RUSAGE_CHILDREN, &after);
	if (whole)
		counting_set_usage(run->counting, &before, &after);
	return NULL;
}

/* A run that is interrupted is left out, unless it is the only one. */
static struct error *run_once(struct run *run, struct counters *counters, struct invocation *call,
			      struct tally *total)
{
	const struct stat_args *args = run->args;
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	if (args->cpus && error_ignore(cpus_parse(args->cpus, &cpus)))
		return error_usage("-C takes CPUs such as 0-3,8, not '%s'", args->cpus);
	TRY(run_hook("--pre", args->pre));
	if (args->sync)
		sync();
	SCOPED(tally_free) struct tally tally = { .counters = counters };
	if (args->simulate) {
		TRY(stat_simulate(args, call, &tally, &run->interrupted));
	} else {
		TRY(watching_prepare(&run->watching, &args->watching, call->operands));
		TRY(open_counting(run, counters, &cpus));
		TRY(count_to_the_end(run, &call->wait_status));
		counting_read(run->counting, false, &tally);
		run->interrupted = run->watching.target->interrupted;
	}
	if (!run->interrupted || !total->walls.runs)
		tally_merge(total, &tally);
	return run_hook("--post", args->post);
}

static void explain_absences(const struct tally *tally, struct buffer *notes)
{
	bool lacks_hardware = false, has_hardware = false, starved = false, ran = false, idle = false;
	for (size_t i = 0; i < tally->counts.count; i++) {
		const struct counter *counter = &tally->counters->each.items[i % tally->counters->each.count];
		const struct count *count = &tally->counts.items[i];
		if (counter->type == COUNTER_TYPE_TOOL)
			continue;
		if (counter->type == PERF_TYPE_HARDWARE && counter->config <= PERF_COUNT_HW_INSTRUCTIONS) {
			lacks_hardware |=
				count->state == COUNT_NOT_SUPPORTED && !counter->modifiers.precision;
			has_hardware |= count->state > COUNT_NOT_SUPPORTED;
		}
		starved |= count->state == COUNT_NOT_COUNTED && count->enabled > 0;
		idle |= count->state == COUNT_NOT_COUNTED;
		ran |= count->enabled > 0;
	}
	if (lacks_hardware && !has_hardware)
		note_once(notes, "this machine has no hardware counters; virtual machines often have none. "
				 "sonde stat --simulate gives instructions, and the misses of a model");
	if (starved)
		note_once(notes, "some events never got a counter; count fewer at once, or for longer");
	if (idle && !ran)
		note_once(notes, "the target did not run while it was counted, or is a set-user-ID or "
				 "unreadable program, which the kernel hides");
}

struct error *stat_run(const struct stat_args *args, struct counters *counters, struct stat_view *view,
		       struct invocation *call)
{
	SCOPED(tally_free) struct tally total = { .counters = counters, .split = args->split };
	uint64_t failures = 0;
	for (bool last = false; !last;) {
		SCOPED(run_drop) struct run run = { .args = args, .view = view };
		TRY(run_once(&run, counters, call, &total));
		failures += call->wait_status && !run.interrupted;
		last = run.interrupted || total.walls.runs == args->repeat;
	}
	if (failures && args->repeat > 1)
		note_once(&view->notes, "the command failed in %lu of the %u runs", failures,
			  total.walls.runs);
	if (args->simulate)
		note_once(
			&view->notes,
			"simulated, in user space: instructions and accesses are exact, misses are those of "
			"a simple model, and the time includes the simulation");
	else if (!call->alias)
		explain_absences(&total, &view->notes);
	if (!args->interval_ms || args->summary)
		stat_write(view, &total);
	stat_finish(view);
	return NULL;
}
