/* Replays a recording into threads, samples and totals of calls. turns.c follows the switches. */
#include <sys/wait.h>

#include "model/builder.h"
#include "syscall/table.h"

/* A call long enough to be sampled this often is not cheap, whatever it returns. */
enum {
	OPEN_TICKS_MAX = 1024
};

struct thread *builder_find(const struct builder *builder, uint32_t tid)
{
	struct thread *const *thread = map_find(&builder->threads, &tid);
	return thread ? *thread : NULL;
}

static struct process *find_process(const struct builder *builder, uint32_t pid)
{
	struct process *const *process = map_find(&builder->processes, &pid);
	return process ? *process : NULL;
}

static void adopt_child(struct process *parent, struct process *child)
{
	if (!parent || parent == child)
		return;
	child->parent = parent;
	child->step = child->inherited = parent->step;
	child->next_sibling = parent->first_child;
	parent->first_child = child;
}

static struct process *add_process(struct builder *builder, const struct event *event, bool found)
{
	struct process *process = ARENA_NEW(&builder->timeline->arena, struct process);
	*process = (struct process){
		.pid = event->pid, .name = event->comm, .owes_since = NEVER, .found = found
	};
	if (event->kind == EVENT_TASK)
		adopt_child(find_process(builder, event->task.parent_pid), process);
	*(struct process **)map_put(&builder->processes, &event->pid, NULL) = process;
	VEC_PUSH(&builder->timeline->processes, process);
	return process;
}

static void end_thread(struct builder *builder, struct thread *thread, uint64_t time)
{
	thread->ended = time;
	thread->process->living--;
	turns_close(builder, thread, time);
}

static struct thread *add_thread(struct builder *builder, const struct event *event)
{
	struct timeline *timeline = builder->timeline;
	bool created = event->kind == EVENT_TASK && !event->task.found;
	struct thread *namesake = builder_find(builder, event->tid);
	if (namesake && namesake->ended == NEVER)
		end_thread(builder, namesake, event->time);
	struct process *process = find_process(builder, event->pid);
	if (!process || (created && event->task.parent_pid != event->pid))
		process = add_process(builder, event, !created);

	struct thread *thread = ARENA_NEW(&timeline->arena, struct thread);
	*thread = (struct thread){
		.id = timeline->threads.count,
		.tid = event->tid,
		.name = event->comm,
		.process = process,
		.creator = created ? builder_find(builder, event->task.parent_tid) : NULL,
		.born = event->time,
		.ended = NEVER,
		.client_epoll = -1,
	};
	thread->remove = thread->creator ? MAX(thread->creator->remove, 1) : REMOVE_UNKNOWN;
	struct thread **place = !process->first_thread || event->tid == event->pid
					? &process->first_thread
					: &process->first_thread->next;
	thread->next = *place;
	*place = thread;
	process->thread_count++;
	process->living++;
	*(struct thread **)map_put(&builder->threads, &event->tid, NULL) = thread;
	VEC_PUSH(&timeline->threads, thread);
	if (created)
		turns_begin(builder, thread, event);
	return thread;
}

static void add_tick(struct timeline *timeline, struct thread *thread, const struct event *event)
{
	struct tick tick = {
		.time = event->time,
		.previous = thread->tick,
		.stack = event->stack,
		.calls = event->sample.calls,
		.faults = event->sample.faults,
		.in_call = event->call != NO_CALL,
		.call = event->call,
	};
	/* Computing without any call in between has nothing to learn from the next one. */
	thread->open_ticks = tick.in_call || tick.calls ? thread->open_ticks + 1 : 0;
	thread->tick = spill_add(&timeline->ticks, &tick);
	timeline->sample_period = event->sample.period;
}

static void answer_ticks(struct timeline *timeline, struct thread *thread, const struct event *event)
{
	uint64_t number = thread->tick;
	for (uint64_t left = MIN(thread->open_ticks, OPEN_TICKS_MAX); left && number; left--) {
		struct tick *tick = spill_edit(&timeline->ticks, number);
		number = tick->previous;
		/* A sample on the way out of one call is followed by the result of the next. */
		if (tick->in_call && tick->call != event->call && tick->calls == 0)
			continue;
		tick->call = event->call;
		tick->returned = true;
		tick->result = event->returned.result;
		tick->object = event->object;
	}
	thread->open_ticks = 0;
}

enum call_outcome call_outcome_of(int32_t call, int64_t result)
{
	uint32_t traits = syscall_traits(call);
	if (result < 0 && result > -4096)
		return OUTCOME_FAILED;
	if (result == 0 && traits & (CALL_MOVES_DATA | CALL_MULTIPLEXES | CALL_AWAITS_CHILD))
		return OUTCOME_NOTHING;
	return traits & CALL_MOVES_DATA && result < TINY_BYTES ? OUTCOME_TINY : OUTCOME_DONE;
}

static void add_sum(struct timeline *timeline, const struct event *event)
{
	/* The sizes in one sum lie between two powers of two, so their mean stands for them all. */
	int64_t typical = event->sum.error ? -(int64_t)event->sum.error
					   : (int64_t)(event->sum.total / MAX(event->sum.count, 1));
	struct call_key key = { event->object.name, event->call, call_outcome_of(event->call, typical),
				event->sum.error };
	struct call_total *total = map_put(&timeline->calls, &key, NULL);
	total->key = key;
	total->count += event->sum.count;
	total->bytes += event->sum.total;
}

