/* A trace of library calls as JSON Lines; docs/calls.md describes them. */
#include "out/json.h"
#include "view/library.h"

static const char *const fate_names[] = {
	[FATE_RETURNED] = "returned",
	[FATE_LEFT] = "left",
	[FATE_UNWATCHED] = "unwatched",
	[FATE_DETACHED] = "detached",
};

static void put_call(struct library_listener *listener, const struct calling_thread *thread,
		     const struct nested_call *call)
{
	struct library_view *view = library_view_of(listener);
	struct buffer *scratch = &view->base.scratch;
	struct event about = {
		.time = call->start, .pid = thread->pid, .tid = thread->tid, .comm = thread->comm
	};
	struct json json = trace_json_line(&view->base, call->fate == FATE_OPEN ? "blocked" : "call", &about);
	bool returned = call->fate == FATE_RETURNED;
	json_string(&json, "name",
		    library_view_name(view, (struct function_key){ call->symbol, NULL, call->number }));
	json_string(&json, "symbol", call->symbol);
	json_string(&json, "library", call->callee);
	json_string(&json, "caller", call->caller);
	json_uint(&json, "depth", call->depth);
	json_object(&json, "args");
	if (!call->entry_unseen)
		library_view_entry(view, scratch, call);
	if (!call->entry_unseen && (returned || call->symbol))
		library_view_exit(view, scratch, call);
	trace_json_scratch(&view->base);
	json_object_end(&json);

	json_string(&json, "status", fate_names[call->fate]);
	buffer_printf(scratch, ", %s", returned ? "" : "\"result\": null, \"errno\": null");
	if (returned)
		library_view_result(view, scratch, call);
	trace_json_scratch(&view->base);
	if (returned && !call->entry_unseen)
		json_uint(&json, "duration_ns", call->end - call->start);
	else
		json_string(&json, "duration_ns", NULL);
	json_bool(&json, "began_earlier", call->entry_unseen);
	json_object_end(&json);
}

static void began(struct library_listener *listener, const struct calling_thread *thread,
		  const struct nested_call *call, bool slow)
{
	if (slow)
		put_call(listener, thread, call);
}

static void happened(struct library_listener *listener, const struct event *event)
{
	struct trace_listener *base = &library_view_of(listener)->base.listener;
	base->happened(base, event);
}

const struct library_listener library_json_listener = { began, put_call, happened };
