/* Follows the traced threads, and puts what happens to them in the order in which ptrace would see it. */
#include <signal.h>

#include "source/ebpf/trace.h"

enum {
	SIGNALS_HELD_MAX = 64
};

struct traced_thread *thread_for(struct engine *engine, uint32_t tid)
{
	if (engine->recent && engine->recent->tid == tid)
		return engine->recent;
	struct traced_thread **thread = map_put(&engine->threads, &tid, NULL);
	if (!*thread) {
		*thread = NEW(struct traced_thread);
		(*thread)->tid = tid;
	}
	return engine->recent = *thread;
}

static void thread_free(struct traced_thread *thread)
{
	buffer_free(&thread->parts);
	buffer_free(&thread->retried);
	buffer_free(&thread->stack);
	buffer_free(&thread->faulted_path);
	for (size_t i = 0; i < TRACE_KNOWN_FDS; i++)
		buffer_free(&thread->fds[i]);
	VEC_FREE(&thread->signals);
	free(thread);
}

void threads_free(struct engine *engine)
{
	MAP_EACH(struct traced_thread *, thread, &engine->threads)
		thread_free(*thread);
	map_free(&engine->threads);
	map_free(&engine->groups);
}

static void thread_forget(struct engine *engine, struct traced_thread *thread)
{
	map_remove(&engine->threads, &thread->tid);
	thread_free(thread);
	engine->recent = NULL;
}

void engine_emit(struct engine *engine, const struct event *event)
{
	if (engine->config->stacks)
		processes_follow(&engine->processes, event);
	if (!engine->failure)
		engine->failure = engine->sink->events.accept(&engine->sink->events, event);
}

void thread_emit(struct engine *engine, struct traced_thread *thread, struct event *event)
{
	event->time = thread->latest = MAX(thread->latest, event->time);
	event->pid = thread->pid;
	event->tid = thread->tid;
	event->comm = thread->comm;
	engine_emit(engine, event);
}

static void show_signal(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	uint8_t info[sizeof(siginfo_t)] = { 0 };
	memcpy(info, note->siginfo, sizeof note->siginfo);
	struct event event = { .kind = EVENT_SIGNAL,
			       .time = note->head.time,
			       .signal = { note->number, { info, sizeof info } } };
	thread_emit(engine, thread, &event);
}

void thread_show_signals(struct engine *engine, struct traced_thread *thread)
{
	VEC_EACH(note, &thread->signals)
		show_signal(engine, thread, note);
	thread->signals.count = 0;
}

void threads_show_signals(struct engine *engine, uint64_t sent_before)
{
	MAP_EACH(struct traced_thread *, thread, &engine->threads)
		if ((*thread)->signals.count && (*thread)->signals.items[0].head.time < sent_before)
			thread_show_signals(engine, *thread);
}

static void signalled(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	VEC_PUSH(&thread->signals, *note);
	if (!(note->head.flags & TRACE_SENT) || !thread->in_call || thread->signals.count == SIGNALS_HELD_MAX)
		thread_show_signals(engine, thread);
}

static void report_end(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	thread_emit(engine, thread,
		    &(struct event){
			    .kind = EVENT_EXIT, .time = note->head.time, .exit.wait_status = note->number });
	thread_forget(engine, thread);
}

/* A process's first thread is not over until the others are, and then has the status of the whole. */
static void ended(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	if (thread->killed.head.kind && thread->signals.count)
		call_left(engine, thread,
			  (struct bytes){ (const uint8_t *)&thread->killed, sizeof thread->killed });
	thread_show_signals(engine, thread);
	struct group *group = map_put(&engine->groups, &note->pid, NULL);
	if (thread->tid == thread->pid)
		group->leader_ended = true;
	else
		report_end(engine, thread, note);
	if (--group->threads)
		return;
	if (group->leader_ended)
		report_end(engine, thread_for(engine, note->pid), note);
	map_remove(&engine->groups, &note->pid);
}

/* A thread that calls exec takes the id of the first, which vanishes without any report. */
static void take_over(struct engine *engine, uint32_t old_tid, uint32_t pid)
{
	struct traced_thread *caller = thread_for(engine, old_tid);
	thread_forget(engine, thread_for(engine, pid));
	map_remove(&engine->threads, &old_tid);
	caller->tid = pid;
	*(struct traced_thread **)map_put(&engine->threads, &pid, NULL) = caller;
	*(struct group *)map_put(&engine->groups, &pid, NULL) = (struct group){ .threads = caller->pid != 0 };
}

static void faulted(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	const struct trace_map *map = &thread->faulted;
	const uint64_t pc = note->fault.pc, address = note->fault.address;
	struct event event = {
		.kind = EVENT_FAULT,
		.time = note->head.time,
		.capture = &(struct capture){ .user = &pc, .user_count = 1, .outcome = UNWIND_WHOLE },
		.fault = { .pc = pc, .address = address, .major = note->head.flags & TRACE_MAJOR },
	};
	if (address >= map->start && address < map->end) {
		event.fault.path = buffer_text(&thread->faulted_path);
		event.fault.offset = map->inode ? address - map->start + map->offset : address;
	}
	thread_emit(engine, thread, &event);
}

static void lost(struct engine *engine, struct traced_thread *thread, const struct trace_note *note)
{
	thread->parts.size = thread->retried.size = thread->stack.size = 0;
	thread->in_call = false;
	engine->losses_reported += note->number;
	thread_emit(engine, thread,
		    &(struct event){ .kind = EVENT_LOSS,
				     .time = note->head.time,
				     .loss = { "events", note->number } });
	thread_show_signals(engine, thread);
}

void thread_noted(struct engine *engine, const struct trace_note *note)
{
	/* The sender's record can come just after the end of the thread. */
	if (note->head.flags & TRACE_SENT && engine->target->named.count &&
	    !map_find(&engine->threads, &note->head.tid))
		return;
	if (note->head.kind == TRACE_EXEC && note->number != note->pid)
		take_over(engine, note->number, note->pid);
	struct traced_thread *thread = thread_for(engine, note->head.tid);
	if (!thread->pid)
		((struct group *)map_put(&engine->groups, &note->pid, NULL))->threads++;
	thread->pid = note->pid;
	memcpy(thread->comm, note->comm, sizeof note->comm);

	struct event event = { .time = note->head.time };
	switch (note->head.kind) {
	case TRACE_LOSS:
		return lost(engine, thread, note);
	case TRACE_END:
		return ended(engine, thread, note);
	case TRACE_SIGNAL:
		return signalled(engine, thread, note);
	case TRACE_FAULT:
		return faulted(engine, thread, note);
	case TRACE_TASK:
		event.kind = EVENT_TASK;
		event.task.parent_pid = note->parent.pid;
		event.task.parent_tid = note->parent.tid;
		event.task.found = note->head.flags & TRACE_FOUND;
		break;
	case TRACE_EXEC:
		event.kind = EVENT_EXEC;
		event.exec.old_tid = note->number;
		break;
	case TRACE_STOP:
		event.kind = EVENT_STOP;
		event.signal.number = note->number;
		break;
	default:
		return;
	}
	thread_emit(engine, thread, &event);
}
