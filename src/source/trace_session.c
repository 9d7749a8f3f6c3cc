#include "source/trace_session.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "rec/file.h"
#include "rec/naming.h"
#include "source/hit_feed.h"
#include "source/pieces.h"
#include "source/ptrace/filter.h"
#include "source/tracker.h"
#include "syscall/table.h"

enum {
	NARROW_CALLS_MAX = 80
};

static const uint64_t tick_interval = 40 * MILLISECOND;
/* For so long a hit waits for the calls before it, which may still be in the engine's buffers. */
static const uint64_t hit_delay = 30 * MILLISECOND;

struct trace_session {
	struct trace_sink sink;
	struct trace_sink *next;
	struct trace_config config;
	struct target *target;
	struct tracer *tracer;
	struct hit_feed *feed; /* Or NULL. */
	struct event_sink fed;
	bool stops_target, told_of_cut;
	const char *note;

	struct tracker *tracker; /* NULL unless there are stacks to name. */
	struct tracker_output placed;
	struct symbolizer *symbolizer;
	struct naming naming;

	struct recording_file file;
	struct writer *writer; /* Or NULL. */
	struct run_info run;
	uint64_t ticked, flushed;
	struct arena arena;
};

static struct error *pass_on(struct trace_session *session, const struct event *event,
			     const struct trail *trail)
{
	if (session->writer)
		TRY(writer_add(session->writer, event, trail));
	return session->next->events.accept(&session->next->events, event);
}

static struct error *add_note(struct trace_session *session, const char *text)
{
	return pass_on(session, &(struct event){ .kind = EVENT_NOTE, .time = clock_now(), .note.text = text },
		       NULL);
}

static struct error *accept_placed(struct tracker_output *output, const struct event *event,
				   const struct trail *trail)
{
	struct trace_session *session = CONTAINER_OF(output, struct trace_session, placed);
	struct event named = *event;
	named.stack = trail ? naming_stack(&session->naming, trail) : NULL;
	/* Naming can take long, and under ptrace the call has not started meanwhile. */
	if (session->stops_target && event->kind == EVENT_SYSCALL_ENTER)
		named.time = clock_now();
	return pass_on(session, &named, trail);
}

/* Also called at each event, since a busy engine is never idle. */
static struct error *mark_time(struct trace_session *session, uint64_t now)
{
	if (now < session->ticked + tick_interval)
		return NULL;
	session->ticked = now;
	TRY(pass_on(session, &(struct event){ .kind = EVENT_TICK, .time = now }, NULL));
	if (!session->writer || now < session->flushed + CHUNK_INTERVAL)
		return NULL;
	session->flushed = now;
	return writer_flush(session->writer);
}

static bool was_cut(const struct event *event)
{
	if ((event->kind != EVENT_SYSCALL_ENTER && event->kind != EVENT_SYSCALL_EXIT) ||
	    event->syscall.data.size < COPY_BYTES_MAX / 2)
		return false;
	struct bytes series = event->syscall.data;
	for (const struct copied *piece; (piece = piece_next(&series));)
		if (piece->kind == COPIED_CUT)
			return true;
	return false;
}

static struct error *accept_fed(struct event_sink *sink, const struct event *event)
{
	return pass_on(CONTAINER_OF(sink, struct trace_session, fed), event, NULL);
}

static struct error *accept_event(struct event_sink *sink, const struct event *event)
{
	struct trace_session *session = CONTAINER_OF(sink, struct trace_session, sink.events);
	if (session->feed)
		TRY(hit_feed_release(session->feed, event->time, &session->fed));
	if (!session->told_of_cut && was_cut(event)) {
		session->told_of_cut = true;
		TRY(add_note(session, arena_printf(&session->arena,
						   "only the first %d MiB of a call's memory are shown",
						   COPY_BYTES_MAX >> 20)));
	}
	struct tracker *tracker = session->tracker;
	TRY(tracker ? tracker->sink.accept(&tracker->sink, event) : pass_on(session, event, NULL));
	return mark_time(session, event->time);
}

static struct error *idle(struct trace_sink *sink)
{
	struct trace_session *session = CONTAINER_OF(sink, struct trace_session, sink);
	if (session->feed)
		TRY(hit_feed_release(session->feed, clock_now() - hit_delay, &session->fed));
	TRY(mark_time(session, clock_now()));
	return session->next->idle(session->next);
}

/* Under seccomp the other calls cost almost nothing, but each chosen one costs a hundred times what it does
 * with eBPF. So the set must hold none of the calls that busy programs make without end. */
static bool is_narrow(const struct call_set *calls)
{
	static const int32_t frequent[] = { SYS_newfstatat, SYS_statx,         SYS_lseek, SYS_ioctl,
					    SYS_accept4,    SYS_clock_gettime, SYS_mmap,  SYS_sched_yield };
	unsigned count = 0;
	for (int32_t call = 0; call < CALL_NUMBERS; call++) {
		if (!call_set_has(calls, call))
			continue;
		if (syscall_traits(call) & (CALL_MOVES_DATA | CALL_MULTIPLEXES | CALL_FUTEX))
			return false;
		count++;
	}
	for (size_t i = 0; i < COUNT_OF(frequent); i++)
		if (call_set_has(calls, frequent[i]))
			return false;
	return count <= NARROW_CALLS_MAX;
}

