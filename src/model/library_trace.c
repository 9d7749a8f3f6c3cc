#include "model/library_trace.h"

#include "base/clock.h"

enum {
	DEPTH_MAX = 1 << 18
};

static const uint64_t patience = 50 * MILLISECOND;

void library_trace_init(struct library_trace *trace, struct library_listener *listener, bool sums)
{
	*trace = (struct library_trace){ listener,
					 sums,
					 MAP_OF(uint32_t, struct calling_thread),
					 MAP_OF(struct function_key, struct function_total),
					 NULL,
					 0 };
}

static void thread_free(struct calling_thread *thread)
{
	VEC_FREE(&thread->calls);
	buffer_free(&thread->saved);
}

void library_trace_free(struct library_trace *trace)
{
	MAP_EACH(struct calling_thread, thread, &trace->threads)
		thread_free(thread);
	map_free(&trace->threads);
	map_free(&trace->totals);
}

struct function_key function_key_of(const struct nested_call *call)
{
	bool in_library = (call->flags & (LIBRARY_AT_ENTRY | LIBRARY_OF_PROGRAM)) == LIBRARY_AT_ENTRY;
	return (struct function_key){ call->symbol, in_library ? call->callee : NULL, call->number };
}

struct call system_call_of(const struct nested_call *call)
{
	struct call system = {
		.number = call->number, .entry = call->entry.data, .exit = call->exit.data, .result = -1
	};
	if (call->entry.words.size)
		memcpy(system.args, call->entry.words.data, sizeof system.args);
	if (call->exit.words.size)
		memcpy(&system.result, call->exit.words.data, sizeof system.result);
	return system;
}

static struct function_total *total_of(struct library_trace *trace, const struct nested_call *call)
{
	struct function_key key = function_key_of(call);
	return map_put(&trace->totals, &key, NULL);
}

static struct nested_call call_in(const struct event *event)
{
	if (event->kind == EVENT_SYSCALL_ENTER || event->kind == EVENT_SYSCALL_EXIT)
		return (struct nested_call){ .number = event->call, .start = event->time };
	return (struct nested_call){ event->library.symbol, event->library.callee,
				     event->library.caller, event->library.prototype,
				     event->library.flags,  .place = event->library.place,
				     .start = event->time };
}

static struct library_side side_in(const struct event *event)
{
	if (event->kind == EVENT_SYSCALL_ENTER)
		return (struct library_side){ { (const uint8_t *)event->syscall.args,
						sizeof event->syscall.args },
					      event->syscall.data };
	if (event->kind == EVENT_SYSCALL_EXIT)
		return (struct library_side){ { (const uint8_t *)&event->syscall.result,
						sizeof event->syscall.result },
					      event->syscall.data };
	return (struct library_side){ event->library.words, event->library.data };
}

static struct calling_thread *thread_of(struct library_trace *trace, const struct event *event)
{
	if (!trace->recent || trace->recent->tid != event->tid)
		trace->recent = map_put(&trace->threads, &event->tid, NULL);
	struct calling_thread *thread = trace->recent;
	thread->pid = event->pid;
	thread->tid = event->tid;
	if (event->comm && !thread->calls.count)
		strncpy(thread->comm, event->comm, sizeof thread->comm - 1);
	return thread;
}

static struct nested_call *innermost(const struct calling_thread *thread)
{
	struct nested_call *call = VEC_LAST(&thread->calls);
	const uint8_t *saved = thread->saved.data + call->saved_at;
	call->entry = (struct library_side){ { saved, call->words_size },
					     { saved + call->words_size, call->data_size } };
	return call;
}

static void announce(const struct library_trace *trace, const struct calling_thread *thread, bool slow)
{
	if (!trace->listener || !thread->calls.count || VEC_LAST(&thread->calls)->announced)
		return;
	trace->listener->began(trace->listener, thread, innermost(thread), slow);
	VEC_LAST(&thread->calls)->announced = true;
}

static bool is_recursive(const struct calling_thread *thread, const struct nested_call *call)
{
	for (size_t depth = call->depth; depth--;)
		if (thread->calls.items[depth].symbol == call->symbol &&
		    function_key_of(&thread->calls.items[depth]).callee == function_key_of(call).callee)
			return true;
	return false;
}

static void end_innermost(struct library_trace *trace, struct calling_thread *thread, enum call_fate fate,
			  uint64_t time)
{
	struct nested_call *call = innermost(thread);
	call->fate = fate;
	call->end = MAX(time, call->start);
	if (trace->sums && fate == FATE_RETURNED && !call->entry_unseen && !is_recursive(thread, call))
		total_of(trace, call)->time += call->end - call->start;
	if (trace->listener)
		trace->listener->ended(trace->listener, thread, call);
	thread->saved.size = call->saved_at;
	thread->calls.count--;
}

static void end_all(struct library_trace *trace, struct calling_thread *thread, enum call_fate fate,
		    uint64_t time)
{
	while (thread->calls.count)
		end_innermost(trace, thread, fate, time);
}

