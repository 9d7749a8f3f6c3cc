#include "model/chronicle.h"

#include "base/clock.h"

enum {
	/* Up to so many samples and waits, each keeps its own time. */
	FEW_EVENTS = 100000,
	FINE_SLOTS = 1 << 28,
	COARSE_SLOTS = 4096,
	STRETCHES_MAX = 1500000,
	COARSER = 8,
};

static uint32_t slot_of(const struct chronicle *chronicle, uint64_t time)
{
	return MIN((time - MIN(time, chronicle->start)) / chronicle->grain, chronicle->slots - 1);
}

int64_t chronicle_thread(const struct chronicle *chronicle, uint32_t tid)
{
	const uint32_t *place = map_find(&chronicle->by_tid, &tid);
	return place ? (int64_t)*place : -1;
}

/* Nothing is known of a thread before its first event. An id that is `born` again is another thread's. */
static uint32_t thread_for(struct chronicle *chronicle, uint32_t pid, uint32_t tid, uint64_t time, bool born)
{
	bool fresh;
	uint32_t *place = map_put(&chronicle->by_tid, &tid, &fresh);
	if (fresh || born) {
		*place = chronicle->threads.count;
		VEC_PUSH(&chronicle->threads, { pid, tid, "", slot_of(chronicle, time), chronicle->slots - 1,
						.born = born ? time : 0 });
	}
	return *place;
}

static uint32_t use_for(struct chronicle *chronicle, const struct event *event)
{
	bool fresh, in_call = event && event->call != NO_CALL &&
			      recording_run(chronicle->profile->rec)->flags & RUN_CALLS;
	struct use use = { .call = NO_CALL };
	if (in_call)
		use = (struct use){ event->object.kind ? event->object.name : NULL, event->call,
				    event->object.kind };
	uint32_t *place = map_put(&chronicle->uses, &use, &fresh);
	if (fresh)
		*place = chronicle->uses.count - 1;
	return *place;
}

static void add_stretch(struct chronicle *chronicle, struct stretch stretch, struct time_range when,
			struct cost cost)
{
	stretch.first = slot_of(chronicle, when.from);
	stretch.last = slot_of(chronicle, when.to);
	if (chronicle->stretches.count <= STRETCHES_MAX)
		cost_add(map_put(&chronicle->stretches, &stretch, NULL), cost);
}

/* Only its parts in the chosen times. It counts once. */
static void add_wait(struct chronicle *chronicle, struct stretch stretch, struct time_range when)
{
	const struct profile_filter *filter = chronicle->profile->filter;
	uint64_t count = 1;
	for (size_t i = 0; i < MAX(filter->times.count, 1); i++) {
		struct time_range chosen = filter->times.count ? filter->times.items[i] : when,
				  part = { MAX(when.from, chosen.from), MIN(when.to, chosen.to) };
		if (part.from >= part.to)
			continue;
		add_stretch(chronicle, stretch, part,
			    (struct cost){ part.to - part.from, count, part.to - part.from });
		count = 0;
	}
}

static uint32_t kind_of(const struct chronicle *chronicle, const struct profile_key *key)
{
	if (key->activity != ACTIVITY_RUNNING)
		return key->activity == ACTIVITY_WAITING ? STRETCH_WAITING : STRETCH_PREEMPTED;
	uint32_t counter = 0;
	while (chronicle->profile->counters.items[counter] != key->counter)
		counter++;
	return STRETCH_SAMPLES + counter;
}

static void see_cost(struct profile_observer *observer, const struct profile_key *key,
		     const struct event *sample, struct time_range when, struct cost cost)
{
	struct chronicle *chronicle = CONTAINER_OF(observer, struct chronicle, observer);
	if (!key->comm)
		return;
	uint32_t thread = thread_for(chronicle, key->pid, key->tid, when.from, false);
	struct stretch stretch = {
		.stack = profile_key_level(key),
		.thread = thread,
		.kind = kind_of(chronicle, key),
		.use = sample ? use_for(chronicle, sample) : chronicle->threads.items[thread].waits_in,
	};
	if (sample)
		add_stretch(chronicle, stretch, when, cost);
	else
		add_wait(chronicle, stretch, when);
}