static struct error *open_engine(struct trace_session *session, enum trace_engine *engine)
{
	const struct trace_config *config = &session->config;
	struct target *target = session->target;
	bool faults = config->minor_faults || config->major_faults;
	bool machine = !target->named.count;
	if (*engine == ENGINE_AUTO && (faults || machine || config->points.count))
		*engine = ENGINE_EBPF;
	if (*engine == ENGINE_AUTO &&
	    (config->injections || (filter_suits(config, target) && is_narrow(&config->calls))))
		*engine = ENGINE_PTRACE;
	if (*engine != ENGINE_PTRACE) {
		SCOPED(error_drop) struct error *err = ebpf_tracer_open(config, target, &session->tracer);
		if (!err || *engine == ENGINE_EBPF) {
			*engine = ENGINE_EBPF;
			return TAKE(err);
		}
		if (geteuid() == 0)
			session->note = arena_printf(
				&session->arena, "%s; ptrace is used, which is much slower", err->message);
	}
	*engine = ENGINE_PTRACE;
	session->stops_target = true;
	return ptrace_tracer_open(config, target, &session->tracer);
}

void trace_run_describe(struct target *target, struct run_info *run)
{
	struct timespec date;
	target_describe(target, run);
	clock_gettime(CLOCK_REALTIME, &date);
	run->start = clock_now();
	run->start_date = date.tv_sec;
	run->start_date_fraction = date.tv_nsec;
	run->flags |= RUN_TRACE;
}

static void describe_run(struct trace_session *session)
{
	const struct trace_config *config = &session->config;
	trace_run_describe(session->target, &session->run);
	session->ticked = session->flushed = session->run.start;
	session->run.flags |= (config->verbose ? RUN_VERBOSE : 0) | (config->stacks ? RUN_STACKS : 0);
	session->run.string_limit = config->string_limit;
	session->run.fd_detail = config->fd_detail;
}

static struct error *begin(struct trace_session *session, enum trace_engine *engine, const char *save)
{
	const struct trace_config *config = &session->config;
	if (save)
		TRY(recording_file_create(&session->file, save));
	TRY(open_engine(session, engine));
	if (config->stacks || config->minor_faults || config->major_faults) {
		session->tracker = tracker_new();
		session->tracker->output = &session->placed;
	}
	describe_run(session);
	if (config->points.count)
		TRY(hit_feed_open(config, session->target, &session->feed));
	if (!save)
		return NULL;
	return writer_open(session->file.fd, session->file.name, &session->run, &session->naming.shared,
			   &session->writer);
}

struct error *trace_session_open(const struct trace_config *config, struct target *target,
				 enum trace_engine *engine, const char *save, struct trace_session **out)
{
	SCOPED(trace_session_drop) struct trace_session *session = NEW(struct trace_session);
	session->sink = (struct trace_sink){ { accept_event }, idle };
	session->placed.accept = accept_placed;
	session->fed.accept = accept_fed;
	session->config = *config;
	session->target = target;
	session->file.fd = -1;
	session->symbolizer = symbolizer_new();
	naming_init(&session->naming, symbolizer_namer(session->symbolizer));
	struct error *err = begin(session, engine, save);
	if (err) {
		recording_file_undo(&session->file);
		return err;
	}
	*out = TAKE(session);
	return NULL;
}

const struct run_info *trace_session_run_info(const struct trace_session *session)
{
	return &session->run;
}

static struct error *run_to_end(struct trace_session *session)
{
	struct target *target = session->target;
	int wait_status = 0;
	if (session->note)
		TRY(add_note(session, session->note));
	TRY(session->tracer->ops->run(session->tracer, &session->sink, &wait_status));
	if (session->feed)
		TRY(hit_feed_finish(session->feed, &session->fed));
	for (const char *text; (text = naming_warning(&session->naming));)
		TRY(add_note(session, text));

	struct event end = { .kind = EVENT_END, .time = clock_now(), .pid = getpid() };
	bool over = target_over(target);
	end.end.reason = target->interrupted ? END_INTERRUPTED : over ? END_EXITED : END_DURATION;
	end.end.wait_status = wait_status;
	return pass_on(session, &end, NULL);
}

struct error *trace_session_run(struct trace_session *session, struct trace_sink *sink)
{
	session->next = sink;
	struct error *err = run_to_end(session);
	if (!session->writer)
		return err;
	if (!err)
		return writer_sync(session->writer);
	error_ignore(writer_sync(session->writer));
	return err;
}

void trace_session_drop(struct trace_session **owner)
{
	struct trace_session *session = TAKE(*owner);
	if (!session)
		return;
	tracer_drop(&session->tracer);
	hit_feed_drop(&session->feed);
	writer_drop(&session->writer);
	recording_file_close(&session->file);
	naming_free(&session->naming);
	symbolizer_drop(&session->symbolizer);
	tracker_drop(&session->tracker);
	arena_free(&session->arena);
	free(session);
}