static void push(struct library_trace *trace, struct calling_thread *thread, struct nested_call call,
		 struct library_side entry)
{
	announce(trace, thread, false);
	call.depth = thread->calls.count;
	call.saved_at = thread->saved.size;
	call.words_size = entry.words.size;
	call.data_size = entry.data.size;
	buffer_extend(&thread->saved, 0);
	buffer_put(&thread->saved, entry.words.data, entry.words.size);
	buffer_put(&thread->saved, entry.data.data, entry.data.size);
	VEC_PUSH(&thread->calls, call);
}

/* A call whose return address lay no higher on the stack than the new one's was left. A system call has no
 * place, so it is inside all others. */
static void enter(struct library_trace *trace, const struct event *event)
{
	struct calling_thread *thread = thread_of(trace, event);
	struct nested_call call = call_in(event);
	while (thread->calls.count &&
	       VEC_LAST(&thread->calls)->place + !!(call.flags & LIBRARY_TAIL) <= call.place)
		end_innermost(trace, thread, FATE_LEFT, event->time);
	push(trace, thread, call, side_in(event));
	if (trace->sums)
		total_of(trace, &call)->count++;
	if (call.flags & LIBRARY_UNWATCHED || thread->calls.count > DEPTH_MAX)
		end_innermost(trace, thread, FATE_UNWATCHED, event->time);
}

/* How many calls are open up to and with this one; 0 if it is not open. */
static size_t depth_of(const struct calling_thread *thread, const struct nested_call *call)
{
	size_t depth = thread->calls.count;
	for (; depth; depth--) {
		const struct nested_call *open = &thread->calls.items[depth - 1];
		if (open->place == call->place && open->symbol == call->symbol &&
		    open->number == call->number && open->caller == call->caller)
			break;
	}
	return depth;
}

static void leave(struct library_trace *trace, const struct event *event)
{
	struct calling_thread *thread = thread_of(trace, event);
	struct nested_call call = call_in(event);
	size_t depth = depth_of(thread, &call);
	while (thread->calls.count > depth && (depth || VEC_LAST(&thread->calls)->place <= call.place))
		end_innermost(trace, thread, FATE_LEFT, event->time);
	call.entry_unseen = true;
	if (!depth)
		push(trace, thread, call, (struct library_side){ 0 });
	/* Uprobes give one return for a whole chain of tail calls. */
	for (bool more = true;
	     more && thread->calls.count && VEC_LAST(&thread->calls)->place == call.place;) {
		more = call.flags & LIBRARY_BLIND && VEC_LAST(&thread->calls)->flags & LIBRARY_TAIL;
		VEC_LAST(&thread->calls)->exit = side_in(event);
		end_innermost(trace, thread, FATE_RETURNED, event->time);
	}
}

/* An exec, and the end of a process, end all of its threads. The system call execve goes on. */
static void end_threads(struct library_trace *trace, const struct event *event)
{
	SCOPED(vec_drop) VEC(uint32_t) gone = { 0 };
	MAP_EACH(struct calling_thread, thread, &trace->threads)
		if (thread->tid == event->tid || (event->tid == event->pid && thread->pid == event->pid))
			VEC_PUSH(&gone, thread->tid);
	VEC_EACH(tid, &gone) {
		struct calling_thread *thread = map_find(&trace->threads, tid);
		if (event->kind == EVENT_EXEC && *tid == event->tid && thread->calls.count &&
		    !VEC_LAST(&thread->calls)->symbol) {
			struct nested_call exec = *VEC_LAST(&thread->calls);
			size_t saved = thread->saved.size;
			thread->calls.count--;
			end_all(trace, thread, FATE_LEFT, event->time);
			thread->saved.size = saved;
			exec.depth = 0;
			VEC_PUSH(&thread->calls, exec);
			continue;
		}
		end_all(trace, thread, FATE_LEFT, event->time);
		thread_free(thread);
		map_remove(&trace->threads, tid);
	}
	trace->recent = NULL;
}

static void add_total(struct library_trace *trace, const struct event *event)
{
	struct nested_call call = call_in(event);
	struct function_total *total = total_of(trace, &call);
	total->count += event->library.count;
	total->time += event->library.time;
}

void library_trace_observe(struct library_trace *trace, const struct event *event)
{
	trace->now = MAX(trace->now, event->time);
	switch (event->kind) {
	case EVENT_LIBRARY_ENTER:
	case EVENT_SYSCALL_ENTER:
		return enter(trace, event);
	case EVENT_LIBRARY_EXIT:
	case EVENT_SYSCALL_EXIT:
		return leave(trace, event);
	case EVENT_LIBRARY_TOTAL:
		return add_total(trace, event);
	case EVENT_EXEC:
	case EVENT_EXIT:
		end_threads(trace, event);
		break;
	case EVENT_TICK:
		MAP_EACH(struct calling_thread, thread, &trace->threads)
			if (thread->calls.count && event->time >= VEC_LAST(&thread->calls)->start + patience)
				announce(trace, thread, true);
		break;
	case EVENT_SIGNAL:
	case EVENT_STOP:
		announce(trace, thread_of(trace, event), false);
		break;
	default:
		break;
	}
	if (trace->listener)
		trace->listener->happened(trace->listener, event);
}

void library_trace_finish(struct library_trace *trace)
{
	MAP_EACH(struct calling_thread, thread, &trace->threads)
		end_all(trace, thread, FATE_DETACHED, trace->now);
}
