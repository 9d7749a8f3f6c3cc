/* A new thread inherits the taps that its creator has at that moment, and the kernel does not tell which.
 * The fork records do: a thread without one has no counters, and one forked well after its creator was
 * tapped has them all. One forked in between may have some, and then the only cure is to begin again. */
#include "source/perf/attach.h"

#include "base/clock.h"
#include "os/proc.h"

enum {
	ATTEMPTS_MAX = 6,
	LISTINGS_MAX = 64
};

struct coverage {
	uint64_t tapped; /* When its last tap was opened; 0 if it inherited them. */
	bool doubtful;
};

struct attempt {
	struct event_sink sink;
	struct taps *taps;
	pid_list *pids;
	struct map threads; /* From a tid to its coverage. */
};

static void add_process(pid_list *pids, pid_t pid)
{
	VEC_EACH(known, pids)
		if (*known == pid)
			return;
	VEC_PUSH(pids, pid);
}

static struct error *note_fork(struct event_sink *sink, const struct event *event)
{
	struct attempt *attempt = CONTAINER_OF(sink, struct attempt, sink);
	if (event->kind != EVENT_TASK)
		return NULL;
	const struct coverage *creator = map_find(&attempt->threads, &event->task.parent_tid);
	bool doubtful = creator && (creator->doubtful || event->time < creator->tapped + FORK_TIME);
	struct coverage *thread = map_put(&attempt->threads, &event->tid, NULL);
	thread->doubtful = doubtful || thread->tapped;
	add_process(attempt->pids, (pid_t)event->pid);
	return NULL;
}

/* Sets `complete` if a listing shows no thread without taps. */
static struct error *tap_new_threads(struct attempt *attempt, bool *complete)
{
	SCOPED(vec_drop) pid_list tids = { 0 };
	if (attempt->threads.count)
		proc_add_descendants(attempt->pids);
	VEC_EACH(pid, attempt->pids)
		folder_numbers(&tids, "/proc/%d/task", *pid);
	if (attempt->threads.count)
		usleep(FORK_TIME / MICROSECOND);
	*complete = true;
	VEC_EACH(tid, &tids) {
		TRY(taps_read_tasks(attempt->taps, &attempt->sink));
		if (map_find(&attempt->threads, tid))
			continue;
		TRY(taps_open(attempt->taps, *tid));
		((struct coverage *)map_put(&attempt->threads, tid, NULL))->tapped = clock_now();
		*complete = false;
	}
	return NULL;
}

static bool doubt_remains(const struct map *threads)
{
	MAP_EACH(struct coverage, thread, threads) {
		struct proc_status status;
		if (thread->doubtful && proc_status(*(const pid_t *)map_key_of(threads, thread), &status))
			return true;
	}
	return false;
}

static struct error *try_attaching(struct taps *taps, pid_list *pids, bool *exact)
{
	struct attempt attempt = { { note_fork }, taps, pids, MAP_OF(pid_t, struct coverage) };
	/* What is left of an earlier attempt names threads whose taps are gone. */
	struct error *err = taps_read_tasks(taps, &attempt.sink);
	map_free(&attempt.threads);
	bool complete = false;
	for (int i = 0; i < LISTINGS_MAX && !complete && !err; i++)
		err = tap_new_threads(&attempt, &complete);
	*exact = complete && !doubt_remains(&attempt.threads);
	map_free(&attempt.threads);
	return err;
}

struct error *attach_threads(struct taps *taps, pid_list *pids, struct buffer *notes)
{
	bool exact = false;
	for (int i = 0; i < ATTEMPTS_MAX && !exact; i++) {
		taps_close(taps);
		TRY(try_attaching(taps, pids, &exact));
	}
	if (!exact)
		buffer_printf(notes,
			      "threads were being created so fast that a few of those made while sonde "
			      "attached may be sampled only in part\n");
	return NULL;
}
