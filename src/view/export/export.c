#include "view/export/export.h"

static const struct module no_module = { .kind = MODULE_UNKNOWN, .path = "" };
#define MARK(text)                                           \
	{                                                    \
		.function = &(const struct function)         \
		{                                            \
			.name = (text), .module = &no_module \
		}                                            \
	}
static const struct frame marks[] = {
	[ACTIVITY_RUNNING] = MARK("[no stack]"),
	[ACTIVITY_WAITING] = MARK("[waiting]"),
	[ACTIVITY_PREEMPTED] = MARK("[preempted]"),
};

bool export_takes(const struct export *export, const struct profile_key *key)
{
	const struct profile_filter *filter = export->profile->filter;
	if (!key->comm || !section_holds(export->section, key))
		return false;
	if (!filter_narrows_code(filter))
		return true;
	STACK_EACH(level, key->stack)
		if (filter_takes_function(filter, level->frame->function))
			return true;
	return false;
}

const char *export_comm(const struct export *export, const struct profile_key *key)
{
	/* Reports show the file's name in place of a thread's. */
	const struct run_info *run = recording_run(export->profile->rec);
	return run->flags & RUN_SUMS && strcmp(key->comm, run->command[0]) == 0 ? NULL : key->comm;
}

bool export_has_costs(const struct export *export)
{
	MAP_EACH(struct cost, cost, &export->profile->costs)
		if (export_takes(export, map_key_of(&export->profile->costs, cost)))
			return true;
	return false;
}

void export_frames(const struct export *export, const struct profile_key *key, export_frame_list *frames)
{
	frames->count = 0;
	if (key->activity != ACTIVITY_RUNNING || !key->stack)
		VEC_PUSH(frames, &marks[key->activity]);
	STACK_EACH(level, key->stack)
		if (!export->hide_inlined || !level->frame->inlined || !level->caller)
			VEC_PUSH(frames, level->frame);
	for (size_t low = 0, high = frames->count; low + 1 < high; low++) {
		const struct frame *inner = frames->items[low];
		frames->items[low] = frames->items[--high];
		frames->items[high] = inner;
	}
}

struct relay {
	struct profile_observer observer;
	const struct export *export;
	struct profile_observer *next;
};

static void relay_event(struct profile_observer *observer, const struct event *event)
{
	struct profile_observer *next = CONTAINER_OF(observer, struct relay, observer)->next;
	if (next->event)
		next->event(next, event);
}

static void relay_cost(struct profile_observer *observer, const struct profile_key *key,
		       const struct event *sample, struct time_range when, struct cost cost)
{
	struct relay *relay = CONTAINER_OF(observer, struct relay, observer);
	if (export_takes(relay->export, key))
		relay->next->cost(relay->next, key, sample, when, cost);
}

struct error *export_replay(const struct export *export, struct profile_observer *observer)
{
	struct relay relay = { { relay_event, relay_cost }, export, observer };
	return profile_observe(export->profile, &relay.observer);
}
