/* ltrace's lines. sonde's own add ids, errno and colours. */
#include <sys/wait.h>

#include "base/clock.h"
#include "view/library.h"

enum {
	INDENT_MAX = 1000
};

static void begin_line(struct library_view *view, uint32_t tid, uint64_t time, size_t depth)
{
	trace_begin_line(&view->base, tid, time);
	line_spaces(view->base.stream, MIN(depth * view->display->indent, INDENT_MAX));
}

static void end_line(struct library_view *view)
{
	line_end(view->base.stream);
	view->base.open_tid = 0;
}

static void put_name(struct library_view *view, const struct nested_call *call)
{
	struct trace_stream *stream = view->base.stream;
	line_style(stream, call->symbol ? STYLE_BOLD : STYLE_DIM);
	text_escape(&stream->text, library_view_name(view, function_key_of(call)));
	line_style(stream, STYLE_PLAIN);
}

static void began(struct library_listener *listener, const struct calling_thread *thread,
		  const struct nested_call *call, bool slow)
{
	(void)slow;
	struct library_view *view = library_view_of(listener);
	struct trace_stream *stream = view->base.stream;
	begin_line(view, thread->tid, call->start, call->depth);
	if (call->caller && (view->display->names_program || !(call->flags & LIBRARY_OF_PROGRAM))) {
		text_escape(&stream->text, call->caller);
		line_text(stream, "->");
	}
	put_name(view, call);
	line_text(stream, "(");
	library_view_entry(view, &stream->text, call);
	view->base.open_tid = thread->tid;
	view->open_depth = call->depth;
}

static void put_return(struct library_view *view, const struct nested_call *call)
{
	struct trace_stream *stream = view->base.stream;
	if (!call->entry_unseen)
		library_view_exit(view, &stream->text, call);
	trace_put_equals(&view->base);
	if (call->fate == FATE_UNWATCHED)
		return line_text(stream, "?");
	library_view_result(view, &stream->text, call);
	if (!view->display->trace.durations || call->entry_unseen)
		return;
	line_text(stream, " <");
	if (view->display->notation.like_ltrace)
		line_fixed(stream, (call->end - call->start) / MICROSECOND, 0, 6);
	else
		line_fixed(stream, call->end - call->start, 0, 9);
	line_text(stream, ">");
}

static void ended(struct library_listener *listener, const struct calling_thread *thread,
		  const struct nested_call *call)
{
	struct library_view *view = library_view_of(listener);
	struct trace_stream *stream = view->base.stream;
	bool is_open = trace_stream_column(stream) && view->base.open_tid == thread->tid &&
		       view->open_depth == call->depth;
	bool has_result = call->fate == FATE_RETURNED || call->fate == FATE_UNWATCHED;
	if (!call->announced && !call->entry_unseen) {
		began(listener, thread, call, false);
	} else if (!is_open || call->entry_unseen) {
		if (!has_result && (call->fate == FATE_DETACHED || view->display->notation.like_ltrace))
			return;
		begin_line(view, thread->tid, call->end, call->depth);
		line_text(stream, "<... ");
		put_name(view, call);
		line_text(stream, has_result && call->symbol ? " resumed> " : " resumed>");
	}
	if (has_result)
		put_return(view, call);
	else
		line_text(stream, call->fate == FATE_LEFT ? " <no return ...>" : " <detached ...>");
	end_line(view);
}

static void put_exit(struct buffer *out, uint32_t status)
{
	if (status == STATUS_UNKNOWN)
		buffer_printf(out, "+++ ended +++");
	else if (WIFSIGNALED(status))
		buffer_printf(out, "+++ killed by %s +++", signal_name(WTERMSIG(status)).text);
	else
		buffer_printf(out, "+++ exited (status %u) +++", WEXITSTATUS(status));
}

static void happened(struct library_listener *listener, const struct event *event)
{
	struct library_view *view = library_view_of(listener);
	struct trace_stream *stream = view->base.stream;
	if (event->kind == EVENT_LOSS)
		return view->base.listener.happened(&view->base.listener, event);
	if (!(event->kind == EVENT_SIGNAL || event->kind == EVENT_EXEC ||
	      (event->kind == EVENT_EXIT && event->tid == event->pid)))
		return;
	begin_line(view, event->tid, event->time, 0);
	line_style(stream, STYLE_WARNING);
	if (event->kind == EVENT_EXIT)
		put_exit(&stream->text, event->exit.wait_status);
	else if (event->kind == EVENT_EXEC)
		line_text(stream, "--- Called exec() ---");
	else
		buffer_printf(&stream->text, "--- %s (%s) ---", signal_name((int)event->signal.number).text,
			      strsignal((int)event->signal.number));
	line_style(stream, STYLE_PLAIN);
	end_line(view);
}

const struct library_listener library_text_listener = { began, ended, happened };