static void see_wake_up(struct chronicle *chronicle, const struct event *event, uint32_t thread)
{
	struct time_range queued = { event->time - MIN(event->time, event->enter.queued), event->time };
	uint64_t length = filter_overlap(chronicle->profile->filter, queued);
	uint64_t born = chronicle->threads.items[thread].born;
	add_wait(chronicle,
		 (struct stretch){ .thread = thread, .kind = born ? STRETCH_STARTING : STRETCH_QUEUED },
		 (struct time_range){ born ? born : queued.from, queued.to });
	int64_t waker = event->enter.waker.watched ? chronicle_thread(chronicle, event->enter.waker.tid) : -1;
	if (length && waker >= 0 && waker != thread)
		map_put(&chronicle->wake_ups,
			&(struct wake_up){ slot_of(chronicle, queued.from), waker, thread }, NULL);
}

static void see_calls(struct chronicle *chronicle, const struct event *event)
{
	int64_t thread = chronicle_thread(chronicle, event->tid ? event->tid : event->pid);
	if (thread < 0 || !filter_takes_time(chronicle->profile->filter, event->time))
		return;
	const struct chronicled_thread *life = &chronicle->threads.items[thread];
	uint32_t last = MIN(slot_of(chronicle, event->time), life->last);
	uint32_t first = slot_of(chronicle, event->time - MIN(event->time, CALL_SUM_INTERVAL));
	VEC_PUSH(&chronicle->calls,
		 { MIN(MAX(first, life->first), last), last, thread, use_for(chronicle, event),
		   event->sum.count, event->sum.error ? event->sum.count : 0, event->sum.total });
}

/* Under another name, the filter no longer takes it. */
static void lose_sight(struct chronicle *chronicle, const struct event *event)
{
	int64_t place = chronicle_thread(chronicle, event->tid);
	if (place < 0)
		return;
	struct chronicled_thread *thread = &chronicle->threads.items[place];
	thread->last = MIN(thread->last, slot_of(chronicle, event->time));
	map_remove(&chronicle->by_tid, &event->tid);
}

static void see_event(struct profile_observer *observer, const struct event *event)
{
	struct chronicle *chronicle = CONTAINER_OF(observer, struct chronicle, observer);
	if (event->kind == EVENT_CALL_SUM)
		see_calls(chronicle, event);
	if (event->kind < EVENT_SAMPLE || event->kind > EVENT_ENTER)
		return;
	if (!filter_takes_thread(chronicle->profile->filter, event)) {
		lose_sight(chronicle, event);
		return;
	}
	bool born = event->kind == EVENT_TASK && !event->task.found;
	uint32_t place = thread_for(chronicle, event->pid, event->tid, event->time, born);
	struct chronicled_thread *thread = &chronicle->threads.items[place];
	thread->name = event->comm;
	if (event->kind == EVENT_EXIT)
		thread->last = slot_of(chronicle, event->time);
	else if (event->kind == EVENT_LEAVE)
		thread->waits_in = use_for(chronicle, event->leave.reason == LEAVE_PREEMPTED ? NULL : event);
	else if (event->kind == EVENT_ENTER)
		see_wake_up(chronicle, event, place);
	if (!born)
		thread->born = 0;
}

static struct error *build_with(struct chronicle *chronicle, const struct profile *profile, uint64_t slots)
{
	uint64_t length = profile_length(profile), grain = MAX(length / slots + 1, MICROSECOND);
	*chronicle = (struct chronicle){
		.start = recording_run(profile->rec)->start,
		.grain = grain,
		.slots = length / grain + 1,
		.uses = MAP_OF(struct use, uint32_t),
		.stretches = MAP_OF(struct stretch, struct cost),
		.wake_ups = MAP_OF(struct wake_up, bool),
		.by_tid = MAP_OF(uint32_t, uint32_t),
		.profile = profile,
		.observer = { see_event, see_cost },
	};
	use_for(chronicle, NULL);
	return profile_observe(profile, &chronicle->observer);
}

struct error *chronicle_build(struct chronicle *chronicle, const struct profile *profile)
{
	uint64_t events = 0;
	MAP_EACH(struct cost, cost, &profile->costs)
		events += cost->count;
	for (uint64_t slots = events <= FEW_EVENTS ? FINE_SLOTS : COARSE_SLOTS; slots; slots /= COARSER) {
		TRY(build_with(chronicle, profile, slots));
		if (chronicle->stretches.count <= STRETCHES_MAX)
			return NULL;
		chronicle_free(chronicle);
	}
	return error_hint(error_new("the recording has more than %d different stacks", STRETCHES_MAX),
			  "choose a part of it with --time or --pid");
}

void chronicle_free(struct chronicle *chronicle)
{
	VEC_FREE(&chronicle->threads);
	VEC_FREE(&chronicle->calls);
	map_free(&chronicle->uses);
	map_free(&chronicle->stretches);
	map_free(&chronicle->wake_ups);
	map_free(&chronicle->by_tid);
}
