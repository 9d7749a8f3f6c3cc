#include "source/perf/points.h"

#include <errno.h>

#include "base/clock.h"
#include "out/text.h"
#include "probe/filter.h"
#include "probe/tracefs.h"
#include "source/ebpf/prober.h"
#include "source/perf/decode.h"
#include "sym/kernel.h"

struct point {
	struct counter *counter;
	const char *format;
	struct layout *layout;     /* Only where it is needed. */
	bool names_functions;      /* Its format prints some field as a kernel function. */
	struct hit_filter *filter; /* For a probe, or NULL. */
	uint64_t hits;
};

struct points {
	struct event_sink sink, *next;
	uint32_t stack_bytes;
	uint64_t start; /* The time of what must precede every hit. */
	VEC(struct point) tracepoints, probes;
	struct map by_name;     /* From the address of a tracepoint's name to its point. */
	struct counter carrier; /* The one perf event that all probes write to. */
	struct prober *prober;

	struct kernel_symbols symbols;
	bool symbols_tried;
	struct map named; /* The addresses whose functions were emitted. */
	struct arena arena;
};

static struct error *prepare_tracepoint(struct points *points, struct point *point)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *name = point->counter->name;
	TRY(tracepoint_format(point->counter->event, &text));
	point->format = arena_printf(&points->arena, "%s", buffer_text(&text));
	for (const char *at = point->format; (at = strstr(at, "%p")); at++)
		point->names_functions |= at[2] && strchr("sSfF", at[2]);
	*(struct point **)map_put(&points->by_name, &name, NULL) = point;
	return point->names_functions ? layout_parse(name, point->format, &point->layout) : NULL;
}

static struct error *prepare_probes(struct points *points, const struct perf_config *config)
{
	SCOPED(vec_drop) text_list names = { 0 };
	VEC_EACH(point, &points->probes)
		VEC_PUSH(&names, point->counter->event);
	TRY(prober_open(
		&(struct prober_config){ names, config->pids, config->from_exec, .follow = !config->alone },
		&points->prober));
	VEC_EACH(point, &points->probes) {
		point->format = prober_plan(points->prober, point - points->probes.items)->format;
		if (!point->counter->filter)
			continue;
		TRY(layout_parse(point->counter->name, point->format, &point->layout));
		TRY(hit_filter_parse(point->counter->filter, point->layout, &point->filter));
	}
	points->carrier = (struct counter){ .type = PERF_TYPE_SOFTWARE,
					    .config = PERF_COUNT_SW_BPF_OUTPUT,
					    .period = 1 };
	return NULL;
}

static struct error *emit(struct points *points, const struct event *event)
{
	return points->next->accept(points->next, event);
}

static struct error *name_functions(struct points *points, const struct point *point, const struct event *hit)
{
	if (!points->symbols_tried)
		error_ignore(kernel_symbols_read(&points->symbols, "/proc/kallsyms"));
	points->symbols_tried = true;
	VEC_EACH(field, &point->layout->fields) {
		struct event event = { .kind = EVENT_KERNEL_NAME, .time = points->start };
		uint64_t address = layout_value(point->layout, field, hit->sample.record).number;
		if (field->size != sizeof address || map_find(&points->named, &address))
			continue;
		event.kernel_name.address = address;
		event.kernel_name.function =
			kernel_symbols_find(&points->symbols, address, &event.kernel_name.offset);
		if (!event.kernel_name.function)
			continue;
		map_put(&points->named, &address, NULL);
		TRY(emit(points, &event));
	}
	return NULL;
}

static struct error *accept_probe_hit(struct points *points, struct event hit)
{
	struct cursor c = cursor_over(hit.sample.record);
	uint64_t number = cursor_u64(&c);
	struct point *point = number < points->probes.count ? &points->probes.items[number] : NULL;
	if (!point || (point->filter && !hit_filter_takes(point->filter, hit.sample.record)) ||
	    ++point->hits % point->counter->period)
		return NULL;
	hit.sample.counter = point->counter->name;
	hit.sample.period = point->counter->period;
	return emit(points, &hit);
}

/* The idle task has the id 0, as have threads outside sonde's pid namespace. Only the record tells them
 * apart. */
static bool is_idle(const struct points *points, const struct event *hit)
{
	struct cursor c = cursor_over(hit->sample.record);
	cursor_u32(&c);
	return !hit->tid && (hit->sample.counter == points->carrier.name || !cursor_u32(&c));
}

static struct error *accept_event(struct event_sink *sink, const struct event *original)
{
	struct points *points = CONTAINER_OF(sink, struct points, sink);
	if (!event_is_hit(original))
		return emit(points, original);
	struct event hit = *original;
	hit.comm = is_idle(points, &hit) ? "swapper" : NULL;
	if (hit.sample.counter == points->carrier.name)
		return accept_probe_hit(points, hit);
	struct point **point = map_find(&points->by_name, &hit.sample.counter);
	if (point && (*point)->names_functions)
		TRY(name_functions(points, *point, &hit));
	return emit(points, &hit);
}

