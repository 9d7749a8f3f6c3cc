/* The trace-event format, which Perfetto opens: each thread's stacks as nested slices over time. */
#include "base/clock.h"
#include "out/json.h"
#include "view/export/export.h"

struct slice {
	const struct function *function;
	struct cost own;
};

struct track {
	uint32_t pid, tid;
	const char *name;
	VEC(struct slice) open;
	uint64_t end; /* Of what is drawn so far. */
};

struct writing {
	struct profile_observer observer;
	const struct export *export;
	struct map tracks; /* Thread id to struct track */
	export_frame_list frames;
	uint64_t start, flows;
	struct json json;
};

static void writing_free(struct writing *w)
{
	MAP_EACH(struct track, track, &w->tracks)
		VEC_FREE(&track->open);
	map_free(&w->tracks);
	VEC_FREE(&w->frames);
}

static void begin_event(struct writing *w, const char *phase, const char *name, uint32_t pid, uint32_t tid,
			uint64_t time)
{
	json_object(&w->json, NULL);
	json_string(&w->json, "ph", phase);
	json_string(&w->json, "name", name);
	json_uint(&w->json, "pid", pid);
	json_uint(&w->json, "tid", tid);
	json_number(&w->json, "ts", (double)(time - MIN(time, w->start)) / MICROSECOND);
}

/* A slice's length is only as good as the sampling, so it also carries what was measured in it. */
static void close_slices(struct writing *w, struct track *track, size_t kept)
{
	while (track->open.count > kept) {
		struct slice slice = track->open.items[--track->open.count];
		begin_event(w, "E", slice.function->name, track->pid, track->tid, track->end);
		if (slice.own.count) {
			json_object(&w->json, "args");
			json_uint(&w->json, "count", slice.own.count);
			json_uint(&w->json, "weight", slice.own.weight);
			json_object_end(&w->json);
		}
		json_object_end(&w->json);
	}
}

static void open_slice(struct writing *w, struct track *track, const struct function *function, uint64_t time)
{
	VEC_PUSH(&track->open, { .function = function });
	begin_event(w, "B", function->name, track->pid, track->tid, time);
	json_string(&w->json, "cat", function->module->kind == MODULE_KERNEL ? "kernel" : "user");
	json_object_end(&w->json);
}

static void see_cost(struct profile_observer *observer, const struct profile_key *key,
		     const struct event *sample, struct time_range when, struct cost cost)
{
	struct writing *w = CONTAINER_OF(observer, struct writing, observer);
	struct track *track = map_put(&w->tracks, &key->tid, NULL);
	uint32_t hz = recording_run(w->export->profile->rec)->hz;
	uint64_t interval = hz ? SECOND / hz : MILLISECOND;
	/* A sample stands for the interval before it. */
	if (sample && section_is_time(w->export->section))
		interval = cost.weight;
	uint64_t from = MAX(sample ? when.from - MIN(when.from, interval) : when.from, track->end);
	bool adjoins = from - track->end < interval / 2;

	export_frames(w->export, key, &w->frames);
	size_t shared = 0;
	while (adjoins && shared < MIN(track->open.count, w->frames.count) &&
	       track->open.items[shared].function == w->frames.items[shared]->function)
		shared++;
	close_slices(w, track, shared);
	*track = (struct track){ key->pid, key->tid, key->comm, track->open, MAX(when.to, from) };
	for (size_t i = shared; i < w->frames.count; i++)
		open_slice(w, track, w->frames.items[i]->function, from);
	cost_add(&VEC_LAST(&track->open)->own, cost);
}

static void put_wake_up(struct writing *w, const char *phase, uint32_t pid, uint32_t tid, uint64_t time)
{
	begin_event(w, phase, "wake-up", pid, tid, time);
	json_string(&w->json, "cat", "wake-up");
	json_uint(&w->json, "id", w->flows);
	json_string(&w->json, "bp", "e");
	json_object_end(&w->json);
}

static void see_event(struct profile_observer *observer, const struct event *event)
{
	struct writing *w = CONTAINER_OF(observer, struct writing, observer);
	if (event->kind != EVENT_ENTER || !event->enter.waker.watched || !event->enter.queued ||
	    !filter_takes_time(w->export->profile->filter, event->time))
		return;
	struct party waker = event->enter.waker;
	if (waker.tid == event->tid || !map_find(&w->tracks, &waker.tid) ||
	    !map_find(&w->tracks, &event->tid))
		return;
	w->flows++;
	put_wake_up(w, "s", waker.pid, waker.tid, event->time - event->enter.queued);
	put_wake_up(w, "f", event->pid, event->tid, event->time - 1);
}

static void put_name(struct writing *w, const char *what, const struct track *track)
{
	begin_event(w, "M", what, track->pid, track->tid, 0);
	json_object(&w->json, "args");
	json_string(&w->json, "name", track->name);
	json_object_end(&w->json);
	json_object_end(&w->json);
}

struct error *export_chrome(FILE *out, const struct export *export)
{
	SCOPED(writing_free)
	struct writing w = { { see_event, see_cost },
			     export,
			     MAP_OF(uint32_t, struct track),
			     .start = recording_run(export->profile->rec)->start,
			     .json.out = out };
	json_object(&w.json, NULL);
	json_string(&w.json, "displayTimeUnit", "ms");
	json_array(&w.json, "traceEvents");
	TRY(export_replay(export, &w.observer));
	MAP_EACH(struct track, track, &w.tracks) {
		close_slices(&w, track, 0);
		put_name(&w, "thread_name", track);
		if (track->pid == track->tid)
			put_name(&w, "process_name", track);
	}
	json_array_end(&w.json);
	json_object_end(&w.json);
	return NULL;
}
