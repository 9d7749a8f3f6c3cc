/* A trace as JSON Lines; docs/trace.md describes them. */
#include <inttypes.h>
#include <sys/wait.h>

#include "out/json.h"
#include "syscall/names.h"
#include "syscall/table.h"
#include "view/script.h"
#include "view/trace.h"

struct json trace_json_line(const struct trace_view *view, const char *type, const struct event *about)
{
	struct json json = json_record(view->stream->printer, type);
	json_int(&json, "time_ns", (int64_t)(about->time - view->run->start));
	json_uint(&json, "pid", about->pid);
	json_uint(&json, "tid", about->tid);
	json_string(&json, "comm", about->comm ? about->comm : "");
	return json;
}

void trace_json_scratch(struct trace_view *view)
{
	if (view->scratch.size)
		fwrite(view->scratch.data, 1, view->scratch.size, view->stream->printer);
	view->scratch.size = 0;
}

static void put_stack(struct json *json, const struct stack *stack)
{
	json_bool(json, "cut", stack && stack->cut);
	json_array(json, "stack");
	STACK_EACH(level, stack)
		if (!(level->frame->function->flags & FUNCTION_CUT_MARK))
			frame_put_json(json, level->frame);
	json_array_end(json);
}

static void put_call(struct trace_view *view, const struct trace_thread *thread)
{
	const struct print_options *print = &view->display->print;
	const struct call *call = &thread->call;
	bool returned = !thread->in_call && call_returned(thread);
	struct event about = {
		.time = thread->start, .pid = thread->pid, .tid = thread->tid, .comm = thread->comm
	};
	struct json json = trace_json_line(view, thread->in_call ? "blocked" : "call", &about);
	json_string(&json, "name", syscall_name(call->number).text);
	json_uint(&json, "bits", call->number & CALL_COMPAT ? 32 : 64);
	json_object(&json, "args");
	if (!thread->entry_lost)
		call_print_entry(&view->scratch, call, print);
	if (!thread->entry_lost && returned)
		call_print_exit(&view->scratch, call, print);
	trace_json_scratch(view);
	json_object_end(&json);

	json_string(&json, "status", thread->in_call ? NULL : call_status_names[thread->status]);
	buffer_put(&view->scratch, ", ", 2);
	if (returned)
		call_print_result(&view->scratch, call, print);
	else
		buffer_printf(&view->scratch, "\"result\": null");
	trace_json_scratch(view);
	if (!returned || thread->status != STATUS_FAILED)
		json_string(&json, "errno", NULL);
	if (returned && !thread->entry_lost)
		json_uint(&json, "duration_ns", call_duration(thread));
	else
		json_string(&json, "duration_ns", NULL);
	json_bool(&json, "began_earlier", thread->found || thread->entry_lost);
	json_bool(&json, "injected", thread->injected || (returned && thread->delayed));
	if (view->display->stacks)
		put_stack(&json, thread->stack);
	json_object_end(&json);
}

static void call_changed(struct trace_listener *listener, const struct trace_thread *thread)
{
	put_call(view_of(listener), thread);
}

static void put_signal(struct trace_view *view, struct json *json, const struct event *event)
{
	json_string(json, "signal", signal_name((int)event->signal.number).text);
	buffer_printf(&view->scratch, ", \"info\": %s", event->signal.info.size ? "" : "null");
	if (event->signal.info.size)
		siginfo_print(&view->scratch, event->signal.info, &view->display->print);
	trace_json_scratch(view);
}

static void put_exit(struct json *json, int status)
{
	if (!WIFEXITED(status))
		json_string(json, "code", NULL);
	else
		json_uint(json, "code", WEXITSTATUS(status));
	json_string(json, "signal", WIFSIGNALED(status) ? signal_name(WTERMSIG(status)).text : NULL);
	json_bool(json, "core_dumped", WIFSIGNALED(status) && WCOREDUMP(status));
}

