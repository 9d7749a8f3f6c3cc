/* Gives each thread that a started command creates its own meters. Inherited counters would be exact, but
 * give only a sum: Linux 6.1 and 6.12 do not send the records that tell a thread's share when it ends. */
#include "os/proc.h"
#include "out/text.h"
#include "source/count/internal.h"
#include "source/perf/taps.h"

enum {
	RING_SIZE = 128 << 10
};

struct newcomer {
	uint32_t place;
	size_t first_meter, end_meter;
};

struct newcomers {
	struct counting *counting;
	struct event_sink sink;
	struct taps taps; /* One inherited clock, which also reports forks, names and exits. */
	struct map threads;
};

static struct tally_place *place_of(const struct newcomers *newcomers, uint32_t tid)
{
	const struct newcomer *thread = map_find(&newcomers->threads, &tid);
	return thread ? &newcomers->counting->places.items[thread->place] : NULL;
}

static struct error *welcome(struct newcomers *newcomers, const struct event *fork)
{
	struct counting *counting = newcomers->counting;
	const struct tally_place *parent = place_of(newcomers, fork->task.parent_tid);
	struct newcomer thread = { .first_meter = counting->meters.count };
	thread.place = spots_add_thread(counting, (pid_t)fork->tid, parent ? parent->name : "?");
	VEC_PUSH(&counting->spots, { (pid_t)fork->tid, PERF_ANY, thread.place, thread.place });
	TRY(meters_open(counting, counting->spots.count - 1));
	thread.end_meter = counting->meters.count;
	*(struct newcomer *)map_put(&newcomers->threads, &fork->tid, NULL) = thread;
	/* The record of a new name may have come first, through another CPU's ring. */
	struct proc_status status;
	if (proc_status((pid_t)fork->tid, &status))
		place_rename(&counting->places.items[thread.place], status.comm);
	return NULL;
}

/* Or a long build would run out of descriptors. */
static void retire(const struct newcomers *newcomers, const struct newcomer *thread)
{
	for (size_t i = thread->first_meter; i < thread->end_meter; i++) {
		struct meter *meter = &newcomers->counting->meters.items[i];
		if (meter->kind != METER_EVENT)
			continue;
		meter_read(meter->fd, &meter->last);
		meter->kind = METER_FIXED;
		close(TAKE_FD(meter->fd));
	}
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct newcomers *newcomers = CONTAINER_OF(sink, struct newcomers, sink);
	const struct newcomer *thread = map_find(&newcomers->threads, &event->tid);
	if (event->kind == EVENT_TASK)
		return welcome(newcomers, event);
	if (thread && event->kind == EVENT_EXIT)
		retire(newcomers, thread);
	else if (thread && event->comm)
		place_rename(place_of(newcomers, event->tid), event->comm);
	return NULL;
}

struct error *newcomers_open(struct counting *counting)
{
	struct newcomers *newcomers = counting->newcomers = NEW(struct newcomers);
	pid_t first = counting->config.pids.items[0];
	newcomers->counting = counting;
	newcomers->sink.accept = accept_event;
	newcomers->threads = MAP_OF(uint32_t, struct newcomer);
	map_put(&newcomers->threads, &first, NULL);
	TRY(rings_open(&newcomers->taps.rings, (struct ring_plan){ .size = RING_SIZE, .prompt = true }));
	struct channel clock = { .attr = perf_base_attr(), .program = -1 };
	clock.attr.config = PERF_COUNT_SW_TASK_CLOCK;
	clock.attr.comm = clock.attr.task = clock.attr.inherit = clock.attr.enable_on_exec = 1;
	VEC_PUSH(&newcomers->taps.channels, clock);
	return taps_open(&newcomers->taps, first);
}

int newcomers_ready_fd(const struct newcomers *newcomers)
{
	return newcomers->taps.rings.epoll_fd;
}

struct error *newcomers_drain(struct newcomers *newcomers)
{
	return taps_read_tasks(&newcomers->taps, &newcomers->sink);
}

/* A thread's event is enabled for as long as the thread is on a CPU. */
void newcomers_note_gap(const struct newcomers *newcomers)
{
	const struct counting *counting = newcomers->counting;
	uint64_t used = taps_count(&newcomers->taps, newcomers->taps.channels.items), covered = 0;
	uint32_t next_place = 0;
	VEC_EACH(meter, &counting->meters) {
		struct raw_count raw = meter->last;
		if (meter->kind == METER_EVENT)
			meter_read(meter->fd, &raw);
		if (raw.enabled && meter->spot.place >= next_place) {
			covered += raw.enabled;
			next_place = meter->spot.place + 1;
		}
	}
	if (counting->places.count > 1 && covered && covered < used && counting->config.from_exec)
		note_once(counting->config.notes,
			  "a new thread is counted from when sonde notices it, which leaves out %s of the %s "
			  "of CPU time",
			  figure_duration(used - covered).text, figure_duration(used).text);
}

void newcomers_drop(struct newcomers **owner)
{
	SCOPED(memory_drop) struct newcomers *newcomers = TAKE(*owner);
	if (!newcomers)
		return;
	taps_close(&newcomers->taps);
	rings_close(&newcomers->taps.rings);
	VEC_FREE(&newcomers->taps.channels);
	map_free(&newcomers->threads);
}
