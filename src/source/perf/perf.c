#include "source/perf/perf.h"

#include "base/clock.h"
#include "os/proc.h"
#include "out/text.h"
#include "source/perf/attach.h"
#include "source/perf/decode.h"
#include "source/perf/existing.h"
#include "source/perf/points.h"

#define MODERATE_INTERVAL (500 * MICROSECOND)

enum {
	RING_FOR_SWITCHES = 2 << 20,
	RING_FOR_MAPPINGS = 512 << 10,
	STACK_COPY_MIN = 4096,
	/* A ring holds at least so many samples, and those of so many milliseconds. */
	RING_SAMPLES_MIN = 32,
	RING_MILLISECONDS_MIN = 32,
	/* Unsampled time is worth a note from this part of the whole, and from so many samples. */
	SHORTFALL_FRACTION = 5,
	SHORTFALL_SAMPLES = 20,
};

struct perf_source {
	struct source source;
	struct perf_config config; /* With its own `pids`, and no `counters`. */
	struct counters parsed;    /* Owns the texts in `counters`. */
	struct counter counters[PERF_COUNTERS_MAX];
	size_t counter_count;
	struct points *points; /* Or NULL. */
	struct taps taps;
	struct buffer notes;          /* A line each. */
	VEC(struct decoder) decoders; /* One for each ring. */
};

static struct perf_source *perf_of(const struct source *source)
{
	return CONTAINER_OF(source, struct perf_source, source);
}

static bool copies_stacks(const struct perf_source *perf)
{
	return perf->config.sample_program < 0 && !perf->config.mappings_only;
}

static bool reports_tasks(const struct perf_source *perf)
{
	return perf->config.sample_program < 0;
}

static struct error *add_counter(struct perf_source *perf, const struct counter *parsed)
{
	if (perf->counter_count == PERF_COUNTERS_MAX)
		return error_usage("at most %d events can be sampled at once", PERF_COUNTERS_MAX);
	struct counter *counter = &perf->counters[perf->counter_count];
	*counter = *parsed;
	if (!counter->hz && !counter->period) { /* Its own terms come first. */
		counter->hz = perf->config.hz;
		counter->period = perf->config.period;
	}
	TRY(counter_settle(counter, &perf->notes));
	for (const struct counter *other = perf->counters; other < counter; other++)
		if (strcmp(other->name, counter->name) == 0)
			return NULL;
	perf->counter_count++;
	return NULL;
}

static struct error *choose_counters(struct perf_source *perf, const text_list *names)
{
	const text_list usual = { (const char *[]){ "cycles" }, 1, 1 };
	TRY(counters_parse(names->count ? names : &usual, &perf->parsed));
	if (perf->config.period > INT64_MAX)
		return error_usage("the sampling period is too large");
	VEC_EACH(counter, &perf->parsed.each)
		if (!counter_is_point(counter))
			TRY(add_counter(perf, counter));
	return points_open(&perf->config, &perf->parsed, &perf->points);
}

static struct ring_plan plan_rings(const struct perf_source *perf)
{
	if (copies_stacks(perf) || perf->points)
		return (struct ring_plan){ .size = RING_SIZE_MAX };
	if (perf->config.switches)
		return (struct ring_plan){ .size = RING_FOR_SWITCHES };
	/* The program cannot unwind through a file until sonde has heard of it. */
	return (struct ring_plan){ .size = RING_FOR_MAPPINGS, .prompt = true };
}

/* A sample takes its full size in the ring, however little stack there is. Better cut than lost. */
static uint32_t choose_stack_copy(struct perf_source *perf)
{
	const struct rings *rings = &perf->taps.rings;
	size_t per_second = perf_source_hz(&perf->source) * perf->counter_count;
	size_t samples = MAX(RING_SAMPLES_MIN, per_second * RING_MILLISECONDS_MIN / 1000);
	size_t size = MAX(rings->size / samples, STACK_COPY_MIN) & ~(sizeof(uint64_t) - 1);
	if (size >= STACK_COPY_MAX)
		return STACK_COPY_MAX;
	buffer_printf(&perf->notes, "only %s of each stack is copied, so that buffers of %s keep up\n",
		      figure_bytes(size).text, figure_bytes(rings->size).text);
	return size;
}

static void add_channel(struct perf_source *perf, struct channel channel)
{
	channel.per_cpu |= !perf->config.pids.count;
	channel.attr.inherit = !channel.per_cpu && !perf->config.alone;
	channel.attr.enable_on_exec = !channel.per_cpu && perf->config.from_exec;
	VEC_PUSH(&perf->taps.channels, channel);
}

static void add_side_band(struct perf_source *perf)
{
	struct channel maps = { .attr = perf_base_attr(), .carries = "mapping records", .program = -1 };
	maps.attr.mmap = maps.attr.mmap2 = maps.attr.build_id = 1;
	maps.attr.comm = maps.attr.comm_exec = maps.attr.task = 1;
	maps.attr.disabled = perf->config.from_exec;
	add_channel(perf, maps);

	struct channel switches = { .attr = perf_base_attr(), .carries = "context switches", .program = -1 };
	switches.attr.context_switch = 1;
	if (perf->config.switches)
		add_channel(perf, switches);
}