static void put_fault(struct json *json, const struct event *event)
{
	char address[24];
	snprintf(address, sizeof address, "0x%" PRIx64, event->fault.address);
	json_bool(json, "major", event->fault.major);
	json_string(json, "address", address);
	json_string(json, "path", event->fault.path);
	json_uint(json, "offset", event->fault.offset);
	put_stack(json, event->stack);
}

static void happened(struct trace_listener *listener, const struct event *event)
{
	static const char *const types[EVENT_MAP] = {
		[EVENT_SIGNAL] = "signal", [EVENT_STOP] = "stop",  [EVENT_EXIT] = "exit",
		[EVENT_TASK] = "thread",   [EVENT_EXEC] = "exec",  [EVENT_LOSS] = "loss",
		[EVENT_FAULT] = "fault",   [EVENT_SAMPLE] = "hit",
	};
	struct trace_view *view = view_of(listener);
	if (event->kind >= COUNT_OF(types) || !types[event->kind])
		return;
	struct json json = trace_json_line(view, types[event->kind], event);
	switch (event->kind) {
	case EVENT_EXIT:
		put_exit(&json, (int)event->exit.wait_status);
		break;
	case EVENT_TASK:
		json_uint(&json, "parent_tid", event->task.parent_tid);
		json_bool(&json, "began_earlier", event->task.found);
		break;
	case EVENT_EXEC:
		json_uint(&json, "old_tid", event->exec.old_tid);
		break;
	case EVENT_LOSS:
		json_string(&json, "what", event->loss.what);
		json_uint(&json, "count", event->loss.count);
		break;
	case EVENT_SAMPLE:
		json_string(&json, "event", event->sample.counter);
		hit_put_json(&view->hits, event, &json);
		break;
	case EVENT_FAULT:
		put_fault(&json, event);
		break;
	default:
		put_signal(view, &json, event);
	}
	json_object_end(&json);
}

static void folded(struct trace_listener *listener, const struct folded_run *run)
{
	struct event about = { .time = run->start, .pid = run->pid, .tid = run->tid, .comm = run->comm };
	struct json json = trace_json_line(view_of(listener), "folded", &about);
	json_array(&json, "names");
	for (uint32_t i = 0; i < run->period; i++)
		json_string(&json, NULL, syscall_name(run->calls[i]).text);
	json_array_end(&json);
	json_uint(&json, "count", run->count);
	json_uint(&json, "duration_ns", run->end - run->start);
	json_object_end(&json);
}

void trace_view_as_json(struct trace_view *view)
{
	view->listener = (struct trace_listener){ call_changed, call_changed, happened };
	view->folded = folded;
}

static struct json begin_total(FILE *out, const char *type, const char *name, const struct call_total *total)
{
	struct json json = json_record(out, type);
	json_string(&json, "name", name);
	json_uint(&json, "calls", total->count);
	json_uint(&json, "errors", total->errors);
	json_uint(&json, "total_ns", total->time);
	json_uint(&json, "min_ns", total->shortest);
	json_uint(&json, "max_ns", total->longest);
	return json;
}

void trace_summary_json(FILE *out, const struct trace_totals *totals, enum totals_order order)
{
	SCOPED(vec_drop) call_total_list calls = trace_totals_sorted(totals, order);
	SCOPED(vec_drop) file_total_list files = trace_totals_files(totals, order);
	VEC_EACH(total, &calls) {
		struct json json = begin_total(out, "call_total", syscall_name(total->call).text, total);
		json_uint(&json, "bits", total->call & CALL_COMPAT ? 32 : 64);
		json_object_end(&json);
	}
	VEC_EACH(file, &files) {
		struct json json = begin_total(out, "file_total", file->name, &file->calls);
		json_uint(&json, "reads", file->reads.count);
		json_uint(&json, "bytes_read", file->reads.bytes);
		json_uint(&json, "writes", file->writes.count);
		json_uint(&json, "bytes_written", file->writes.bytes);
		json_object_end(&json);
	}
}
