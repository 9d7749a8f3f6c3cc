#include "source/hit_feed.h"

#include "base/clock.h"
#include "os/proc.h"
#include "source/perf/perf.h"
#include "source/processes.h"
#include "source/sorter.h"

struct hit_feed {
	struct event_sink sink, *next;
	struct source *perf;
	struct sorter sorter;
	struct processes processes; /* For the names of threads. */
	uint64_t drained;
	uint32_t own_pid;
};

/* Showing sonde's own hits would cause more of them. */
static struct error *accept_sorted(struct event_sink *sink, const struct event *original)
{
	struct hit_feed *feed = CONTAINER_OF(sink, struct hit_feed, sink);
	if (original->kind == EVENT_MAP)
		return NULL;
	struct event event = *original;
	event.capture = NULL;
	event.comm = processes_follow(&feed->processes, original);
	switch (event.kind) {
	case EVENT_SAMPLE:
		event.comm = event.comm ? event.comm : "";
		return event.pid == feed->own_pid ? NULL : feed->next->accept(feed->next, &event);
	case EVENT_FORMAT:
	case EVENT_KERNEL_NAME:
	case EVENT_NOTE:
	case EVENT_LOSS:
		return feed->next->accept(feed->next, &event);
	default:
		return NULL;
	}
}

struct error *hit_feed_open(const struct trace_config *config, const struct target *target,
			    struct hit_feed **out)
{
	SCOPED(hit_feed_drop) struct hit_feed *feed = NEW(struct hit_feed);
	SCOPED(vec_drop) pid_list pids = { 0 };
	feed->sink.accept = accept_sorted;
	feed->own_pid = getpid();
	sorter_init(&feed->sorter);
	processes_init(&feed->processes);
	VEC_EACH(pid, &target->named)
		VEC_PUSH(&pids, *pid);
	if (config->follow && !target->from_exec)
		proc_add_descendants(&pids);
	struct perf_config perf = { .pids = pids,
				    .from_exec = target->from_exec,
				    .counters = config->points,
				    .sample_program = -1,
				    .alone = !config->follow };
	TRY(perf_source_open(&perf, &feed->perf));
	TRY(feed->perf->ops->start(feed->perf, clock_now(), &feed->sorter.sink));
	*out = TAKE(feed);
	return NULL;
}

struct error *hit_feed_release(struct hit_feed *feed, uint64_t time, struct event_sink *sink)
{
	feed->next = sink;
	if (time >= feed->drained) {
		feed->drained = clock_now();
		TRY(feed->perf->ops->drain(feed->perf, &feed->sorter.sink));
	}
	return sorter_release(&feed->sorter, time, &feed->sink);
}

struct error *hit_feed_finish(struct hit_feed *feed, struct event_sink *sink)
{
	feed->next = sink;
	TRY(feed->perf->ops->stop(feed->perf, &feed->sorter.sink));
	return sorter_release(&feed->sorter, UINT64_MAX, &feed->sink);
}

void hit_feed_drop(struct hit_feed **owner)
{
	struct hit_feed *feed = TAKE(*owner);
	if (!feed)
		return;
	source_drop(&feed->perf);
	sorter_free(&feed->sorter);
	processes_free(&feed->processes);
	free(feed);
}
