/* Runs a trace, live or from a recording: events -> model -> view and totals -> stream. */
#include "cmd/tracing.h"

#include <errno.h>

#include "base/clock.h"
#include "base/strpool.h"
#include "os/proc.h"
#include "out/text.h"

enum {
	WRITE_BYTES = 128 << 10
};

/* Where lines are written whole, a call is shown as blocked after this long. */
static const uint64_t patience = 50 * MILLISECOND;
static const uint64_t write_interval = 100 * MILLISECOND;

struct tracing {
	struct trace_sink sink;
	const struct trace_args *args;
	struct trace_plan plan;
	struct trace trace;
	struct trace_folder folder;
	struct trace_totals totals;
	struct trace_view view;
	struct trace_stream stream;
	uint64_t written; /* The time of the event after which the stream was last flushed. */
	struct recording_health health;
	struct strpool texts;
	bool reader_left;
};

static struct error *flush(struct tracing *tracing)
{
	struct error *err = trace_stream_flush(&tracing->stream);
	tracing->reader_left |= err && err->code == EPIPE;
	return err;
}

static bool tells_attachments(const struct tracing *tracing)
{
	return !(tracing->plan.display.quiet & MESSAGE_ATTACH);
}

static void count_loss(struct tracing *tracing, const struct event *original)
{
	struct event event = *original;
	event.loss.what = strpool_intern(&tracing->texts, event.loss.what);
	health_observe(&tracing->health, &event);
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct tracing *tracing = CONTAINER_OF(sink, struct tracing, sink.events);
	hit_reader_observe(&tracing->view.hits, event);
	trace_observe(&tracing->trace, event);
	if (event->kind == EVENT_LOSS)
		count_loss(tracing, event);
	if (event->kind == EVENT_NOTE && !tracing->args->input) {
		TRY(flush(tracing));
		notice("%s", event->note.text);
	}
	if (event->kind == EVENT_TASK && !event->task.found && tells_attachments(tracing) &&
	    tracing->trace.threads.count > 1) {
		TRY(flush(tracing));
		strace_message("Process %u attached", event->tid);
	}
	if (tracing->stream.text.size < WRITE_BYTES && event->time < tracing->written + write_interval)
		return NULL;
	tracing->written = event->time;
	return flush(tracing);
}

static struct error *idle(struct trace_sink *sink)
{
	return flush(CONTAINER_OF(sink, struct tracing, sink));
}

static struct error *open_stream(struct tracing *tracing, FILE *standard)
{
	const struct trace_args *args = tracing->args;
	if (same_file(args->output, args->input ? args->input : args->save))
		return error_usage("the output would overwrite the recording %s", args->output);
	struct stream_spec spec = { args->output, standard, args->append, tracing->plan.separate };
	TRY(trace_stream_open(&tracing->stream, &spec));
	tracing->stream.out.fancy &= tracing->plan.display.dialect == DIALECT_SONDE && !args->stdio;
	tracing->plan.display.print.colour = tracing->stream.out.fancy;
	return NULL;
}

static void connect_parts(struct tracing *tracing, const struct run_info *run)
{
	const struct trace_plan *plan = &tracing->plan;
	struct trace_view *view = &tracing->view;
	enum trace_dialect dialect = plan->display.dialect;
	*view = (struct trace_view){
		.display = &plan->display, .run = run, .trace = &tracing->trace, .stream = &tracing->stream
	};
	if (dialect == DIALECT_JSON)
		trace_view_as_json(view);
	else if (dialect == DIALECT_PERF)
		trace_view_as_perf(view);
	else
		trace_view_as_text(view);

	tracing->sink = (struct trace_sink){ { accept_event }, idle };
	trace_init(&tracing->trace, &plan->filter, dialect == DIALECT_STRACE ? 0 : patience);
	trace_folder_init(&tracing->folder, &view->listener, view->folded);
	trace_totals_init(&tracing->totals, plan->key);
	if (plan->lines)
		tracing->trace.listeners[0] =
			tracing->args->fold ? &tracing->folder.listener : &view->listener;
	if (plan->summary)
		tracing->trace.listeners[1] = &tracing->totals.listener;
}

static struct error *finish(struct tracing *tracing)
{
	const struct trace_plan *plan = &tracing->plan;
	trace_finish(&tracing->trace);
	trace_folder_flush(&tracing->folder);
	if (plan->summary && plan->display.dialect == DIALECT_JSON)
		trace_summary_json(tracing->stream.printer, &tracing->totals, plan->order);
	else if (plan->summary)
		trace_summary_text(tracing->stream.printer, &tracing->totals, plan->order);
	TRY(flush(tracing));
	return trace_stream_close(&tracing->stream);
}

static void tracing_drop(struct tracing *tracing)
{
	trace_stream_drop(&tracing->stream);
	buffer_free(&tracing->view.scratch);
	hit_reader_free(&tracing->view.hits);
	trace_totals_free(&tracing->totals);
	trace_folder_free(&tracing->folder);
	trace_free(&tracing->trace);
	trace_plan_free(&tracing->plan);
	health_free(&tracing->health);
	strpool_free(&tracing->texts);
}