/* A thread's own clock starts afresh, so it never samples one that runs for less than an interval. A CPU's
 * clock does, but interrupts every other process too, which only a moderate rate justifies. */
static bool samples_cpus(const struct perf_source *perf, const struct counter *counter)
{
	return !copies_stacks(perf) &&
	       (perf->config.sample_cpus || counter_interval(counter) >= MODERATE_INTERVAL);
}

static void add_samplers(struct perf_source *perf)
{
	uint32_t stack_copy = copies_stacks(perf) && perf->counter_count ? choose_stack_copy(perf) : 0;
	for (size_t i = 0; i < perf->counter_count; i++) {
		struct channel channel = {
			.attr = counter_attr(&perf->counters[i]),
			.carries = "samples",
			.counter = &perf->counters[i],
			.program = perf->config.sample_program,
			.cookie = i,
			.per_cpu = samples_cpus(perf, &perf->counters[i]),
		};
		/* Some PMUs refuse the flag. The idle task's samples are then dropped later. */
		channel.attr.exclude_idle |= channel.attr.type == PERF_TYPE_SOFTWARE;
		if (stack_copy)
			decode_ask_for_stacks(&channel.attr, stack_copy);
		else if (channel.attr.precise_ip) /* Otherwise the kernel denies it bpf_get_stack. */
			channel.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
		add_channel(perf, channel);
	}
}

static void add_points(struct perf_source *perf)
{
	SCOPED(vec_drop) channel_list channels = { 0 };
	if (perf->points)
		points_list_channels(perf->points, &channels);
	VEC_EACH(channel, &channels)
		add_channel(perf, *channel);
}

static struct error *open_taps(struct perf_source *perf)
{
	pid_list *pids = &perf->config.pids;
	if (pids->count && perf->config.from_exec)
		TRY(taps_open(&perf->taps, pids->items[0]));
	else if (pids->count)
		TRY(attach_threads(&perf->taps, pids, &perf->notes));
	return taps_open(&perf->taps, PERF_ANY);
}

static struct error *emit_loss(struct event_sink *sink, const struct ring *ring, const char *what,
			       uint64_t count)
{
	struct event event = {
		.kind = EVENT_LOSS, .cpu = ring->cpu, .time = clock_now(), .loss = { what, count }
	};
	return count ? sink->accept(sink, &event) : NULL;
}

/* The ring's own record of a loss does not say what was lost, and is written only once there is room. */
static struct error *emit_overflow(struct perf_source *perf, const struct ring *ring, struct event_sink *sink)
{
	VEC_EACH(channel, &perf->taps.channels)
		TRY(emit_loss(sink, ring, channel->carries, taps_take_lost(&perf->taps, channel, ring)));
	return NULL;
}

static struct error *emit_note(struct event_sink *sink, uint64_t time, const char *text)
{
	return sink->accept(sink, &(struct event){ .kind = EVENT_NOTE, .time = time, .note.text = text });
}

/* A clock counts all of its threads' time, so it tells how much of that the samples missed. */
static struct error *emit_shortfall(const struct perf_source *perf, const struct channel *channel,
				    struct event_sink *sink)
{
	const struct counter *counter = channel->counter;
	uint64_t interval = counter ? counter_interval(counter) : 0;
	if (!interval || channel->per_cpu || channel->attr.exclude_user || !copies_stacks(perf) ||
	    perf->config.gaps_filled)
		return NULL;
	uint64_t used = taps_count(&perf->taps, channel);
	if (used < counter->sampled + MAX(used / SHORTFALL_FRACTION, SHORTFALL_SAMPLES * interval))
		return NULL;
	SCOPED(memory_drop)
	char *text = xasprintf("the samples cover %s of the %s of CPU time used; among the rest are "
			       "%sthreads that run for under %s",
			       figure_duration(counter->sampled).text, figure_duration(used).text,
			       counter_sees_kernel(counter) ? "" : "time in the kernel, and ",
			       figure_duration(interval).text);
	return emit_note(sink, clock_now(), text);
}

static struct error *perf_start(struct source *source, uint64_t start, struct event_sink *sink)
{
	struct perf_source *perf = perf_of(source);
	struct decoder decoder = { .counters = &perf->taps.counters,
				   .since = start,
				   .tasks = reports_tasks(perf) };
	VEC_EACH(ring, &perf->taps.rings.each) {
		decoder.cpu = ring->cpu;
		VEC_PUSH(&perf->decoders, decoder);
	}
	char *rest = (char *)buffer_text(&perf->notes);
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		TRY(emit_note(sink, start, line));
	TRY(taps_enable(&perf->taps));
	if (perf->points)
		TRY(points_start(perf->points, &perf->taps, start, sink));
	if (perf->config.from_exec || perf->config.only_new)
		return NULL;
	if (perf->config.pids
		    .count) /* The records of those forked since the attach are older than `start`. */
		proc_add_descendants(&perf->config.pids);
	struct existing wanted = { sink, start, reports_tasks(perf), perf->config.switches };
	return existing_emit(&wanted, &perf->config.pids);
}

