#include "model/trace_fold.h"

#include "base/clock.h"
#include "syscall/table.h"

enum {
	HISTORY = 2 * CYCLE_MAX
};

/* A run that goes on is reported this often. */
static const uint64_t report_interval = SECOND;

struct history {
	struct {
		uint64_t signature;
		int32_t call;
	} past[HISTORY];
	uint64_t count;
	struct folded_run run;
};

#define BEFORE(history, distance) ((history)->past[((history)->count - (distance)) % HISTORY])

static uint64_t signature_of(const struct call *call)
{
	struct bytes subject = call_subject(call);
	uint64_t words[] = { call->number, call->result,
			     subject.size ? hash_bytes(subject.data, subject.size) : call->args[0] };
	return hash_bytes(words, sizeof words);
}

static bool has_cycled(const struct history *history, uint32_t period)
{
	if (history->count < 2 * (uint64_t)period)
		return false;
	for (uint32_t i = 1; i <= period; i++)
		if (BEFORE(history, i).signature != BEFORE(history, i + period).signature)
			return false;
	return true;
}

/* The length of the cycle that this call would continue, or 0. */
static uint32_t find_period(const struct history *history, uint64_t signature)
{
	if (history->run.period && BEFORE(history, history->run.period).signature == signature)
		return history->run.period;
	for (uint32_t period = 1; period <= CYCLE_MAX; period++)
		if (has_cycled(history, period) && BEFORE(history, period).signature == signature)
			return period;
	return 0;
}

static void report(const struct trace_folder *folder, struct history *history)
{
	if (history && history->run.count) {
		folder->folded(folder->next, &history->run);
		history->run.count = 0;
	}
}

static void extend_run(struct history *history, const struct trace_thread *thread)
{
	struct folded_run *run = &history->run;
	run->end = thread->end;
	if (run->count++)
		return;
	run->pid = thread->pid;
	run->tid = thread->tid;
	run->start = thread->start;
	memcpy(run->comm, thread->comm, sizeof run->comm);
	for (uint32_t i = 0; i < run->period; i++)
		run->calls[i] = BEFORE(history, run->period - i).call;
}

static void began(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_folder *folder = CONTAINER_OF(listener, struct trace_folder, listener);
	report(folder, map_find(&folder->threads, &thread->tid));
	folder->next->began(folder->next, thread);
}

static void ended(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_folder *folder = CONTAINER_OF(listener, struct trace_folder, listener);
	struct history *history = map_put(&folder->threads, &thread->tid, NULL);
	uint64_t signature = signature_of(&thread->call);
	bool plain = call_returned(thread) && !thread->announced && !thread->entry_lost;
	uint32_t period = plain ? find_period(history, signature) : 0;
	if (period != history->run.period)
		report(folder, history);
	history->run.period = period;
	if (period)
		extend_run(history, thread);
	else
		folder->next->ended(folder->next, thread);
	BEFORE(history, 0).signature = signature;
	BEFORE(history, 0).call = thread->call.number;
	history->count++;
	if (period && history->run.end - history->run.start >= report_interval)
		report(folder, history);
}

static void happened(struct trace_listener *listener, const struct event *event)
{
	struct trace_folder *folder = CONTAINER_OF(listener, struct trace_folder, listener);
	if (event->kind == EVENT_TICK) {
		MAP_EACH(struct history, history, &folder->threads)
			if (event->time >= history->run.start + report_interval)
				report(folder, history);
	} else if (event->kind == EVENT_LOSS) {
		trace_folder_flush(folder);
	} else {
		report(folder, map_find(&folder->threads, &event->tid));
	}
	if (event->kind == EVENT_EXIT)
		map_remove(&folder->threads, &event->tid);
	folder->next->happened(folder->next, event);
}

void trace_folder_init(struct trace_folder *folder, struct trace_listener *next,
		       void (*folded)(struct trace_listener *next, const struct folded_run *run))
{
	*folder = (struct trace_folder){
		{ began, ended, happened }, next, folded, MAP_OF(uint32_t, struct history)
	};
}

void trace_folder_flush(struct trace_folder *folder)
{
	MAP_EACH(struct history, history, &folder->threads)
		report(folder, history);
}

void trace_folder_free(struct trace_folder *folder)
{
	map_free(&folder->threads);
}
