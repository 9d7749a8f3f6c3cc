/* The course of a count: attach, start, tend, stop. */
#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "source/count/internal.h"
#include "source/ebpf/prober.h"

#define LOOK_INTERVAL_MIN (10 * MILLISECOND)
#define LOOK_INTERVAL_LATE (200 * MILLISECOND)

enum {
	ATTEMPTS_MAX = 6,
	LOOK_COST_FRACTION =
		100, /* Looks take at most this part of a CPU, and grow rarer by this part of the run. */
};

static bool has_new(const pid_list *before, const pid_list *after)
{
	size_t known = 0;
	VEC_EACH(tid, after) {
		while (known < before->count && before->items[known] < *tid)
			known++;
		if (known == before->count || before->items[known] != *tid)
			return true;
	}
	return false;
}

/* A thread made during the attach may or may not have inherited the counters. Opening them for it could
 * count it twice, so the only cure is to begin again. */
static struct error *attach(struct counting *counting)
{
	const struct counting_config *config = &counting->config;
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		SCOPED(vec_drop) pid_list tids = { 0 };
		SCOPED(vec_drop) pid_list after = { 0 };
		meters_close(counting);
		spots_list_threads(config, &tids);
		TRY(spots_choose(counting, &tids));
		TRY(meters_open(counting, 0));
		if (config->pids.count)
			spots_list_threads(config, &after);
		if (!has_new(&tids, &after))
			return NULL;
	}
	note_once(config->notes, "threads were being created so fast that a few of those made while sonde "
				 "attached may not be counted");
	return NULL;
}

struct error *counting_open(const struct counting_config *config, struct counting **out)
{
	SCOPED(counting_drop) struct counting *counting = NEW(struct counting);
	counting->config = *config;
	if (config->started && config->split == SPLIT_THREAD && !config->no_inherit)
		TRY(newcomers_open(counting));
	TRY(probe_meters_open(counting));
	TRY(attach(counting));
	*out = TAKE(counting);
	return NULL;
}

struct error *counting_start(struct counting *counting)
{
	counting->gauges = gauges_open(&counting->config, gauges_wanted(counting));
	counting->start = counting->last_interval = clock_now();
	if (counting->prober)
		prober_start(counting->prober);
	counting->next_look =
		gauges_need_looks(counting->gauges) ? counting->start + LOOK_INTERVAL_MIN : UINT64_MAX;
	SCOPED(vec_drop) fd_list fds = { 0 };
	VEC_EACH(meter, &counting->meters)
		if (meter->kind == METER_EVENT && !meter->awaits_exec)
			VEC_PUSH(&fds, meter->fd);
	return perf_enable_all(&fds);
}

struct error *counting_tend(struct counting *counting, uint64_t *next)
{
	uint64_t now = clock_now();
	if (now >= counting->next_look) {
		uint64_t before = clock_own_thread();
		gauges_look(counting->gauges, false);
		uint64_t affordable = (clock_own_thread() - before) * LOOK_COST_FRACTION;
		/* A command's first thread can still be looked at once it has ended, so alone it is left in
		 * peace. */
		bool alone = counting->config.started && gauges_threads(counting->gauges) == 1;
		uint64_t growth = (now - counting->start) / (alone ? 2 : LOOK_COST_FRACTION);
		uint64_t usual = MIN(LOOK_INTERVAL_MIN + growth, LOOK_INTERVAL_LATE);
		counting->next_look = now + MAX(affordable, usual);
	}
	*next = counting->next_look;
	return counting->newcomers ? newcomers_drain(counting->newcomers) : NULL;
}

int counting_ready_fd(const struct counting *counting)
{
	return counting->newcomers ? newcomers_ready_fd(counting->newcomers) : -1;
}

struct error *counting_stop(struct counting *counting)
{
	counting->stop = clock_now();
	if (counting->prober)
		probe_meters_stop(counting);
	if (counting->newcomers)
		TRY(newcomers_drain(counting->newcomers));
	VEC_EACH(meter, &counting->meters)
		if (meter->kind == METER_EVENT)
			ioctl(meter->fd, PERF_EVENT_IOC_DISABLE, 0);
	gauges_look(counting->gauges, true);
	if (counting->newcomers)
		newcomers_note_gap(counting->newcomers);
	return NULL;
}

static uint64_t nanoseconds_between(struct timeval from, struct timeval to)
{
	return (to.tv_sec - from.tv_sec) * SECOND + (to.tv_usec - from.tv_usec) * MICROSECOND;
}

void counting_set_usage(struct counting *counting, const struct rusage *before, const struct rusage *after)
{
	counting->has_usage = true;
	counting->user = nanoseconds_between(before->ru_utime, after->ru_utime);
	counting->system = nanoseconds_between(before->ru_stime, after->ru_stime);
	counting->switches = after->ru_nvcsw + after->ru_nivcsw - before->ru_nvcsw - before->ru_nivcsw;
}

void counting_drop(struct counting **owner)
{
	SCOPED(memory_drop) struct counting *counting = TAKE(*owner);
	if (!counting)
		return;
	newcomers_drop(&counting->newcomers);
	meters_close(counting);
	prober_drop(&counting->prober);
	gauges_drop(&counting->gauges);
	VEC_FREE(&counting->places);
	VEC_FREE(&counting->spots);
}
