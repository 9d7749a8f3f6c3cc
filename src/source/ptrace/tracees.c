#include "base/clock.h"
#include "os/proc.h"
#include "source/ptrace/internal.h"

/* Any thread may rename another through /proc, which no stop tells of. */
static const uint64_t comm_lifetime = 100 * MILLISECOND;

struct tracee *tracee_find(const struct engine *engine, pid_t tid)
{
	struct tracee *const *found = map_find(&engine->tracees, &tid);
	return found ? *found : NULL;
}

struct tracee *tracee_add(struct engine *engine, pid_t tid)
{
	struct proc_status status;
	if (!proc_status(tid, &status) || status.tracer != gettid())
		return NULL;
	struct tracee *tracee = NEW(struct tracee);
	*tracee = (struct tracee){
		.pid = status.pid,
		.tid = tid,
		.parent = status.pid == tid ? status.parent : status.pid,
		.comm_time = engine->now,
		.found = NO_CALL,
		.call_counts = MAP_OF(int32_t, uint64_t),
	};
	memcpy(tracee->comm, status.comm, sizeof tracee->comm - 1);
	*(struct tracee **)map_put(&engine->tracees, &tid, NULL) = tracee;
	return tracee;
}

void tracee_remove(struct engine *engine, struct tracee *tracee)
{
	map_remove(&engine->tracees, &tracee->tid);
	map_free(&tracee->call_counts);
	free(tracee);
}

void tracee_read_comm(const struct engine *engine, struct tracee *tracee)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	if (!error_ignore(file_read(&line, "/proc/%d/comm", tracee->tid)) && line.size)
		snprintf(tracee->comm, sizeof tracee->comm, "%.*s", (int)line.size - 1, buffer_text(&line));
	tracee->comm_time = engine->now;
}

void engine_fail(struct engine *engine, struct error *err)
{
	if (!err)
		return;
	engine->sink = NULL;
	if (engine->failure)
		error_free(err);
	else
		engine->failure = err;
}

static void emit(struct engine *engine, struct event *event)
{
	event->time = engine->now;
	event->object.fd = -1;
	if (event->kind != EVENT_SYSCALL_ENTER && event->kind != EVENT_SYSCALL_EXIT)
		event->call = NO_CALL;
	if (engine->sink)
		engine_fail(engine, engine->sink->events.accept(&engine->sink->events, event));
}

void tracee_emit(struct engine *engine, struct tracee *tracee, struct event event)
{
	if (!tracee->shown)
		return;
	if (engine->now - tracee->comm_time > comm_lifetime)
		tracee_read_comm(engine, tracee);
	event.pid = tracee->pid;
	event.tid = tracee->tid;
	event.comm = tracee->comm;
	emit(engine, &event);
}

void engine_note(struct engine *engine, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	emit(engine, &(struct event){ .kind = EVENT_NOTE, .comm = "", .note.text = text });
}

/* This fails only if the thread has been killed meanwhile, and then its end is reported next. */
void tracee_resume(const struct engine *engine, const struct tracee *tracee, int signal)
{
	bool stepped = tracee->shown && engine->sink && (engine->every_call || tracee->in_call);
	tracee_request(tracee, stepped || tracee->unborn ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}
