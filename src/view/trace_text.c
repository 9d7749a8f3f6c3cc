/* strace's lines. sonde's own differ in their prefix, their colours and their stacks. */
#include <signal.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "out/text.h"
#include "syscall/names.h"
#include "syscall/table.h"
#include "view/trace.h"

static bool is_open(const struct trace_view *view, uint32_t tid)
{
	return trace_stream_column(view->stream) && (view->stream->stem || view->open_tid == tid);
}

static void break_line(struct trace_view *view)
{
	if (!trace_stream_column(view->stream))
		return;
	line_style(view->stream, STYLE_DIM);
	line_text(view->stream, " <unfinished ...>");
	line_style(view->stream, STYLE_PLAIN);
	line_end(view->stream);
	view->open_tid = 0;
}

static void put_id(const struct trace_view *view, uint32_t tid)
{
	struct trace_stream *stream = view->stream;
	if (stream->stem || (!view->display->always_id && view->trace->threads.count < 2))
		return;
	if ((view->display->to_file || view->display->always_id) && !view->display->bracketed_id) {
		size_t start = stream->text.size;
		line_number(stream, tid, 0, ' ');
		line_spaces(stream, 6 - MIN(stream->text.size - start, 5));
	} else {
		line_text(stream, "[pid ");
		line_number(stream, tid, 5, ' ');
		line_text(stream, "] ");
	}
}

static void put_clock(struct trace_view *view, uint64_t time)
{
	const struct run_info *run = view->run;
	uint64_t date = run->start_date * SECOND + run->start_date_fraction + time - run->start;
	time_t second = (time_t)(date / SECOND);
	struct tm day;
	if (view->display->clock > 2) {
		line_number(view->stream, second, 0, ' ');
	} else {
		if (second != view->day.second && localtime_r(&second, &day))
			strftime(view->day.text, sizeof view->day.text, "%T", &day);
		view->day.second = second;
		line_text(view->stream, view->day.text);
	}
	if (view->display->clock > 1) {
		line_text(view->stream, ".");
		line_number(view->stream, date % SECOND / MICROSECOND, 6, '0');
	}
	line_text(view->stream, " ");
}

static void put_relative(struct trace_view *view, uint64_t time)
{
	uint64_t gap = view->previous && time > view->previous ? time - view->previous : 0;
	view->previous = MAX(time, view->previous);
	line_text(view->stream, view->display->clock ? "(+" : "");
	line_fixed(view->stream, gap / MICROSECOND, 6, 6);
	line_text(view->stream, view->display->clock ? ") " : " ");
}

void trace_begin_line(struct trace_view *view, uint32_t tid, uint64_t time)
{
	trace_stream_select(view->stream, tid);
	break_line(view);
	line_style(view->stream, STYLE_DIM);
	put_id(view, tid);
	if (view->display->clock)
		put_clock(view, time);
	if (view->display->relative)
		put_relative(view, time);
	line_style(view->stream, STYLE_PLAIN);
}

/* A whole line that is no call. */
static void PRINTF_LIKE(4, 5)
	put_remark(struct trace_view *view, uint32_t tid, uint64_t time, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, args);
	va_end(args);
	trace_begin_line(view, tid, time);
	line_style(view->stream, STYLE_WARNING);
	line_text(view->stream, text);
	line_style(view->stream, STYLE_PLAIN);
	line_end(view->stream);
}

static void began(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_view *view = view_of(listener);
	struct trace_stream *stream = view->stream;
	if (thread->mode_changed && !(view->display->quiet & MESSAGE_PERSONALITY))
		put_remark(view, thread->tid, thread->start, "[ Process PID=%u runs in %d bit mode. ]",
			   thread->tid, thread->call.number & CALL_COMPAT ? 32 : 64);
	trace_begin_line(view, thread->tid, thread->start);
	line_style(stream, STYLE_BOLD);
	line_call_name(stream, thread->call.number);
	line_style(stream, STYLE_PLAIN);
	line_text(stream, "(");
	call_print_entry(&stream->text, &thread->call, &view->display->print);
	view->open_tid = thread->tid;
}

static void resume(struct trace_view *view, const struct trace_thread *thread)
{
	trace_begin_line(view, thread->tid, thread->end);
	line_text(view->stream, "<... ");
	line_call_name(view->stream, thread->call.number);
	line_text(view->stream, " resumed>");
}

void trace_put_equals(const struct trace_view *view)
{
	size_t column = trace_stream_column(view->stream) + 2;
	line_text(view->stream, ") ");
	line_spaces(view->stream, view->display->column - MIN(column, view->display->column));
	line_text(view->stream, "= ");
}

static void put_return(struct trace_view *view, const struct trace_thread *thread)
{
	struct trace_stream *stream = view->stream;
	if (!thread->entry_lost)
		call_print_exit(&stream->text, &thread->call, &view->display->print);
	trace_put_equals(view);
	call_print_result(&stream->text, &thread->call, &view->display->print);
	if (thread->injected)
		line_text(stream, " (INJECTED)");
	if (thread->delayed)
		line_text(stream, " (DELAYED)");
	if (view->display->durations && !thread->entry_lost) {
		line_text(stream, " <");
		line_fixed(stream, call_duration(thread) / MICROSECOND, 0, 6);
		line_text(stream, ">");
	}
}

