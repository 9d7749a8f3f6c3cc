/* Turns the meters into a tally. */
#include "base/clock.h"
#include "base/map.h"
#include "source/count/internal.h"

static const struct counter *counter_of(const struct counting *counting, const struct meter *meter)
{
	return &counting->config.counters->each.items[meter->counter];
}

/* GAUGES for the times that need none. */
static enum gauge gauge_of(const struct counter *counter)
{
	static const enum gauge gauges[] = {
		[TOOL_DURATION] = GAUGES,           [TOOL_USER_TIME] = GAUGES,
		[TOOL_SYSTEM_TIME] = GAUGES,        [TOOL_RUN_DELAY] = GAUGE_RUN_DELAY,
		[TOOL_FREQUENCY] = GAUGE_FREQUENCY, [TOOL_THERMAL] = GAUGE_THERMAL,
		[TOOL_QUOTA] = GAUGE_QUOTA,
	};
	return counter->type == COUNTER_TYPE_TOOL ? gauges[counter->config] : GAUGE_SWITCHES;
}

unsigned gauges_wanted(const struct counting *counting)
{
	unsigned wanted = 0;
	VEC_EACH(meter, &counting->meters)
		if (meter->kind == METER_GAUGE)
			wanted |= 1U << gauge_of(counter_of(counting, meter));
	return wanted;
}

static bool has_whole_usage(const struct counting *counting)
{
	const struct counting_config *config = &counting->config;
	return counting->has_usage && config->from_exec && !config->in_intervals && !config->no_inherit &&
	       config->split == SPLIT_NONE;
}

/* The next three return COUNT_COUNTED once they have set the meter's `now`. */
static enum count_state read_time(const struct counting *counting, struct meter *meter, uint64_t wall)
{
	const struct counter *counter = counter_of(counting, meter);
	if (counter_is_tool(counter, TOOL_DURATION))
		meter->now.value = wall;
	else if (!counting->has_usage || counting->config.in_intervals)
		return COUNT_NOT_SUPPORTED;
	else if (counter_is_tool(counter, TOOL_USER_TIME))
		meter->now.value = counting->user;
	else
		meter->now.value =
			counter_is_tool(counter, TOOL_SYSTEM_TIME) ? counting->system : counting->switches;
	return COUNT_COUNTED;
}

/* A figure for the whole target is taken by the first spot's meter alone. */
static enum count_state read_gauge(const struct counting *counting, struct meter *meter, uint64_t wall)
{
	const struct counting_config *config = &counting->config;
	enum gauge gauge = gauge_of(counter_of(counting, meter));
	struct spot spot = meter->spot;
	bool divides = spot.tid == PERF_ANY ? gauge != GAUGES && gauge != GAUGE_QUOTA
					    : config->split == SPLIT_THREAD && gauge <= GAUGE_FREQUENCY;
	if (!divides && (spot.tid != counting->spots.items->tid || spot.cpu != counting->spots.items->cpu))
		return COUNT_ELSEWHERE;
	if (!divides && gauge <= GAUGE_FREQUENCY && config->split != SPLIT_NONE)
		return COUNT_NOT_SUPPORTED;
	meter->now.enabled = meter->now.running = wall;
	if (gauge == GAUGES || (gauge == GAUGE_SWITCHES && has_whole_usage(counting)))
		return read_time(counting, meter, wall);
	struct gauge_reading reading;
	if (!gauges_read(counting->gauges, gauge, divides ? spot.tid : PERF_ANY,
			 divides ? spot.cpu : PERF_ANY, &reading))
		return COUNT_NOT_SUPPORTED;
	meter->now.value = reading.value;
	if (gauge == GAUGE_FREQUENCY)
		meter->now.enabled = meter->now.running = reading.weight;
	return reading.seen ? COUNT_COUNTED : COUNT_NOT_COUNTED;
}

static enum count_state read_meter(const struct counting *counting, struct meter *meter, uint64_t wall)
{
	switch (meter->kind) {
	case METER_EVENT:
		return meter_read(meter->fd, &meter->now) ? COUNT_COUNTED : COUNT_NOT_COUNTED;
	case METER_GAUGE:
		return read_gauge(counting, meter, wall);
	case METER_PROBE:
		meter->now = probe_meter_read(counting, meter, wall);
		return COUNT_COUNTED;
	case METER_FIXED:
		meter->now = meter->last;
		return COUNT_COUNTED;
	case METER_UNFIT:
		return COUNT_NOT_COUNTED;
	default:
		return COUNT_NOT_SUPPORTED;
	}
}