static void tell_what_was_not_recorded(const struct tracing *tracing, const struct run_info *run)
{
	const struct trace_config *wanted = &tracing->plan.config;
	const char *name = tracing->args->input;
	if (wanted->string_limit > run->string_limit || wanted->whole_data)
		notice("%s was recorded with -s %u, so longer data may be cut", name, run->string_limit);
	if (wanted->fd_detail && !run->fd_detail)
		notice("%s was recorded without the paths of descriptors (-y)", name);
	else if (tracing->args->fd_detail > 1 && run->fd_detail < 2)
		notice("%s was recorded without the addresses of sockets (-yy)", name);
	if (wanted->stacks && !(run->flags & RUN_STACKS))
		notice("%s was recorded without stacks (-k)", name);
	if (wanted->verbose && !(run->flags & RUN_VERBOSE))
		notice("%s was recorded without -v, so arrays may be cut", name);
}

static struct error *replay(struct tracing *tracing, struct invocation *call, enum trace_dialect dialect)
{
	const struct trace_args *args = tracing->args;
	const struct watching_args *target = &args->watching;
	if (*call->operands || target->pids.count || target->machine || target->user || target->duration ||
	    target->environment.count || args->save || args->tids.count || args->owner)
		return error_usage(
			"-i reads a recording, so there is no target to name, and nothing to save");
	SCOPED(recording_drop) struct recording *rec = NULL;
	SCOPED(vec_drop) text_list warnings = { 0 };
	TRY(recording_open_trace(args->input, &rec));
	TRY(trace_plan_make(&tracing->plan, args, dialect, recording_run(rec)));
	TRY(open_stream(tracing, stdout));
	connect_parts(tracing, recording_run(rec));
	TRY(recording_replay(rec, &tracing->sink.events));
	TRY(finish(tracing));
	tell_what_was_not_recorded(tracing, recording_run(rec));
	recording_warnings(rec, &warnings);
	VEC_EACH(warning, &warnings)
		notice("%s", *warning);
	return NULL;
}

static void tell_attached(const struct tracing *tracing, const struct target *target)
{
	if (target->from_exec)
		return;
	if (tracing->plan.display.dialect != DIALECT_STRACE && !tracing->args->quiet && !target->launch &&
	    !tracing->plan.config.duration && isatty(STDERR_FILENO))
		notice("tracing; Ctrl-C stops");
	VEC_EACH(pid, &target->named) {
		struct proc_status status;
		if (!tells_attachments(tracing))
			return;
		if (tracing->plan.config.follow && proc_status(*pid, &status) && status.threads > 1)
			strace_message("Process %d attached with %u threads", *pid, status.threads);
		else
			strace_message("Process %d attached", *pid);
	}
}

static struct error *trace_until_over(struct tracing *tracing, struct watching *watching,
				      struct trace_session *session)
{
	SCOPED(vec_drop) text_list warnings = { 0 };
	tell_attached(tracing, watching->target);
	struct error *err = trace_session_run(session, &tracing->sink);
	if (err) {
		trace_finish(&tracing->trace);
		error_ignore(flush(tracing));
		return err;
	}
	TRY(flush(tracing));
	MAP_EACH(struct trace_thread, thread, &tracing->trace.threads)
		if (tells_attachments(tracing))
			strace_message("Process %u detached", thread->tid);
	TRY(finish(tracing));
	health_warnings(&tracing->health, &tracing->plan.arena, &warnings);
	VEC_EACH(warning, &warnings)
		notice("%s", *warning);
	watching_end_command(watching);
	return NULL;
}

static struct error *trace_live(struct tracing *tracing, struct invocation *call, enum trace_dialect dialect)
{
	struct trace_args *args = call->args;
	const struct trace_config *config = &tracing->plan.config;
	TRY(trace_plan_make(&tracing->plan, args, dialect, NULL));
	if (*call->operands && args->watching.pids.count && dialect == DIALECT_STRACE)
		return error_usage("name a command or -p, not both");
	if (args->save && strcmp(args->save, "-") == 0)
		return error_usage("a recording goes to a file, not to standard output");
	args->watching.threads = config->one_thread ? THREADS_ALONE : THREADS_AS_PROCESS;
	TRY(watching_check(&args->watching, call->operands));
	/* The command of a pipe must not inherit the signals that watching blocks. */
	TRY(open_stream(tracing, *call->operands || dialect != DIALECT_SONDE ? stderr : stdout));

	SCOPED(watching_drop) struct watching watching = { 0 };
	SCOPED(trace_session_drop) struct trace_session *session = NULL;
	enum trace_engine engine = args->engine;
	TRY(watching_prepare(&watching, &args->watching, call->operands));
	TRY(trace_session_open(config, watching.target, &engine, args->save, &session));
	if (args->tell_engine)
		notice("tracing with %s", engine == ENGINE_EBPF ? "eBPF" : "ptrace");
	connect_parts(tracing, trace_session_run_info(session));
	struct error *err = trace_until_over(tracing, &watching, session);
	trace_session_drop(&session);
	/* Once nobody reads the trace, a command that still runs is left to itself. */
	if (tracing->reader_left && !target_await(watching.target, 0))
		return err;
	return watching_conclude(&watching, err, &call->wait_status);
}

struct error *tracing_run(struct invocation *call, enum trace_dialect dialect)
{
	SCOPED(tracing_drop) struct tracing tracing = { .args = call->args };
	struct error *err = (tracing.args->input ? replay : trace_live)(&tracing, call, dialect);
	return tracing.reader_left && error_ignore(err) ? trace_stream_close(&tracing.stream) : err;
}
