#include "model/trace.h"

#include "syscall/names.h"
#include "syscall/table.h"

const char *const call_status_names[STATUS_COUNT] = { "successful", "failed", "unfinished", "unavailable",
						      "detached" };

#define TELL(trace, what, subject)                                            \
	for (size_t each_ = 0; each_ < COUNT_OF((trace)->listeners); each_++) \
		if ((trace)->listeners[each_])                                \
	(trace)->listeners[each_]->what((trace)->listeners[each_], subject)

void trace_init(struct trace *trace, const struct trace_filter *filter, uint64_t patience)
{
	*trace = (struct trace){
		.filter = filter,
		.patience = MAX(patience, filter->slower),
		.threads = MAP_OF(uint32_t, struct trace_thread),
	};
}

void trace_free(struct trace *trace)
{
	MAP_EACH(struct trace_thread, thread, &trace->threads)
		buffer_free(&thread->entry_bytes);
	map_free(&trace->threads);
}

static void keep_first(void *context, struct bytes path)
{
	struct bytes *first = context;
	if (!first->size)
		*first = path;
}

struct bytes call_subject(const struct call *call)
{
	uint32_t traits = syscall_traits(call->number);
	struct bytes subject = { 0 };
	if (traits & (CALL_PATH | CALL_PATH_AT)) {
		subject = call_memory(call, call->args[traits & CALL_PATH ? 0 : 1]);
		subject.size = subject.size ? strnlen((const char *)subject.data, subject.size) : 0;
	}
	if (!subject.size && !(traits & CALL_MULTIPLEXES))
		call_each_path(call, keep_first, &subject);
	return subject;
}

struct path_search {
	const text_list *wanted;
	bool found;
};

static void compare_path(void *context, struct bytes path)
{
	struct path_search *search = context;
	VEC_EACH(wanted, search->wanted)
		search->found |= strlen(*wanted) == path.size && memcmp(*wanted, path.data, path.size) == 0;
}

static bool on_wanted_path(const struct trace *trace, const struct trace_thread *thread)
{
	struct path_search search = { &trace->filter->paths, !trace->filter->paths.count };
	if (!search.found)
		call_each_path(&thread->call, compare_path, &search);
	return search.found;
}

/* A call whose fate decides whether it is shown cannot be shown before. */
static void announce(struct trace *trace, struct trace_thread *thread)
{
	if (!thread->in_call || thread->announced || trace->filter->statuses != EVERY_STATUS ||
	    !on_wanted_path(trace, thread))
		return;
	thread->announced = true;
	TELL(trace, began, thread);
}

static void end_call(struct trace *trace, struct trace_thread *thread, enum call_status status, uint64_t time)
{
	if (!thread->in_call)
		return;
	thread->in_call = false;
	thread->status = status;
	thread->end = MAX(time, thread->start);
	if (thread->announced ||
	    (trace->filter->statuses & 1U << status && call_duration(thread) >= trace->filter->slower &&
	     on_wanted_path(trace, thread)))
		TELL(trace, ended, thread);
}

static struct trace_thread *thread_of(struct trace *trace, const struct event *event)
{
	if (!trace->recent || trace->recent->tid != event->tid)
		trace->recent = map_put(&trace->threads, &event->tid, NULL);
	struct trace_thread *thread = trace->recent;
	thread->pid = event->pid;
	thread->tid = event->tid;
	if (event->comm && event->kind != EVENT_SYSCALL_EXIT)
		strncpy(thread->comm, event->comm, sizeof thread->comm - 1);
	return thread;
}

static void forget_thread(struct trace *trace, struct trace_thread *thread)
{
	uint32_t tid = thread->tid;
	buffer_free(&thread->entry_bytes);
	map_remove(&trace->threads, &tid);
	trace->recent = NULL;
}

static void open_call(struct trace *trace, struct trace_thread *thread, const struct event *event)
{
	end_call(trace, thread, STATUS_UNAVAILABLE, event->time);
	thread->mode_changed = (thread->call.number ^ event->call) & CALL_COMPAT;
	bool resumes = thread->call.result == -ERESTART_RESTARTBLOCK;
	const char *interrupted = resumes ? syscall_known_name(thread->call.number) : NULL;
	thread->call = (struct call){ .number = event->call, .interrupted = interrupted };
	thread->stack = event->stack;
	thread->start = event->time;
	thread->found = event->syscall.found;
	thread->injected = event->syscall.injected;
	thread->entry_lost = event->kind != EVENT_SYSCALL_ENTER;
	thread->announced = false;
	thread->in_call = true;
}

