#include "source/library/session.h"

#include <poll.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "rec/file.h"
#include "source/trace_session.h"

enum {
	PAUSE_MS = 10,
	LAST_WORDS_MS = 100,
};

static const uint64_t tick_interval = 40 * MILLISECOND;

struct library_session {
	const struct library_config *config;
	struct library_engine *engine;
	struct target *target;
	struct event_sink from_engine;
	struct trace_sink *next;
	uint64_t ticked, flushed;
	bool busy;

	struct trace_session *system; /* Or NULL. It then leads the run, and tells of threads. */
	struct trace_sink from_system;
	struct map own_calls; /* The threads that are in a system call of the agent's or for it. */
	uint64_t idled;
	bool began; /* The command has made the exec by which it starts. */

	struct recording_file file;
	struct symbolizer *symbolizer;
	struct writer *writer; /* Or NULL. */
	struct run_info run;
};

static struct error *pass_on(struct library_session *session, const struct event *event)
{
	if (session->writer)
		TRY(writer_add(session->writer, event, NULL));
	return session->next->events.accept(&session->next->events, event);
}

static struct error *accept_from_engine(struct event_sink *sink, const struct event *event)
{
	struct library_session *session = CONTAINER_OF(sink, struct library_session, from_engine);
	bool of_threads = event->kind == EVENT_TASK || event->kind == EVENT_EXEC || event->kind == EVENT_EXIT;
	/* While uprobes are still being placed, only some calls and returns are seen. */
	bool is_early = event->time < session->run.start;
	return is_early || (session->system && of_threads) ? NULL : pass_on(session, event);
}

static struct error *mark_time(struct library_session *session, uint64_t now)
{
	if (now < session->ticked + tick_interval)
		return NULL;
	session->ticked = now;
	TRY(session->engine->ops->look_around(session->engine, &session->busy));
	TRY(pass_on(session, &(struct event){ .kind = EVENT_TICK, .time = now }));
	if (!session->writer || now < session->flushed + CHUNK_INTERVAL)
		return NULL;
	session->flushed = now;
	return writer_flush(session->writer);
}

static bool is_named(const struct target *target, uint32_t pid)
{
	VEC_EACH(named, &target->named)
		if ((uint32_t)*named == pid)
			return true;
	return false;
}

/* What the agent does for itself is marked. The loader's work on the agent lies between its open and close.
 */
static bool is_sondes_own(struct library_session *session, const struct event *event)
{
	if (event->kind == EVENT_SYSCALL_EXIT) {
		const int32_t *last = map_find(&session->own_calls, &event->tid);
		bool is_own = last;
		if (last && *last == event->call)
			map_remove(&session->own_calls, &event->tid);
		return is_own;
	}
	if (event->kind != EVENT_SYSCALL_ENTER)
		return false;
	struct bytes data = event->syscall.data;
	bool is_marked = event->syscall.args[4] >> 32 == AGENT_CALL_MARK;
	if (is_marked || (event->call == SYS_openat && data.size &&
			  memmem(data.data, data.size, AGENT_PATH, strlen(AGENT_PATH))))
		*(int32_t *)map_put(&session->own_calls, &event->tid, NULL) =
			is_marked ? event->call : SYS_close;
	return map_find(&session->own_calls, &event->tid);
}

/* What a thread did before a system call is in the engine's hands by the time that call is heard of. */
static struct error *accept_from_system(struct event_sink *sink, const struct event *event)
{
	struct library_session *session = CONTAINER_OF(sink, struct library_session, from_system.events);
	if (event->kind == EVENT_END || event->kind == EVENT_TICK)
		return NULL;
	if (event->pid) {
		TRY(session->engine->ops->drain(session->engine, event->time));
		TRY(mark_time(session, event->time));
	}
	if (event->kind == EVENT_EXEC && session->target->from_exec && !session->began) {
		session->began = true;
		return NULL;
	}
	bool is_stranger = event->pid && !session->config->follow && !is_named(session->target, event->pid);
	return is_stranger || is_sondes_own(session, event) ? NULL : pass_on(session, event);
}

/* No system call from before the previous pause can still be on its way. */
static struct error *system_idle(struct trace_sink *sink)
{
	struct library_session *session = CONTAINER_OF(sink, struct library_session, from_system);
	uint64_t until = session->idled;
	session->idled = clock_now();
	TRY(session->engine->ops->drain(session->engine, until));
	TRY(mark_time(session, until));
	return session->next->idle(session->next);
}

static bool is_over(struct library_session *session)
{
	struct target *target = session->target;
	return (session->config->duration && clock_now() >= session->run.start + session->config->duration) ||
	       (target_over(target) && (target->interrupted || !session->config->follow));
}

