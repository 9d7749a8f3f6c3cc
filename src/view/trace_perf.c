/* perf trace's lines. */
#include "base/clock.h"
#include "out/text.h"
#include "view/trace.h"

enum {
	CALL_COLUMNS = 70
};

static void put_time(struct trace_view *view, uint64_t time)
{
	uint64_t origin = view->display->clock ? 0 : MIN(view->run->start, time);
	line_fixed(view->stream, (time - origin) / MICROSECOND, 6, 3);
}

/* `duration` is NULL where there is none. */
static void put_head(struct trace_view *view, const uint64_t *duration, const char *comm, uint32_t tid)
{
	struct trace_stream *stream = view->stream;
	line_text(stream, " (");
	if (duration)
		line_fixed(stream, (*duration + MICROSECOND / 2) / MICROSECOND, 2, 3);
	line_text(stream, duration ? " ms): " : "         ): ");
	text_escape(&stream->text, comm ? comm : "");
	line_text(stream, "/");
	line_number(stream, tid, 0, ' ');
	line_text(stream, " ");
}

/* Returns the column at which the call begins. */
static size_t begin_line(struct trace_view *view, const struct trace_thread *thread, bool timed)
{
	uint64_t duration = call_duration(thread);
	if (thread->entry_lost)
		line_text(view->stream, "         ?");
	else
		put_time(view, thread->start);
	put_head(view, timed ? &duration : NULL, thread->comm, thread->tid);
	return trace_stream_column(view->stream);
}

static void put_entry(const struct trace_view *view, const struct trace_thread *thread)
{
	line_call_name(view->stream, thread->call.number);
	line_text(view->stream, "(");
	if (!thread->entry_lost)
		call_print_entry(&view->stream->text, &thread->call, &view->display->print);
}

static void close_call(struct trace_stream *stream, size_t start)
{
	line_text(stream, ")");
	line_spaces(stream, CALL_COLUMNS - MIN(trace_stream_column(stream) - start, CALL_COLUMNS - 1));
}

static void began(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_view *view = view_of(listener);
	size_t start = begin_line(view, thread, false);
	put_entry(view, thread);
	close_call(view->stream, start);
	line_text(view->stream, "...");
	line_end(view->stream);
}

static void ended(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_view *view = view_of(listener);
	struct trace_stream *stream = view->stream;
	bool returned = call_returned(thread), continued = thread->announced || thread->entry_lost;
	if (thread->status == STATUS_DETACHED)
		return thread->announced ? (void)0 : began(listener, thread);
	size_t start = begin_line(view, thread, returned && !thread->entry_lost);
	if (continued) {
		line_text(stream, " ... [continued]: ");
		line_call_name(stream, thread->call.number);
		line_text(stream, "()");
	} else {
		put_entry(view, thread);
		if (returned)
			call_print_exit(&stream->text, &thread->call, &view->display->print);
	}
	close_call(stream, start);
	line_text(stream, returned ? "= " : "= ?");
	if (returned)
		call_print_result(&stream->text, &thread->call, &view->display->print);
	line_end(stream);
}

static void happened(struct trace_listener *listener, const struct event *event)
{
	struct trace_view *view = view_of(listener);
	if (event->kind == EVENT_LOSS)
		trace_put_loss(view->stream, event);
	if (event->kind == EVENT_SAMPLE) {
		put_time(view, event->time);
		put_head(view, NULL, event->comm, event->tid);
		trace_put_hit(view, event);
		line_end(view->stream);
	}
	if (event->kind != EVENT_FAULT)
		return;
	put_time(view, event->time);
	put_head(view, &(uint64_t){ 0 }, event->comm, event->tid);
	trace_put_fault(view, event);
	line_text(view->stream, event->fault.path ? " (d.)" : " (?.)");
	line_end(view->stream);
}

void trace_view_as_perf(struct trace_view *view)
{
	view->listener = (struct trace_listener){ began, ended, happened };
}