static bool is_repeat(const struct counters *counters, const struct counter *counter)
{
	for (const struct counter *other = counters->each.items; other < counter; other++)
		if (other->config == counter->config && strcmp(other->name, counter->name) == 0 &&
		    (other->filter && counter->filter ? !strcmp(other->filter, counter->filter)
						      : other->filter == counter->filter))
			return true;
	return false;
}

struct error *points_open(const struct perf_config *config, struct counters *counters, struct points **out)
{
	SCOPED(points_drop) struct points *points = NEW(struct points);
	points->sink.accept = accept_event;
	points->stack_bytes = config->hit_stack_bytes;
	points->by_name = MAP_OF(const char *, struct point *);
	points->named = MAP_OF(uint64_t, bool);
	VEC_EACH(counter, &counters->each) {
		if (!counter_is_point(counter) || is_repeat(counters, counter))
			continue;
		counter->period = counter->period ? counter->period : MAX(config->period, 1);
		VEC_PUSH(counter->type == COUNTER_TYPE_PROBE ? &points->probes : &points->tracepoints,
			 { .counter = counter });
	}
	VEC_EACH(point, &points->tracepoints)
		TRY(prepare_tracepoint(points, point));
	if (points->probes.count)
		TRY(prepare_probes(points, config));
	if (points->probes.count || points->tracepoints.count)
		*out = TAKE(points);
	return NULL;
}

static void add_channel(const struct points *points, struct counter *counter, channel_list *into)
{
	struct channel channel = { .attr = counter_attr(counter),
				   .carries = "samples",
				   .counter = counter,
				   .program = -1,
				   .per_cpu = counter == &points->carrier };
	/* Some hits have a weight, such as a length of time. Asked for it, the kernel samples every hit. */
	channel.attr.sample_type |=
		PERF_SAMPLE_IP | PERF_SAMPLE_RAW | (counter->period == 1 ? PERF_SAMPLE_PERIOD : 0);
	if (points->stack_bytes)
		decode_ask_for_stacks(&channel.attr, points->stack_bytes);
	counter->members = channel.attr.sample_type;
	VEC_PUSH(into, channel);
}

void points_list_channels(struct points *points, channel_list *into)
{
	VEC_EACH(point, &points->tracepoints)
		add_channel(points, point->counter, into);
	if (points->prober)
		add_channel(points, &points->carrier, into);
}

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ (const uint8_t *)text, strlen(text) };
}

/* Some tracepoints hold the address of a constant string in the kernel. */
static struct error *emit_format(struct points *points, const struct point *point, struct buffer *strings)
{
	struct event event = { .kind = EVENT_FORMAT, .time = points->start };
	event.format.counter = point->counter->name;
	event.format.text = bytes_of(point->format);
	event.format.stacks = points->stack_bytes;
	if (strstr(point->format, "char *") && !text_starts(point->counter->name, "syscalls:")) {
		if (!strings->size)
			error_ignore(tracefs_read(strings, "printk_formats"));
		event.format.strings = buffer_bytes(strings);
	}
	return emit(points, &event);
}

static struct error *emit_notes(struct points *points)
{
	SCOPED(buffer_free) struct buffer notes = { 0 };
	prober_take_notes(points->prober, &notes);
	char *rest = (char *)buffer_text(&notes);
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		TRY(emit(points,
			 &(struct event){ .kind = EVENT_NOTE, .time = clock_now(), .note.text = line }));
	return NULL;
}

struct error *points_start(struct points *points, const struct taps *taps, uint64_t start,
			   struct event_sink *sink)
{
	SCOPED(buffer_free) struct buffer strings = { 0 };
	points->next = sink;
	points->start = start;
	VEC_EACH(point, &points->tracepoints)
		TRY(emit_format(points, point, &strings));
	VEC_EACH(point, &points->probes)
		TRY(emit_format(points, point, &strings));
	if (!points->prober)
		return NULL;
	VEC_EACH(tap, &taps->open)
		if (tap->channel->counter == &points->carrier)
			TRY(prober_connect(points->prober, tap->ring->cpu, tap->fd));
	TRY(prober_attach(points->prober));
	prober_start(points->prober);
	return emit_notes(points);
}

struct event_sink *points_sink(struct points *points, struct event_sink *next)
{
	points->next = next;
	return &points->sink;
}

struct error *points_stop(struct points *points, struct event_sink *sink)
{
	if (!points->prober)
		return NULL;
	points->next = sink;
	prober_stop(points->prober);
	struct event loss = { .kind = EVENT_LOSS,
			      .time = clock_now(),
			      .loss = { "hits of probes", prober_lost(points->prober) } };
	if (loss.loss.count)
		TRY(emit(points, &loss));
	return emit_notes(points);
}

void points_drop(struct points **owner)
{
	struct points *points = TAKE(*owner);
	if (!points)
		return;
	prober_drop(&points->prober);
	VEC_EACH(point, &points->tracepoints)
		layout_drop(&point->layout);
	VEC_EACH(point, &points->probes) {
		hit_filter_drop(&point->filter);
		layout_drop(&point->layout);
	}
	VEC_FREE(&points->tracepoints);
	VEC_FREE(&points->probes);
	map_free(&points->by_name);
	map_free(&points->named);
	kernel_symbols_free(&points->symbols);
	arena_free(&points->arena);
	free(points);
}
