#include "model/profile.h"

#include "base/clock.h"
#include "model/heap_measure.h"
#include "out/text.h"
#include "rec/fold.h"

/* How long after its exit a thread may leave a CPU for the last time. */
static const uint64_t last_switch_delay = 10 * SECOND;

static struct profile_key key_of(const struct profile *profile, const struct event *event)
{
	if (!filter_takes_thread(profile->filter, event))
		return (struct profile_key){ 0 };
	return (struct profile_key){
		.stack = profile->unfolded ? event->stack : stack_folded(event->stack),
		.comm = event->comm,
		.pid = event->pid,
		.tid = event->tid,
		.cpu = profile->by_cpu ? event->cpu : 0,
	};
}

static void note_counter(struct profile *profile, const char *counter)
{
	VEC_EACH(known, &profile->counters)
		if (*known == counter)
			return;
	VEC_PUSH(&profile->counters, counter);
}

static void add_cost(struct profile *profile, const struct profile_key *key, const struct event *sample,
		     struct time_range when, struct cost cost)
{
	cost_add(map_put(&profile->costs, key, NULL), cost);
	if (profile->observer)
		profile->observer->cost(profile->observer, key, sample, when, cost);
}

static const char *fields_of(struct profile *profile, const struct event *hit)
{
	if (!profile->by_fields)
		return "";
	SCOPED(buffer_free) struct buffer text = { 0 };
	hit_word(&profile->hits, hit, &text);
	return strpool_intern(profile->field_pool ?: &profile->field_texts, buffer_text(&text));
}

static void add_sample(struct profile *profile, const struct event *event)
{
	profile->only_hits = event_is_hit(event) && (profile->only_hits || !profile->counters.count);
	note_counter(profile, event->sample.counter);
	if (!filter_takes_time(profile->filter, event->time))
		return;
	struct profile_key key = key_of(profile, event);
	if (recording_run(profile->rec)->flags & RUN_HEAP)
		key.stack = stack_past_allocator(key.stack);
	key.counter = event->sample.counter;
	key.fields = event_is_hit(event) ? fields_of(profile, event) : NULL;
	add_cost(profile, &key, event, (struct time_range){ event->time, event->time },
		 (struct cost){ event->sample.period, 1 + event->sample.repeats, 0 });
}

static void end_wait(struct profile *profile, struct profile_thread *thread, uint64_t time)
{
	if (!thread || !thread->off_cpu)
		return;
	thread->off_cpu = false;
	struct time_range when = { thread->since, time };
	uint64_t length = filter_overlap(profile->filter, when);
	if (length)
		add_cost(profile, &thread->wait, NULL, when, (struct cost){ length, 1, length });
}

static void begin_wait(struct profile *profile, const struct event *event)
{
	struct profile_thread *thread = map_put(&profile->threads, &event->tid, NULL);
	end_wait(profile, thread, event->time);
	thread->wait = key_of(profile, event);
	thread->wait.activity =
		event->leave.reason == LEAVE_PREEMPTED ? ACTIVITY_PREEMPTED : ACTIVITY_WAITING;
	thread->since = event->time;
	thread->off_cpu = event->tid != 0 && !thread->ended; /* Thread 0 is an idle CPU. */
}

static void set_ended(struct profile *profile, uint32_t tid, uint64_t time, bool ended)
{
	struct profile_thread *thread = map_put(&profile->threads, &tid, NULL);
	end_wait(profile, thread, time);
	thread->ended = ended;
	thread->since = time;
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct profile *profile = CONTAINER_OF(sink, struct profile, sink);
	switch (event->kind) {
	case EVENT_SAMPLE:
		if (sample_is_heading(event)) {
			note_counter(profile, event->sample.counter);
			return NULL;
		}
		add_sample(profile, event);
		/* The thread runs, even if its ENTER was lost. */
		end_wait(profile, map_find(&profile->threads, &event->tid), event->time);
		break;
	case EVENT_FORMAT:
	case EVENT_KERNEL_NAME:
		if (profile->by_fields)
			hit_reader_observe(&profile->hits, event);
		break;
	case EVENT_ENTER:
		end_wait(profile, map_find(&profile->threads, &event->tid), event->time);
		break;
	case EVENT_LEAVE:
		begin_wait(profile, event);
		break;
	case EVENT_EXIT:
		set_ended(profile, event->tid, event->time, true);
		break;
	case EVENT_EXEC:
		set_ended(profile, event->exec.old_tid, event->time, true);
		set_ended(profile, event->tid, event->time, false);
		break;
	case EVENT_TASK:
		if (!event->task.found)
			set_ended(profile, event->tid, event->time, false);
		break;
	default:
		break;
	}
	if (profile->observer)
		profile->observer->event(profile->observer, event);
	return NULL;
}

struct profile profile_of(struct recording *rec, const struct profile_filter *filter)
{
	return (struct profile){
		.sink = { accept_event },
		.rec = rec,
		.filter = filter,
		.costs = MAP_OF(struct profile_key, struct cost),
		.threads = MAP_OF(uint32_t, struct profile_thread),
	};
}

struct error *profile_load(struct profile *profile)
{
	TRY(recording_replay(profile->rec, &profile->sink));
	MAP_EACH(struct profile_thread, thread, &profile->threads)
		end_wait(profile, thread, recording_health(profile->rec)->end);
	return NULL;
}

