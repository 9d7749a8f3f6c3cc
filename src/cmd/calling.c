/* Runs a trace of library calls, live or from a recording: events -> model -> view -> stream. */
#include "cmd/calling.h"

#include <errno.h>

#include "base/clock.h"
#include "base/number.h"
#include "source/library/session.h"
#include "view/library.h"

enum {
	WRITE_BYTES = 128 << 10,
	USUAL_STRING_LIMIT = 32,
	COLUMNS_MAX = 1000,
};

struct calling {
	struct trace_sink sink;
	const struct calls_args *args;
	struct selection *selection;
	struct map chosen; /* In a replay with filters: what they made of each function. */
	struct library_display display;
	struct library_trace trace;
	struct library_view view;
	struct trace_stream stream;
	struct recording_health health;
	struct strpool texts;
	bool reader_left;
};

static struct error *flush(struct calling *calling)
{
	struct error *err = trace_stream_flush(&calling->stream);
	calling->reader_left |= err && err->code == EPIPE;
	return err;
}

static bool has_filters(const struct selection_spec *spec)
{
	return spec->imports.count || spec->libraries.count || spec->entries.count || spec->no_default;
}

/* A recording knows files by name alone, and every caller in it was chosen once. */
static bool is_chosen(struct calling *calling, const struct event *event)
{
	struct traced_function key = { event->library.symbol, event->library.callee, event->library.caller,
				       NULL, event->library.flags & (LIBRARY_AT_ENTRY | LIBRARY_OF_PROGRAM) };
	bool fresh;
	bool *chosen = map_put(&calling->chosen, &key, &fresh);
	enum object_origin origin = key.flags & LIBRARY_OF_PROGRAM ? ORIGIN_MAIN : ORIGIN_PLUGIN;
	struct library_name callee = { key.callee ? key.callee : "", "",
				       key.flags & LIBRARY_AT_ENTRY ? origin : ORIGIN_OTHER };
	struct library_name caller = { key.caller ? key.caller : "", "", origin };
	if (fresh && key.flags & LIBRARY_AT_ENTRY)
		*chosen = selection_wants_entry(calling->selection, key.symbol, &callee);
	else if (fresh)
		*chosen = selection_wants_call(calling->selection, key.symbol, &caller, &callee);
	return *chosen;
}

static bool passes(struct calling *calling, const struct event *event)
{
	const struct calls_args *args = calling->args;
	bool is_call = event->kind == EVENT_LIBRARY_ENTER || event->kind == EVENT_LIBRARY_EXIT ||
		       event->kind == EVENT_LIBRARY_TOTAL;
	if (is_call)
		return !args->input || !has_filters(&args->selection) || is_chosen(calling, event);
	return !(event->kind == EVENT_SIGNAL && args->no_signals);
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct calling *calling = CONTAINER_OF(sink, struct calling, sink.events);
	if (passes(calling, event))
		library_trace_observe(&calling->trace, event);
	if (event->kind == EVENT_LOSS || event->kind == EVENT_NOTE) {
		struct event kept = *event;
		const char **text = event->kind == EVENT_LOSS ? &kept.loss.what : &kept.note.text;
		*text = strpool_intern(&calling->texts, *text);
		health_observe(&calling->health, &kept);
	}
	return calling->stream.text.size < WRITE_BYTES && event->kind != EVENT_TICK ? NULL : flush(calling);
}

static struct error *idle(struct trace_sink *sink)
{
	return flush(CONTAINER_OF(sink, struct calling, sink));
}

static struct error *read_string_limit(const struct calls_args *args, uint32_t *limit)
{
	if (!args->string_limit)
		return NULL;
	uint64_t wanted;
	if (!number_parse(args->string_limit, 10, UINT64_MAX, &wanted))
		return error_usage("-s takes a number of bytes, not '%s'", args->string_limit);
	*limit = MIN(wanted, STRING_LIMIT_MAX);
	return NULL;
}

static struct error *prepare_display(struct calling *calling, FILE *standard, uint32_t string_limit)
{
	const struct calls_args *args = calling->args;
	bool like_ltrace = args->selection.like_ltrace;
	TRY(read_string_limit(args, &string_limit));
	if (args->indent > COLUMNS_MAX || args->column > COLUMNS_MAX)
		return error_usage("--indent and --align take at most %d columns", COLUMNS_MAX);
	if (same_file(args->output, args->input ? args->input : args->save))
		return error_usage("the output would overwrite the recording %s", args->output);
	TRY(trace_stream_open(&calling->stream,
			      &(struct stream_spec){ .path = args->output, .standard = standard }));
	calling->stream.out.fancy &= !like_ltrace && !args->json && !args->stdio;
	struct print_options print = { .notation = args->json ? NOTATION_JSON : NOTATION_STRACE,
				       .string_limit = string_limit,
				       .colour = calling->stream.out.fancy };
	calling->display = (struct library_display){
		.trace = { .dialect = args->json ? DIALECT_JSON : DIALECT_SONDE,
			   .print = print,
			   .clock = args->clock,
			   .relative = args->relative,
			   .durations = args->durations,
			   .always_id = !like_ltrace || args->follow || args->watching.pids.count > 1,
			   .bracketed_id = like_ltrace && !args->output,
			   .column = args->column },
		.notation = { print, like_ltrace },
		.demangle = args->demangle,
		.names_program =
			like_ltrace && (args->selection.imports.count || args->selection.libraries.count),
		.indent = args->indent,
	};
	return NULL;
}

