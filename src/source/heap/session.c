#include "source/heap/session.h"

#include <poll.h>

#include "out/text.h"
#include "source/users.h"

enum {
	LAST_WORDS_MS = 200,
	BUSY_RECORDS = 2048, /* In one drain. */
};

static const uint64_t shortest_pause = 20 * MICROSECOND, longest_pause = 10 * MILLISECOND;
static const uint64_t look_interval = 50 * MILLISECOND;

static struct error *begin(struct heap_session *session, const char *path)
{
	struct heap_engine *engine = session->engine;
	uint64_t interval = engine->books.interval;
	target_describe(session->target, &session->run);
	session->run.flags |= RUN_HEAP | (interval ? 0 : RUN_EXACT);
	session->symbolizer = symbolizer_new();
	TRY(engine->ops->start(engine, session->target));
	session->run.start = clock_now();
	TRY(recording_file_create(&session->file, path));
	TRY(writer_open(session->file.fd, session->file.name, &session->run,
			symbolizer_namer(session->symbolizer), &session->writer));
	TRY(users_begin(&(struct users){ 0 }, session->target, session->writer));
	TRY(books_begin(&engine->books, session->writer));
	SCOPED(memory_drop)
	char *caveat = xasprintf("the heap's figures are estimates, from one sample in about %s allocated",
				 figure_bytes(interval).text);
	if (interval)
		TRY(books_note(&engine->books, caveat));
	return target_release(session->target);
}

struct error *heap_session_start(struct heap_session *session, const char *path)
{
	struct error *err = begin(session, path);
	if (err)
		recording_file_undo(&session->file);
	return err;
}

/* The pause follows the rate of records, so that a busy program never finds its buffer full. Chunks come
 * sooner at first, since the first names take the longest and should be done before a short run ends. */
static struct error *watch(struct heap_session *session, uint64_t deadline)
{
	struct heap_engine *engine = session->engine;
	struct pollfd news[] = { { session->target->ready_fd, POLLIN, 0 }, { engine->ready_fd, POLLIN, 0 } };
	uint64_t start = session->run.start, pause = MILLISECOND, looked = start, flushed = start;
	for (uint64_t now; (now = clock_now()) < deadline;) {
		uint64_t before = engine->records;
		TRY(engine->ops->drain(engine));
		if (now - looked >= look_interval) {
			looked = now;
			TRY(engine->ops->look_around(engine));
		}
		if (now - flushed >= MIN(CHUNK_INTERVAL, flushed - start + longest_pause / 2)) {
			flushed = now;
			TRY(books_flush(&engine->books));
		}
		pause = engine->records - before > BUSY_RECORDS ? shortest_pause
								: MIN(2 * pause, longest_pause);
		ppoll(news, COUNT_OF(news), &(struct timespec){ .tv_nsec = (long)pause }, NULL);
		if (news[0].revents && target_over(session->target))
			break;
	}
	return NULL;
}

struct error *heap_session_run(struct heap_session *session, uint64_t duration)
{
	struct heap_engine *engine = session->engine;
	struct target *target = session->target;
	TRY(watch(session, duration ? session->run.start + duration : UINT64_MAX));
	if (target->by_terminal && target->launch)
		target_await(target, LAST_WORDS_MS);
	bool exited = target_ended(target);
	TRY(engine->ops->stop(engine));
	TRY(books_close_all(&engine->books));

	struct event end = { .kind = EVENT_END, .time = clock_now(), .pid = getpid() };
	end.end.reason = target->interrupted ? END_INTERRUPTED : exited ? END_EXITED : END_DURATION;
	end.end.wait_status = exited && target->launch ? launch_wait(target->launch) : 0;
	TRY(writer_add(session->writer, &end, NULL));
	return writer_finish(session->writer);
}

void heap_session_drop(struct heap_session *session)
{
	writer_drop(&session->writer);
	recording_file_close(&session->file);
	symbolizer_drop(&session->symbolizer);
	heap_engine_drop(&session->engine);
	session->file = (struct recording_file){ .fd = -1 };
}