void profile_settle(struct profile *profile, uint64_t time)
{
	SCOPED(map_free) struct map threads = profile->threads;
	profile->threads = MAP_OF(uint32_t, struct profile_thread);
	MAP_EACH(struct profile_thread, thread, &threads) {
		struct profile_thread kept = { .ended = thread->ended, .since = thread->since };
		if (thread->off_cpu)
			kept = (struct profile_thread){ .wait = thread->wait,
							.since = time,
							.off_cpu = true };
		end_wait(profile, thread, time);
		if (kept.off_cpu || (kept.ended && time - kept.since < last_switch_delay))
			*(struct profile_thread *)map_put(&profile->threads, map_key_of(&threads, thread),
							  NULL) = kept;
	}
}

struct error *profile_observe(const struct profile *profile, struct profile_observer *observer)
{
	SCOPED(profile_free) struct profile again = profile_of(profile->rec, profile->filter);
	again.unfolded = profile->unfolded;
	again.observer = observer;
	return profile_load(&again);
}

uint64_t profile_length(const struct profile *profile)
{
	if (profile->live)
		return profile->span.to - profile->span.from;
	return recording_health(profile->rec)->end - recording_run(profile->rec)->start;
}

void profile_free(struct profile *profile)
{
	map_free(&profile->costs);
	map_free(&profile->threads);
	VEC_FREE(&profile->counters);
	hit_reader_free(&profile->hits);
	strpool_free(&profile->field_texts);
}

const struct stack *profile_key_level(const struct profile_key *key)
{
	if (key->activity == ACTIVITY_RUNNING)
		return key->stack;
	STACK_EACH(level, key->stack)
		if (!frame_in_kernel(level->frame))
			return level->frame->function->flags & FUNCTION_CUT_MARK ? NULL : level;
	return NULL;
}

bool counter_is(const char *counter, const char *wanted)
{
	return text_starts(counter, wanted) && strchr(":/", counter[strlen(wanted)]);
}

static bool is_clock(const char *counter)
{
	return counter_is(counter, "cpu-clock") || counter_is(counter, "task-clock");
}

bool section_is_time(struct section section)
{
	return !section.counter || is_clock(section.counter);
}

bool section_is_bytes(struct section section)
{
	const char *last_word = section.counter ? strrchr(section.counter, '-') : NULL;
	return last_word && strcmp(last_word, "-bytes") == 0;
}

const char *section_unit(struct section section, const char *time, const char *other)
{
	return section_is_time(section) ? time : section_is_bytes(section) ? "bytes" : other;
}

bool profile_counts_samples(const struct profile *profile, struct section section)
{
	uint32_t flags = recording_run(profile->rec)->flags;
	return !(flags & RUN_TALLIED) && (!(flags & RUN_SUMS) || section_is_time(section));
}

bool section_holds(struct section section, const struct profile_key *key)
{
	return key->activity == ACTIVITY_RUNNING ? key->counter == section.counter
						 : section.measure != MEASURE_CPU;
}

static struct error *no_such_counter(const struct profile *profile, const char *event)
{
	SCOPED(buffer_free) struct buffer known = { 0 };
	VEC_EACH(counter, &profile->counters)
		buffer_printf(&known, "%s%s", known.size ? ", " : "", *counter);
	return error_hint(error_new("the recording has no samples of %s", event),
			  "it has %s; record others with: sonde record -e EVENT",
			  known.size ? buffer_text(&known) : "none at all");
}

static struct error *add_wall_section(const struct profile *profile, const char *event,
				      section_list *sections)
{
	struct section wall = { MEASURE_WALL, NULL };
	VEC_EACH(counter, &profile->counters)
		if (!wall.counter && is_clock(*counter) && (!event || counter_is(*counter, event)))
			wall.counter = *counter;
	if (!wall.counter && profile->counters.count)
		return error_hint(error_new("wall time needs samples of a clock, not of %s",
					    event ? event : profile->counters.items[0]),
				  "record with: sonde record --off-cpu -e cpu-clock");
	VEC_PUSH(sections, wall);
	return NULL;
}

struct error *profile_needs_switches(const struct profile *profile)
{
	if (recording_run(profile->rec)->flags & RUN_SWITCHES)
		return NULL;
	return error_hint(error_new("the recording does not hold the time spent off the CPU"),
			  "record with: sonde record --off-cpu");
}

struct error *run_needs_cpus(const struct run_info *run)
{
	if (!(run->flags & RUN_NO_CPU))
		return NULL;
	return error_hint(error_new("the recording does not tell on which CPU a sample was taken"),
			  "record with: perf record --sample-cpu");
}

struct error *profile_sections(const struct profile *profile, enum measure measure, const char *event,
			       section_list *sections)
{
	if (measure != MEASURE_CPU)
		TRY(profile_needs_switches(profile));
	if (measure == MEASURE_WALL)
		return add_wall_section(profile, event, sections);

	size_t before = sections->count;
	VEC_EACH(counter, &profile->counters)
		if (measure == MEASURE_CPU && (!event || counter_is(*counter, event)))
			VEC_PUSH(sections, { measure, *counter });
	if (sections->count > before)
		return NULL;
	if (measure == MEASURE_CPU && event)
		return no_such_counter(profile, event);
	VEC_PUSH(sections, { measure, NULL });
	return NULL;
}