static void connect_parts(struct calling *calling, const struct run_info *run)
{
	const struct calls_args *args = calling->args;
	calling->sink = (struct trace_sink){ { accept_event }, idle };
	library_view_init(&calling->view, &calling->display, run, &calling->stream);
	library_trace_init(&calling->trace, args->summary_only ? NULL : &calling->view.listener,
			   args->summary_only || args->summary);
}

static struct error *finish(struct calling *calling)
{
	library_trace_finish(&calling->trace);
	if (calling->trace.sums)
		library_view_summary(&calling->view, &calling->trace);
	TRY(flush(calling));
	return trace_stream_close(&calling->stream);
}

static void tell(const text_list *warnings)
{
	VEC_EACH(warning, warnings)
		notice("%s", *warning);
}

static struct error *replay(struct calling *calling, struct invocation *call)
{
	const struct calls_args *args = calling->args;
	const struct watching_args *target = &args->watching;
	if (*call->operands || target->pids.count || target->user || target->duration || args->save ||
	    args->engine)
		return error_usage(
			"-i reads a recording, so there is no target to name, and nothing to save");
	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(vec_drop) text_list warnings = { 0 };
	TRY(recording_open_library(args->input, &rec));
	const struct run_info *run = recording_run(rec);
	TRY(prepare_display(calling, stdout, run->string_limit));
	connect_parts(calling, run);
	TRY(recording_replay(rec, &calling->sink.events));
	TRY(finish(calling));
	if (calling->display.notation.print.string_limit > run->string_limit)
		notice("%s was recorded with -s %u, so longer data may be cut", args->input,
		       run->string_limit);
	recording_warnings(rec, &warnings);
	tell(&warnings);
	return NULL;
}

static struct error *trace_until_over(struct calling *calling, struct watching *watching,
				      struct library_session *session)
{
	SCOPED(vec_drop) text_list warnings = { 0 };
	connect_parts(calling, library_session_run_info(session));
	if (!watching->target->launch && !calling->args->watching.duration && isatty(STDERR_FILENO))
		notice("tracing; Ctrl-C stops");
	TRY(library_session_run(session, &calling->sink));
	TRY(finish(calling));
	health_warnings(&calling->health, &calling->view.arena, &warnings);
	tell(&warnings);
	watching_end_command(watching);
	return NULL;
}

static struct error *trace_live(struct calling *calling, struct invocation *call)
{
	struct calls_args *args = call->args;
	bool attaches = args->watching.pids.count;
	TRY(watching_check(&args->watching, call->operands));
	if (attaches && args->engine == CALLS_AGENT)
		return error_usage("the agent enters only a command that sonde starts; -p needs uprobes");
	if (args->save && strcmp(args->save, "-") == 0)
		return error_usage("a recording goes to a file, not to standard output");
	/* The command of a pipe must not inherit the signals that watching blocks. */
	TRY(prepare_display(calling, *call->operands || args->selection.like_ltrace ? stderr : stdout,
			    USUAL_STRING_LIMIT));
	struct library_config config = {
		.selection = calling->selection,
		.follow = args->follow,
		.counts_only = args->summary_only && !args->save,
		.system_calls = args->system_calls,
		.string_limit = calling->display.notation.print.string_limit,
		.duration = args->watching.duration,
		.user = args->watching.user,
	};
	SCOPED(watching_drop) struct watching watching = { 0 };
	SCOPED(library_engine_drop) struct library_engine *engine = NULL;
	SCOPED(library_session_drop) struct library_session *session = NULL;
	TRY((attaches || args->engine == CALLS_UPROBES ? uprobe_engine_open : agent_engine_open)(&config,
												 &engine));
	args->watching.hook = engine->hook;
	args->watching.threads = THREADS_AS_PROCESS;
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	TRY(library_session_open(&config, engine, watching.target, args->save, &session));
	struct error *err = trace_until_over(calling, &watching, session);
	library_session_drop(&session);
	library_engine_drop(&engine);
	/* Once nobody reads the trace, a command that still runs is left to itself. */
	if (calling->reader_left && !target_await(watching.target, 0))
		return err;
	return watching_conclude(&watching, err, &call->wait_status);
}

static void calling_drop(struct calling *calling)
{
	trace_stream_drop(&calling->stream);
	library_view_free(&calling->view);
	library_trace_free(&calling->trace);
	selection_drop(&calling->selection);
	map_free(&calling->chosen);
	health_free(&calling->health);
	strpool_free(&calling->texts);
}

struct error *calling_run(struct invocation *call)
{
	SCOPED(calling_drop)
	struct calling calling = { .args = call->args, .chosen = MAP_OF(struct traced_function, bool) };
	TRY(selection_new(&calling.args->selection, &calling.selection));
	struct error *err = (calling.args->input ? replay : trace_live)(&calling, call);
	return calling.reader_left && error_ignore(err) ? trace_stream_close(&calling.stream) : err;
}