static int perf_ready_fd(const struct source *source)
{
	return perf_of(source)->taps.rings.epoll_fd;
}

static struct error *drain_ring(struct perf_source *perf, struct ring *ring, struct decoder *decoder)
{
	struct event_sink *sink = decoder->sink;
	decoder->throttles = decoder->shielded = 0;
	decoder->overflowed = false;
	TRY(ring_read(ring, decode_record, decoder));
	TRY(emit_loss(sink, ring, "runs of samples that the kernel throttled", decoder->throttles));
	if (perf->config.pids.count)
		TRY(emit_loss(sink, ring,
			      "runs of set-user-ID or unreadable programs, which the kernel hides",
			      decoder->shielded));
	return decoder->overflowed ? emit_overflow(perf, ring, sink) : NULL;
}

static struct error *perf_drain(struct source *source, struct event_sink *sink)
{
	struct perf_source *perf = perf_of(source);
	for (size_t i = 0; i < perf->decoders.count; i++) {
		perf->decoders.items[i].sink = perf->points ? points_sink(perf->points, sink) : sink;
		TRY(drain_ring(perf, &perf->taps.rings.each.items[i], &perf->decoders.items[i]));
	}
	return NULL;
}

static struct error *perf_stop(struct source *source, struct event_sink *sink)
{
	struct perf_source *perf = perf_of(source);
	if (perf->points)
		TRY(points_stop(perf->points, sink));
	taps_disable(&perf->taps);
	TRY(perf_drain(source, sink));
	VEC_EACH(ring, &perf->taps.rings.each)
		TRY(emit_overflow(perf, ring, sink));
	VEC_EACH(channel, &perf->taps.channels)
		TRY(emit_shortfall(perf, channel, sink));
	return NULL;
}

static void perf_close(struct source *source)
{
	struct perf_source *perf = perf_of(source);
	points_drop(&perf->points);
	taps_close(&perf->taps);
	rings_close(&perf->taps.rings);
	VEC_FREE(&perf->taps.channels);
	VEC_FREE(&perf->decoders);
	VEC_FREE(&perf->config.pids);
	counters_free(&perf->parsed);
	buffer_free(&perf->notes);
	free(perf);
}

static struct source *perf_new(const struct perf_config *config)
{
	static const struct source_ops ops = { perf_start, perf_ready_fd, perf_drain, perf_stop, perf_close };
	struct perf_source *perf = NEW(struct perf_source);
	perf->source.ops = &ops;
	perf->config = *config;
	perf->config.counters = (text_list){ 0 };
	perf->config.pids = (pid_list){ 0 };
	VEC_EACH(pid, &config->pids)
		VEC_PUSH(&perf->config.pids, *pid);
	perf->taps.rings.epoll_fd = -1;
	perf->taps.counters = MAP_OF(uint64_t, const struct counter *);
	return &perf->source;
}

struct error *perf_source_open(const struct perf_config *config, struct source **out)
{
	SCOPED(source_drop) struct source *source = perf_new(config);
	struct perf_source *perf = perf_of(source);
	if (!config->mappings_only)
		TRY(choose_counters(perf, &config->counters));
	struct rings *rings = &perf->taps.rings;
	TRY(rings_open(rings, plan_rings(perf)));
	if (rings_are_cramped(rings))
		buffer_printf(&perf->notes,
			      "buffers were cut to %s a CPU to fit the limit on locked memory (ulimit -l)\n",
			      figure_bytes(rings->size).text);
	add_side_band(perf);
	add_samplers(perf);
	add_points(perf);
	TRY(open_taps(perf));
	*out = TAKE(source);
	return NULL;
}

const char *perf_source_counter(const struct source *source, size_t index)
{
	const struct perf_source *perf = perf_of(source);
	return index < perf->counter_count ? perf->counters[index].name : NULL;
}

const char *perf_source_only_event(const struct source *source)
{
	const struct perf_source *perf = perf_of(source);
	if (perf->points)
		return perf->parsed.each.count == 1 ? perf->parsed.each.items[0].name : NULL;
	return perf->counter_count == 1 ? perf->counters[0].name : NULL;
}

uint32_t perf_source_hz(const struct source *source)
{
	const struct perf_source *perf = perf_of(source);
	return perf->config.period ? 0 : perf->counters[0].hz;
}

bool perf_source_sees_kernel(const struct source *source)
{
	const struct perf_source *perf = perf_of(source);
	for (size_t i = 0; i < perf->counter_count; i++)
		if (counter_sees_kernel(&perf->counters[i]))
			return true;
	return !perf->counter_count;
}