static bool has_more_arguments(struct trace_view *view, const struct call *call)
{
	struct call failed = { .number = call->number, .result = -1, .entry = call->entry };
	memcpy(failed.args, call->args, sizeof failed.args);
	view->scratch.size = 0;
	call_print_exit(&view->scratch, &failed, &view->display->print);
	return view->scratch.size;
}

static void put_ending(struct trace_view *view, const struct trace_thread *thread)
{
	if (call_returned(thread)) {
		put_return(view, thread);
	} else if (thread->status == STATUS_DETACHED) {
		line_text(view->stream, " <detached ...>");
	} else {
		line_text(view->stream, has_more_arguments(view, &thread->call) ? " <unfinished ...>" : "");
		trace_put_equals(view);
		line_text(view->stream, thread->status == STATUS_UNAVAILABLE ? "? <unavailable>" : "?");
	}
}

static void ended(struct trace_listener *listener, const struct trace_thread *thread)
{
	struct trace_view *view = view_of(listener);
	trace_stream_select(view->stream, thread->tid);
	if (!thread->announced && !thread->entry_lost) {
		began(listener, thread);
	} else if (thread->entry_lost || !is_open(view, thread->tid)) {
		if (thread->status == STATUS_DETACHED)
			return;
		resume(view, thread);
	}
	put_ending(view, thread);
	line_end(view->stream);
	view->open_tid = 0;
	if (call_returned(thread) && !thread->entry_lost)
		trace_put_dump(view, &thread->call);
	if (view->display->stacks)
		trace_put_stack(view, thread->stack);
}

static void put_signal(struct trace_view *view, const struct event *event)
{
	view->scratch.size = 0;
	if (event->signal.info.size) {
		buffer_put(&view->scratch, " ", 1);
		siginfo_print(&view->scratch, event->signal.info, &view->display->print);
	}
	put_remark(view, event->tid, event->time, "--- %s%s%s ---",
		   event->kind == EVENT_STOP ? "stopped by " : "",
		   signal_name((int)event->signal.number).text, buffer_text(&view->scratch));
}

static void put_exit(struct trace_view *view, const struct event *event)
{
	int status = (int)event->exit.wait_status;
	if (WIFSIGNALED(status) && view->trace->filter->signals >> ((WTERMSIG(status) - 1) & 63) & 1)
		put_remark(view, event->tid, event->time, "+++ killed by %s %s+++",
			   signal_name(WTERMSIG(status)).text, WCOREDUMP(status) ? "(core dumped) " : "");
	else if (!WIFSIGNALED(status) && !(view->display->quiet & MESSAGE_EXIT))
		put_remark(view, event->tid, event->time, "+++ exited with %d +++", WEXITSTATUS(status));
	trace_stream_select(view->stream, event->tid);
	trace_stream_retire(view->stream);
}

static void put_exec(struct trace_view *view, const struct event *event)
{
	uint32_t old_tid = event->exec.old_tid;
	if (!old_tid || old_tid == event->tid)
		return;
	trace_stream_select(view->stream, old_tid);
	if (is_open(view, old_tid)) {
		buffer_printf(&view->stream->text, " <pid changed to %u ...>", event->tid);
		line_end(view->stream);
		view->open_tid = 0;
	}
	trace_stream_retire(view->stream);
	if (!(view->display->quiet & MESSAGE_THREAD_EXEC))
		put_remark(view, event->tid, event->time, "+++ superseded by execve in pid %u +++", old_tid);
}

static void put_loss_in(struct trace_view *view, uint32_t tid, const struct event *event)
{
	trace_stream_select(view->stream, tid);
	break_line(view);
	trace_put_loss(view->stream, event);
}

static void put_loss(struct trace_view *view, const struct event *event)
{
	if (!view->stream->stem || event->tid)
		return put_loss_in(view, event->tid, event);
	MAP_EACH(struct trace_thread, thread, &view->trace->threads)
		put_loss_in(view, thread->tid, event);
}

static void happened(struct trace_listener *listener, const struct event *event)
{
	struct trace_view *view = view_of(listener);
	switch (event->kind) {
	case EVENT_SIGNAL:
	case EVENT_STOP:
		return put_signal(view, event);
	case EVENT_EXIT:
		return put_exit(view, event);
	case EVENT_EXEC:
		return put_exec(view, event);
	case EVENT_LOSS:
		return put_loss(view, event);
	case EVENT_SAMPLE:
		trace_begin_line(view, event->tid, event->time);
		trace_put_hit(view, event);
		return line_end(view->stream);
	case EVENT_FAULT:
		trace_begin_line(view, event->tid, event->time);
		trace_put_fault(view, event);
		return line_end(view->stream);
	default:
		return;
	}
}

static void folded(struct trace_listener *listener, const struct folded_run *run)
{
	struct trace_view *view = view_of(listener);
	view->scratch.size = 0;
	for (uint32_t i = 0; i < run->period; i++)
		buffer_printf(&view->scratch, "%s%s", i ? ", " : "", syscall_name(run->calls[i]).text);
	put_remark(view, run->tid, run->start, "... %s more call%s like these (%s) in %s",
		   figure_count(run->count).text, plural(run->count), buffer_text(&view->scratch),
		   figure_duration(run->end - run->start).text);
}

void trace_view_as_text(struct trace_view *view)
{
	view->listener = (struct trace_listener){ began, ended, happened };
	view->folded = folded;
}