static struct error *run_alone(struct library_session *session)
{
	struct library_engine *engine = session->engine;
	struct pollfd news[] = { { session->target->ready_fd, POLLIN, 0 }, { engine->ready_fd, POLLIN, 0 } };
	TRY(target_release(session->target));
	while (!is_over(session)) {
		uint64_t now = clock_now();
		if (target_ended(session->target)) {
			TRY(engine->ops->look_around(engine, &session->busy));
			if (!session->busy)
				break;
		}
		TRY(engine->ops->drain(engine, now));
		TRY(mark_time(session, now));
		TRY(session->next->idle(session->next));
		/* While there is much to do, the program refills its buffer meanwhile. */
		poll(news, COUNT_OF(news), clock_now() - now > MILLISECOND ? 0 : PAUSE_MS);
	}
	if (session->target->by_terminal && session->target->launch)
		target_await(session->target, LAST_WORDS_MS);
	return NULL;
}

static struct error *add_note(struct library_session *session, const char *text)
{
	return pass_on(session,
		       &(struct event){ .kind = EVENT_NOTE, .time = clock_now(), .note.text = text });
}

static struct error *run_to_end(struct library_session *session)
{
	struct target *target = session->target;
	struct warnings *warnings = &session->engine->roster.warnings;
	TRY(session->system ? trace_session_run(session->system, &session->from_system) : run_alone(session));
	TRY(session->engine->ops->stop(session->engine));
	size_t at = 0;
	for (const char *rule; (rule = selection_next_idle(session->config->selection, &at));)
		warnings_add(warnings, "no function matched %s", rule);
	for (const char *text; (text = warnings_next(warnings));)
		TRY(add_note(session, text));

	struct event end = { .kind = EVENT_END, .time = clock_now(), .pid = getpid() };
	bool over = target_over(target);
	end.end.reason = target->interrupted ? END_INTERRUPTED : over ? END_EXITED : END_DURATION;
	return pass_on(session, &end);
}

struct error *library_session_run(struct library_session *session, struct trace_sink *sink)
{
	session->next = sink;
	struct error *err = run_to_end(session);
	struct error *unwritten = session->writer ? writer_sync(session->writer) : NULL;
	if (!err)
		return unwritten;
	error_free(unwritten);
	return err;
}

static struct error *open_system_trace(struct library_session *session)
{
	enum trace_engine engine = ENGINE_AUTO;
	/* Threads come only together with children. */
	struct trace_config config = { .follow = true,
				       .string_limit = session->config->string_limit,
				       .duration = session->config->duration };
	TRY(call_set_parse("all", &config.calls));
	return trace_session_open(&config, session->target, &engine, NULL, &session->system);
}

static struct error *begin(struct library_session *session, const char *save)
{
	if (save)
		TRY(recording_file_create(&session->file, save));
	TRY(session->engine->ops->start(session->engine, session->target, &session->from_engine));
	if (session->config->system_calls)
		TRY(open_system_trace(session));
	trace_run_describe(session->target, &session->run);
	session->run.flags |= RUN_LIBRARY;
	session->run.string_limit = session->config->string_limit;
	session->ticked = session->flushed = session->run.start;
	if (!save)
		return NULL;
	session->symbolizer = symbolizer_new();
	return writer_open(session->file.fd, session->file.name, &session->run,
			   symbolizer_namer(session->symbolizer), &session->writer);
}

struct error *library_session_open(const struct library_config *config, struct library_engine *engine,
				   struct target *target, const char *save, struct library_session **out)
{
	SCOPED(library_session_drop) struct library_session *session = NEW(struct library_session);
	*session = (struct library_session){
		.config = config,
		.engine = engine,
		.target = target,
		.from_engine = { accept_from_engine },
		.from_system = { { accept_from_system }, system_idle },
		.own_calls = MAP_OF(uint32_t, int32_t),
		.file.fd = -1,
	};
	struct error *err = begin(session, save);
	if (err) {
		recording_file_undo(&session->file);
		return err;
	}
	*out = TAKE(session);
	return NULL;
}

const struct run_info *library_session_run_info(const struct library_session *session)
{
	return &session->run;
}

void library_session_drop(struct library_session **owner)
{
	struct library_session *session = TAKE(*owner);
	if (!session)
		return;
	trace_session_drop(&session->system);
	writer_drop(&session->writer);
	recording_file_close(&session->file);
	symbolizer_drop(&session->symbolizer);
	map_free(&session->own_calls);
	free(session);
}
