#include "model/latency.h"

struct thread {
	size_t task;
	enum {
		THREAD_UNKNOWN,
		THREAD_RUNNING,
		THREAD_READY,
		THREAD_ASLEEP,
	} state;
	uint64_t since;
	uint32_t cpu;
};

static bool wants_cpu(const struct latencies *latencies, uint32_t cpu)
{
	return !latencies->cpus.count || cpus_have(&latencies->cpus, (int)cpu);
}

static struct thread *thread_of(struct latencies *latencies, uint32_t tid)
{
	bool fresh;
	struct thread *thread = map_put(&latencies->threads, &tid, &fresh);
	if (fresh) {
		thread->task = latencies->tasks.count;
		VEC_PUSH(&latencies->tasks, { .comm = "", .tid = tid, .threads = 1 });
	}
	return thread;
}

static void add_delay(struct task_latency *task, uint64_t delay, uint64_t end)
{
	task->delays++;
	task->delay += delay;
	if (delay > task->longest) {
		task->longest = delay;
		task->longest_end = end;
	}
}

static void enter(struct latencies *latencies, struct thread *thread, const struct event *event)
{
	struct task_latency *task = &latencies->tasks.items[thread->task];
	uint64_t away = event->time - MIN(thread->since, event->time);
	latencies->has_wake_ups |= event->enter.queued || !latencies->own_switches;
	if (wants_cpu(latencies, event->cpu) && (thread->state != THREAD_UNKNOWN || event->enter.queued)) {
		task->switches++;
		if (thread->state == THREAD_READY)
			add_delay(task, away, event->time);
		else if (event->enter.queued)
			add_delay(task, MIN(event->enter.queued, away), event->time);
		else
			latencies->unknown++;
	}
	*thread = (struct thread){ thread->task, THREAD_RUNNING, event->time, event->cpu };
}

static void stop_running(struct latencies *latencies, const struct thread *thread, uint64_t time)
{
	if (thread->state == THREAD_RUNNING && wants_cpu(latencies, thread->cpu) && time > thread->since)
		latencies->tasks.items[thread->task].runtime += time - thread->since;
}

void latencies_wake(struct latencies *latencies, uint32_t tid, uint64_t time)
{
	struct thread *thread = thread_of(latencies, tid);
	if (thread->state == THREAD_ASLEEP || thread->state == THREAD_UNKNOWN) {
		thread->state = THREAD_READY;
		thread->since = time;
	}
}

void latencies_forget(struct latencies *latencies)
{
	MAP_EACH(struct thread, thread, &latencies->threads)
		thread->state = THREAD_UNKNOWN;
}

static void follow(struct latencies *latencies, const struct event *event)
{
	struct thread *thread = thread_of(latencies, event->tid);
	struct task_latency *task = &latencies->tasks.items[thread->task];
	task->pid = event->pid ?: task->pid;
	task->comm = event->comm;
	if (event->kind == EVENT_ENTER) {
		enter(latencies, thread, event);
	} else if (event->kind == EVENT_EXEC) {
		/* Watching a command begins here, on a CPU. */
		if (thread->state == THREAD_UNKNOWN)
			*thread = (struct thread){ thread->task, THREAD_RUNNING, event->time, event->cpu };
	} else {
		bool ready = event->kind == EVENT_LEAVE && event->leave.reason == LEAVE_PREEMPTED;
		stop_running(latencies, thread, event->time);
		*thread = (struct thread){ thread->task, ready ? THREAD_READY : THREAD_ASLEEP, event->time,
					   event->cpu };
	}
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct latencies *latencies = CONTAINER_OF(sink, struct latencies, sink);
	hit_reader_observe(&latencies->hits, event);
	if (event->kind == EVENT_LOSS) {
		latencies_forget(latencies);
		map_free(&latencies->runners);
	} else if (event_is_hit(event)) {
		if (!latencies->own_switches)
			latencies_take_hit(latencies, event);
	} else if (event->kind == EVENT_TASK && !event->task.found) {
		map_remove(&latencies->threads, &event->tid); /* The id may have been another thread's. */
		latencies_wake(latencies, event->tid, event->time);
	} else if (event->tid &&
		   (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE || event->kind == EVENT_EXEC ||
		    (event->kind == EVENT_EXIT && latencies->own_switches))) {
		follow(latencies, event);
	}
	return NULL;
}

struct error *latencies_load(struct latencies *latencies, struct recording *rec)
{
	latencies->sink.accept = accept_event;
	latencies->threads = MAP_OF(uint32_t, struct thread);
	latencies->runners = MAP_OF(uint32_t, uint32_t);
	latencies->has_switches = latencies->own_switches = recording_run(rec)->flags & RUN_SWITCHES;
	TRY(recording_replay(rec, &latencies->sink));
	if (!latencies->has_switches)
		return error_hint(error_new("the recording has no context switches"),
				  "make one with sonde perf sched record, or sonde record --off-cpu");
	if (latencies->gaps)
		latencies_forget(latencies);
	MAP_EACH(struct thread, thread, &latencies->threads)
		stop_running(latencies, thread, recording_health(rec)->end);
	size_t kept = 0;
	VEC_EACH(task, &latencies->tasks)
		if (task->runtime || task->switches)
			latencies->tasks.items[kept++] = *task;
	latencies->tasks.count = kept;
	return NULL;
}

static uint64_t figure_of(const struct task_latency *task, enum latency_key key)
{
	const uint64_t figures[] = { latency_average(task), task->longest, task->switches, task->runtime,
				     task->delay };
	return figures[key];
}

static int compare_tasks(const void *first, const void *second, void *keys)
{
	const struct task_latency *a = first, *b = second;
	for (const enum latency_key *key = keys; *key != LATENCY_KEYS; key++) {
		int order = *key == LATENCY_NAME ? strcmp(a->comm, b->comm)
						 : COMPARE(figure_of(b, *key), figure_of(a, *key));
		if (order)
			return order;
	}
	return COMPARE(a->tid, b->tid);
}

void latencies_sort(struct latencies *latencies, const enum latency_key *keys)
{
	if (latencies->tasks.count)
		qsort_r(latencies->tasks.items, latencies->tasks.count, sizeof(struct task_latency),
			compare_tasks, (void *)keys);
}

void latencies_merge_by_name(struct latencies *latencies)
{
	latencies_sort(latencies, (const enum latency_key[]){ LATENCY_NAME, LATENCY_KEYS });
	size_t kept = 0;
	VEC_EACH(task, &latencies->tasks) {
		if (!kept || strcmp(latencies->tasks.items[kept - 1].comm, task->comm) != 0) {
			latencies->tasks.items[kept++] = *task;
			continue;
		}
		struct task_latency *sum = &latencies->tasks.items[kept - 1];
		sum->threads++;
		sum->runtime += task->runtime;
		sum->switches += task->switches;
		sum->delays += task->delays;
		sum->delay += task->delay;
		if (task->longest > sum->longest) {
			sum->longest = task->longest;
			sum->longest_end = task->longest_end;
		}
	}
	latencies->tasks.count = kept;
}

void latencies_free(struct latencies *latencies)
{
	VEC_FREE(&latencies->cpus);
	VEC_FREE(&latencies->tasks);
	map_free(&latencies->threads);
	map_free(&latencies->runners);
	hit_reader_free(&latencies->hits);
	strpool_free(&latencies->names);
}