static void enter(struct trace *trace, const struct event *event)
{
	struct trace_thread *thread = thread_of(trace, event);
	open_call(trace, thread, event);
	memcpy(thread->call.args, event->syscall.args, sizeof thread->call.args);
	thread->entry_bytes.size = 0;
	buffer_put(&thread->entry_bytes, event->syscall.data.data, event->syscall.data.size);
	thread->call.entry = buffer_bytes(&thread->entry_bytes);
	if (!trace->patience)
		announce(trace, thread);
}

static void leave(struct trace *trace, const struct event *event)
{
	struct trace_thread *thread = thread_of(trace, event);
	if (!thread->in_call || thread->call.number != event->call)
		open_call(trace, thread, event);
	int64_t result = event->syscall.result;
	thread->call.result = result;
	thread->call.exit = event->syscall.data;
	thread->injected |= event->syscall.injected;
	thread->delayed = event->syscall.delayed;
	end_call(trace, thread, result_errno(result) ? STATUS_FAILED : STATUS_SUCCESSFUL, event->time);
}

/* A thread that calls exec takes over the id of its process, whose first thread is then gone. */
static void follow_exec(struct trace *trace, const struct event *event)
{
	struct trace_thread *leader = thread_of(trace, event);
	struct trace_thread *caller = map_find(&trace->threads, &event->exec.old_tid);
	bool takes_over = caller && caller != leader;
	if (takes_over)
		end_call(trace, leader, STATUS_UNFINISHED, event->time);
	if (takes_over) {
		struct trace_thread gone = *leader;
		*leader = *caller;
		leader->tid = event->tid;
		caller->entry_bytes = gone.entry_bytes;
		forget_thread(trace, caller);
	}
	TELL(trace, happened, event);
}

static void follow_exit(struct trace *trace, const struct event *event)
{
	struct trace_thread *thread = thread_of(trace, event);
	end_call(trace, thread, STATUS_UNFINISHED, event->time);
	TELL(trace, happened, event);
	forget_thread(trace, thread);
}

/* The call that makes a thread is shown before anything that the thread does. */
static void follow_task(struct trace *trace, const struct event *event)
{
	struct trace_thread *parent = map_find(&trace->threads, &event->task.parent_tid);
	if (parent && !event->task.found && !trace->filter->slower)
		announce(trace, parent);
	int32_t mode = parent ? parent->call.number & CALL_COMPAT : 0;
	struct trace_thread *thread = thread_of(trace, event);
	if (!thread->in_call)
		thread->call.number = mode;
	TELL(trace, happened, event);
}

/* The next exit may belong to an entry that was lost, so it must not be paired with an earlier one. */
static void follow_loss(struct trace *trace, const struct event *event)
{
	MAP_EACH(struct trace_thread, thread, &trace->threads)
		if (!event->tid || thread->tid == event->tid)
			end_call(trace, thread, STATUS_UNAVAILABLE, event->time);
	TELL(trace, happened, event);
}

static void follow_tick(struct trace *trace, const struct event *event)
{
	TELL(trace, happened, event);
	MAP_EACH(struct trace_thread, thread, &trace->threads)
		if (event->time >= thread->start + trace->patience)
			announce(trace, thread);
}

static bool passes(const struct trace_filter *filter, const struct event *event)
{
	switch (event->kind) {
	case EVENT_SYSCALL_ENTER:
	case EVENT_SYSCALL_EXIT:
	case EVENT_SYSCALL_TOTAL:
		return call_set_has(&filter->calls, event->call);
	case EVENT_SIGNAL:
	case EVENT_STOP:
		return filter->signals >> ((event->signal.number - 1) & 63) & 1;
	default:
		return true;
	}
}

void trace_observe(struct trace *trace, const struct event *event)
{
	trace->now = MAX(trace->now, event->time);
	if (!passes(trace->filter, event))
		return;
	switch (event->kind) {
	case EVENT_SYSCALL_ENTER:
		return enter(trace, event);
	case EVENT_SYSCALL_EXIT:
		return leave(trace, event);
	case EVENT_EXEC:
		return follow_exec(trace, event);
	case EVENT_EXIT:
		return follow_exit(trace, event);
	case EVENT_TASK:
		return follow_task(trace, event);
	case EVENT_LOSS:
		return follow_loss(trace, event);
	case EVENT_TICK:
		return follow_tick(trace, event);
	case EVENT_SIGNAL:
	case EVENT_STOP:
		thread_of(trace, event);
		break;
	default:
		break;
	}
	TELL(trace, happened, event);
}

void trace_finish(struct trace *trace)
{
	MAP_EACH(struct trace_thread, thread, &trace->threads)
		end_call(trace, thread, STATUS_DETACHED, trace->now);
}