static struct raw_count *whole_of(struct map *wholes, size_t counter, const struct meter *meter)
{
	return map_put(wholes, (uint32_t[]){ counter, meter->spot.whole }, NULL);
}

static bool always_runs(const struct counter *counter)
{
	return !counter->group &&
	       (counter->type == PERF_TYPE_SOFTWARE || counter->type == PERF_TYPE_TRACEPOINT);
}

/* For a thread's event on one CPU, the kernel's time enabled is often wrong by half. The time for which an
 * event ran that needs no hardware is the true one. */
static struct raw_count corrected_whole(const struct counting *counting, struct map *wholes,
					const struct meter *meter)
{
	const struct counting_config *config = &counting->config;
	struct raw_count whole = *whole_of(wholes, meter->counter, meter);
	if (meter->spot.tid == PERF_ANY || meter->spot.cpu == PERF_ANY || meter->kind == METER_GAUGE ||
	    meter->kind == METER_PROBE)
		return whole;
	if (always_runs(counter_of(counting, meter)))
		return (struct raw_count){ whole.value, whole.running, whole.running };
	VEC_EACH(other, &config->counters->each)
		if (always_runs(other) && !counter_needs_kernel(other))
			whole.enabled =
				whole_of(wholes, other - config->counters->each.items, meter)->running;
	return whole;
}

static void add_meter(const struct counting *counting, const struct meter *meter, struct raw_count part,
		      struct raw_count whole, struct count *count)
{
	const struct counter *counter = counter_of(counting, meter);
	/* The PMU of one type of core misses nothing while the thread is on another. */
	bool partial = counter->cpus && meter->spot.tid != PERF_ANY;
	count_add(count, part, whole, counter->scale, !counting->config.no_scale && !partial);
}

static void finish_gauges(const struct counting *counting, struct tally *tally)
{
	uint64_t missed = counting->config.pids.count ? gauges_missed(counting->gauges) : 0;
	VEC_EACH(meter, &counting->meters) {
		const struct counter *counter = counter_of(counting, meter);
		struct count *count = tally_count(tally, meter->spot.place, meter->counter);
		if (meter->kind != METER_GAUGE || count->state != COUNT_COUNTED || !missed)
			continue;
		enum gauge gauge = gauge_of(counter);
		count->lower_bound =
			gauge == GAUGE_RUN_DELAY || (gauge == GAUGE_SWITCHES && !has_whole_usage(counting));
		if (count->lower_bound && counting->stop)
			note_once(counting->config.notes,
				  "%s leaves out threads that ended between two of sonde's looks",
				  counter->label);
	}
	for (size_t i = 0; i < tally->counts.count; i++) {
		struct count *count = &tally->counts.items[i];
		const struct counter *counter = &tally->counters->each.items[i % tally->counters->each.count];
		if (counter_is_tool(counter, TOOL_FREQUENCY) && count->running > 0)
			count->value /= count->running;
	}
}

void counting_read(struct counting *counting, bool interval, struct tally *into)
{
	uint64_t end = counting->stop ?: clock_now();
	*into = (struct tally){
		.counters = counting->config.counters,
		.split = counting->config.split,
		.wall = end - (interval ? counting->last_interval : counting->start),
		.time = interval ? end - counting->start : 0,
		.has_usage = counting->has_usage && !interval,
		.user = counting->user,
		.system = counting->system,
	};
	VEC_EACH(place, &counting->places)
		tally_add_place(into, place);
	if (!counting->stop)
		gauges_look(counting->gauges, true);

	SCOPED(map_free) struct map wholes = MAP_OF(uint32_t[2], struct raw_count);
	VEC_EACH(meter, &counting->meters) {
		meter->before = interval ? meter->now : (struct raw_count){ 0 };
		meter->state = read_meter(counting, meter, end - counting->start);
		if (meter->state == COUNT_COUNTED)
			raw_join(whole_of(&wholes, meter->counter, meter),
				 raw_minus(meter->now, meter->before));
	}
	VEC_EACH(meter, &counting->meters) {
		struct count *count = tally_count(into, meter->spot.place, meter->counter);
		if (meter->state == COUNT_COUNTED)
			add_meter(counting, meter, raw_minus(meter->now, meter->before),
				  corrected_whole(counting, &wholes, meter), count);
		else
			count->state = MAX(count->state, meter->state);
	}
	finish_gauges(counting, into);
	counting->last_interval = end;
}