static void follow_thread(struct builder *builder, struct thread *thread, const struct event *event)
{
	if (*event->comm && event->kind != EVENT_HOLDER)
		thread->name = event->comm;
	if (event->kind == EVENT_SAMPLE || event->kind == EVENT_CALL)
		turns_prove_running(builder, thread, event);
	switch (event->kind) {
	case EVENT_SAMPLE:
		return add_tick(builder->timeline, thread, event);
	case EVENT_EXEC:
		thread->process->name = event->comm;
		return;
	case EVENT_COMMAND:
		thread->process->step = step_set_add(&builder->timeline->steps, event->command.words,
						     thread->process->inherited);
		return;
	case EVENT_OOM_KILL:
		thread->process->out_of_memory = true;
		thread->process->peak = MAX(thread->process->peak, event->oom_kill.peak);
		return;
	case EVENT_EXIT:
		thread->process->killed |= WIFSIGNALED(event->exit.wait_status);
		return end_thread(builder, thread, event->time);
	case EVENT_LEAVE:
		return turns_leave(builder, thread, event);
	case EVENT_ENTER:
		return turns_enter(builder, thread, event);
	case EVENT_CALL:
		answer_ticks(builder->timeline, thread, event);
		return turns_return(builder, thread, event);
	case EVENT_HOLDER:
		clients_add_holder(builder, thread, event);
		return turns_add_holder(builder, thread, event);
	default:
		return;
	}
}

static struct error *accept(struct event_sink *sink, const struct event *event)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);
	struct thread *thread = builder_find(builder, event->tid);
	readings_add(&builder->timeline->readings, event);
	if (event->kind == EVENT_CALL_SUM && thread)
		clients_add_sum(builder, thread, event);
	if (event->kind == EVENT_CALL_SUM)
		add_sum(builder->timeline, event);
	else if (event->kind == EVENT_END)
		builder->timeline->ending = *event;
	else if (event->kind == EVENT_TASK && (!thread || !event->task.found))
		add_thread(builder, event);
	else if (!thread && (event->kind == EVENT_LEAVE || event->kind == EVENT_ENTER))
		follow_thread(builder, add_thread(builder, event), event);
	else if (thread && thread->ended == NEVER)
		follow_thread(builder, thread, event);
	return NULL;
}

struct error *timeline_build(struct recording *rec, struct timeline **out)
{
	SCOPED(timeline_drop) struct timeline *timeline = NEW(struct timeline);
	*timeline = (struct timeline){
		.run = recording_run(rec),
		.turns = SPILL_OF(struct turn),
		.ticks = SPILL_OF(struct tick),
		.cpus = MAP_OF(uint32_t, uint64_t),
		.calls = MAP_OF(struct call_key, struct call_total),
		.futexes = MAP_OF(uint64_t[2], struct futex_total),
		.readings = MAP_OF(const char *, struct readings),
		.debts = MAP_OF(uint32_t[2], uint64_t),
	};
	struct builder builder = {
		.sink.accept = accept,
		.timeline = timeline,
		.threads = MAP_OF(uint32_t, struct thread *),
		.processes = MAP_OF(uint32_t, struct process *),
		.meanings = MAP_OF(const struct stack *, struct meaning),
		.polls = MAP_OF(uint32_t[2], uint64_t),
	};
	struct error *err = recording_replay(rec, &builder.sink);
	timeline->end = recording_health(rec)->end;
	timeline->start = timeline->threads.count ? timeline->threads.items[0]->born : timeline->end;
	VEC_EACH(thread, &timeline->threads) {
		if ((*thread)->ended == NEVER)
			turns_close(&builder, *thread, timeline->end);
		if ((*thread)->busy_time >= (timeline->end - timeline->start) / 10)
			VEC_PUSH(&timeline->workers, *thread);
	}
	clients_close(&builder);
	map_free(&builder.meanings);
	map_free(&builder.threads);
	map_free(&builder.processes);
	TRY(err);
	*out = TAKE(timeline);
	return NULL;
}

void timeline_drop(struct timeline **owner)
{
	struct timeline *timeline = TAKE(*owner);
	if (!timeline)
		return;
	VEC_FREE(&timeline->threads);
	VEC_FREE(&timeline->workers);
	VEC_FREE(&timeline->processes);
	spill_free(&timeline->turns);
	spill_free(&timeline->ticks);
	map_free(&timeline->cpus);
	map_free(&timeline->calls);
	map_free(&timeline->futexes);
	map_free(&timeline->debts);
	map_free(&timeline->readings);
	step_set_free(&timeline->steps);
	arena_free(&timeline->arena);
	free(timeline);
}

bool timeline_seek(struct timeline *timeline, struct thread *thread, uint64_t time, struct turn *out)
{
	while (thread->turn) {
		const struct turn *turn = spill_at(&timeline->turns, thread->turn);
		if (turn->start < time && turn->thread) {
			*out = *turn;
			return true;
		}
		thread->turn = turn->previous;
	}
	return false;
}

uint64_t timeline_debt(const struct timeline *timeline, const struct thread *waiter,
		       const struct thread *waker)
{
	const uint64_t *debt = map_find(&timeline->debts, (uint32_t[]){ waiter->id, waker->id });
	return debt ? *debt : 0;
}
