#include "source/session.h"

#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "os/proc.h"
#include "out/text.h"
#include "rec/file.h"
#include "rec/fold.h"
#include "source/ebpf/ebpf.h"
#include "source/ebpf/head_start.h"
#include "source/perf/counter.h"
#include "source/perf/perf.h"
#include "source/pressure.h"
#include "source/sorter.h"
#include "source/tracker.h"
#include "source/users.h"
#include "source/watch/watch.h"

enum {
	POLL_MS = 50
};

/* How long after its timestamp a record may still be on its way into a buffer. */
static const uint64_t ordering_slack = 4 * MILLISECOND;
/* The first names take the longest, and should be done before a short run ends. */
static const uint64_t first_chunk = 40 * MILLISECOND;
static const uint64_t first_standstill = 2 * SECOND;

struct session {
	struct session_config config;
	struct target *target;
	struct source *ebpf, *perf; /* The first is NULL without privilege. */
	struct source
		*watch; /* Stands in for it in `why`, and then drives the second, which may be NULL too. */
	struct sorter sorter;
	struct tracker *tracker;
	struct tracker_output placed;
	struct symbolizer *symbolizer;
	struct recording_file file;
	struct writer *writer;
	struct users users;

	struct run_info run;
	struct pressure pressure;

	uint64_t settled; /* Events up to this time have been passed on. */
	uint64_t flushed;
	struct {
		uint64_t since, samples, length;
	} still; /* The stretch in which the target may have been standing still. */
	struct session_summary summary;
	struct arena arena;
};

static struct source *lead_of(const struct session *session)
{
	return session->watch ? session->watch : session->perf;
}

/* Calls one operation of each source that there is. */
#define EACH_SOURCE(session, operation, ...)                                                \
	do {                                                                                \
		if ((session)->ebpf)                                                        \
			TRY((session)->ebpf->ops->operation((session)->ebpf, __VA_ARGS__)); \
		TRY(lead_of(session)->ops->operation(lead_of(session), __VA_ARGS__));       \
	} while (0)

static struct error *add_note(struct session *session, const char *text)
{
	struct event event = { .kind = EVENT_NOTE, .time = session->run.start, .note.text = text };
	return session->sorter.sink.accept(&session->sorter.sink, &event);
}

/* Without eBPF the recording goes on with less, and `*lacking` says what. */
static struct error *open_ebpf(struct session *session, const char **lacking)
{
	const struct session_config *config = &session->config;
	struct ebpf_config ebpf = {
		.pids = session->target->followed,
		.from_exec = session->target->from_exec,
		.switches = config->switches,
		.calls = config->calls,
	};
	SCOPED(error_drop) struct error *err = ebpf_source_open(&ebpf, &session->ebpf);
	if (err && config->calls)
		*lacking = arena_printf(
			&session->arena,
			"%s, so wakers, calls and time in the kernel are inferred, and counts are "
			"estimates%s",
			geteuid() == 0 ? err->message : "without root there is no eBPF",
			geteuid() == 0 ? "" : "; sudo would measure them, and show other users' processes");
	else if (err)
		*lacking = arena_printf(&session->arena, "%s, so stacks over 64 KiB are cut%s",
					geteuid() == 0 ? err->message : "without root there is no eBPF",
					config->switches ? " and waits have no stacks" : "");
	return NULL;
}

/* A mistake in the events is reported later. */
static bool needs_stacks(const struct session_config *config)
{
	SCOPED(counters_free) struct counters counters = { 0 };
	if (!config->counters.count || config->switches || config->hit_stack_bytes)
		return true;
	bool needed = false;
	error_ignore(counters_parse(&config->counters, &counters));
	VEC_EACH(counter, &counters.each)
		needed |= !counter_is_point(counter);
	return needed;
}

static struct error *open_perf(struct session *session)
{
	const struct session_config *config = &session->config;
	struct perf_config perf = {
		.pids = session->target->followed,
		.from_exec = session->target->from_exec,
		.counters = config->counters,
		.hz = config->hz,
		.period = config->period,
		.hit_stack_bytes = config->hit_stack_bytes,
		.switches = config->switches && !session->ebpf,
		.gaps_filled = config->calls,
		.sample_program = session->ebpf ? ebpf_source_sample_program(session->ebpf) : -1,
		/* A thread's own clock is stopped and started at every switch, which doubles the cost of one.
		 */
		.sample_cpus = session->ebpf && config->switches,
	};
	TRY(perf_source_open(&perf, &session->perf));
	for (size_t i = 0; session->ebpf && perf_source_counter(session->perf, i); i++)
		ebpf_source_name_counter(session->ebpf, i, perf_source_counter(session->perf, i));
	return NULL;
}

static uint32_t rate_of(const struct session *session)
{
	return session->perf ? perf_source_hz(session->perf) : WATCH_POLLED_HZ;
}

/* `why` goes on without eBPF, and with less again without perf events, which eBPF needs too. */
static struct error *open_for_why(struct session *session, const char **lacking_too)
{
	static const char *counters[] = { WATCH_CLOCK, WATCH_FAULTS };
	if (session->ebpf && !error_ignore(open_perf(session)))
		return NULL;
	source_drop(&session->ebpf);
	TRY(proc_check_ours());
	session->config.counters = (text_list){ counters, COUNT_OF(counters), COUNT_OF(counters) };
	SCOPED(error_drop) struct error *err = open_perf(session);
	if (err)
		*lacking_too = arena_printf(&session->arena,
					    "there are no perf events (%s), so threads were polled, and "
					    "briefer waits and processes were missed",
					    err->message);
	session->watch = watch_source_open(
		&(struct watch_config){ session->target->followed, session->target->from_exec, session->perf,
					rate_of(session), &session->tracker->pythons });
	return NULL;
}

static struct error *preload_python(void *tracker, const struct proc_mapping *mapping)
{
	if (mapping->executable && path_is_python(mapping->path))
		tracker_preload(tracker, mapping->path);
	return NULL;
}

/* The kernel side reads Python frames only once it knows the interpreter. */
static void preload_interpreters(struct session *session)
{
	VEC_EACH(pid, &session->target->named)
		error_ignore(proc_each_mapping(*pid, preload_python, session->tracker));
	tracker_preload_libc(session->tracker);
}

static void describe_run(struct session *session)
{
	target_describe(session->target, &session->run);
	session->run.flags |= (session->config.switches ? RUN_SWITCHES : 0) |
			      (session->config.calls ? RUN_CALLS : 0) | (session->watch ? RUN_INFERRED : 0) |
			      (session->perf ? 0 : RUN_POLLED) |
			      (session->watch || perf_source_sees_kernel(session->perf) ? RUN_KERNEL : 0);
	session->run.hz = session->config.period ? 0 : rate_of(session);
}

static struct error *write_placed(struct tracker_output *output, const struct event *event,
				  const struct trail *trail)
{
	struct session *session = CONTAINER_OF(output, struct session, placed);
	if (event->kind == EVENT_SAMPLE)
		session->pressure.running = event->tid;
	TRY(users_observe(&session->users, event, session->writer));
	return writer_add(session->writer, event, trail);
}

static struct error *begin(struct session *session)
{
	const char *lacking = NULL, *lacking_too = NULL;
	struct target *target = session->target;
	SCOPED(head_start_end) struct head_start head_start = { 0 };
	bool unwinds = needs_stacks(&session->config);
	if (unwinds)
		head_start_begin(&head_start, true);
	if (geteuid() == 0)
		symbolizer_prepare_kernel(session->symbolizer);
	if (!target->from_exec)
		proc_add_descendants(&target->followed);
	if (unwinds)
		TRY(open_ebpf(session, &lacking));
	TRY(session->config.calls ? open_for_why(session, &lacking_too) : open_perf(session));
	session->tracker->unwinder = session->ebpf ? ebpf_source_unwinder(session->ebpf) : NULL;
	session->tracker->pythons.after_prompt = &session->sorter.sink;
	session->tracker->pythons.wanted = !session->config.no_python;
	if (session->ebpf && !session->config.no_python)
		ebpf_source_unwinder(session->ebpf)->python_codes = &session->tracker->pythons.codes;
	if (target->from_exec && unwinds)
		tracker_preload_program(session->tracker, launch_program(target->launch));
	else if (session->ebpf)
		preload_interpreters(session);
	if (target->named.count && session->config.calls)
		pressure_begin(&session->pressure, target->named.items[0]);
	describe_run(session);

	TRY(session->config.live ? recording_file_in_memory(&session->file)
				 : recording_file_create(&session->file, session->config.path));
	TRY(writer_open(session->file.fd, session->file.name, &session->run,
			symbolizer_namer(session->symbolizer), &session->writer));
	TRY(users_begin(&session->users, target, session->writer));
	session->placed.accept = write_placed;
	session->tracker->output = &session->placed;
	session->run.start = session->still.since = clock_now();
	session->flushed = session->run.start - CHUNK_INTERVAL + first_chunk;
	session->still.length = first_standstill;
	/* The stacks that the eBPF source finds need the mappings that the perf source lists. */
	TRY(lead_of(session)->ops->start(lead_of(session), session->run.start, &session->sorter.sink));
	if (session->ebpf)
		TRY(session->ebpf->ops->start(session->ebpf, session->run.start, &session->sorter.sink));
	if (lacking)
		TRY(add_note(session, lacking));
	if (lacking_too)
		TRY(add_note(session, lacking_too));
	return target_release(target);
}

struct error *session_start(const struct session_config *config, struct target *target, struct session **out)
{
	SCOPED(session_drop) struct session *session = NEW(struct session);
	session->config = *config;
	session->target = target;
	session->file.fd = -1;
	session->tracker = tracker_new();
	session->symbolizer = symbolizer_new();
	sorter_init(&session->sorter);
	struct error *err = begin(session);
	if (err) {
		recording_file_undo(&session->file);
		return err;
	}
	*out = TAKE(session);
	return NULL;
}

static struct error *pump(struct session *session)
{
	session->settled = clock_now() - ordering_slack;
	EACH_SOURCE(session, drain,
		    session->ebpf || session->watch ? &session->sorter.sink
						    : &session->tracker->pythons.prompt);
	TRY(sorter_release(&session->sorter, session->settled, &session->tracker->sink));
	pressure_look(&session->pressure, session->settled);
	return NULL;
}

/* A target that hangs causes no events, yet its recording must show for how long. */
static struct error *add_tick(struct session *session)
{
	struct event_sink *sink = &session->tracker->sink;
	TRY(pressure_read(&session->pressure, session->settled, sink));
	return sink->accept(sink, &(struct event){ .kind = EVENT_TICK, .time = session->settled });
}

static struct error *find_holders(struct session *session, bool all)
{
	return session->watch ? watch_source_find_holders(session->watch, all, &session->sorter.sink)
			      : ebpf_source_find_holders(session->ebpf, all, &session->sorter.sink);
}

/* Brings the file up to this moment, with a fresh look at who holds what. */
static struct error *catch_up(struct session *session)
{
	TRY(find_holders(session, true));
	usleep(ordering_slack / MICROSECOND);
	TRY(pump(session));
	TRY(add_tick(session));
	return writer_sync(session->writer);
}

static void await_work(const struct session *session, uint64_t deadline, int wake_fd)
{
	struct pollfd fds[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = session->target->ready_fd, .events = POLLIN },
		{ .fd = lead_of(session)->ops->ready_fd(lead_of(session)), .events = POLLIN },
		{ .fd = session->ebpf ? session->ebpf->ops->ready_fd(session->ebpf) : -1, .events = POLLIN },
	};
	uint64_t now = clock_now(), left = deadline > now ? deadline - now : 0;
	uint64_t pause = session->sorter.urgent_time || now - session->run.start < POLL_MS * MILLISECOND
				 ? ordering_slack
				 : POLL_MS * MILLISECOND;
	pause = MIN(pause, pythons_pause(&session->tracker->pythons, now, session->run.hz));
	if (session->watch)
		pause = MIN(pause, watch_source_pause(session->watch));
	ppoll(fds, COUNT_OF(fds), &(struct timespec){ .tv_nsec = (long)MIN(left, pause) }, NULL);
}

/* The target stands still when it has used under 1% of a CPU for a while. Each time, the while doubles. */
static bool stands_still(struct session *session, uint64_t now)
{
	uint64_t samples = session->tracker->samples - session->still.samples;
	uint64_t allowed = session->still.length / SECOND * session->run.hz / 100;
	bool still = samples <= allowed && now - session->still.since >= session->still.length;
	if (still || samples > allowed) {
		session->still.since = now;
		session->still.samples = session->tracker->samples;
		session->still.length *= still ? 2 : 1;
	}
	return still;
}

struct error *session_step(struct session *session, uint64_t until, int wake_fd, bool *over)
{
	uint64_t deadline =
		session->config.duration ? session->run.start + session->config.duration : UINT64_MAX;
	await_work(session, MIN(deadline, until), wake_fd);
	*over = target_over(session->target) || clock_now() >= deadline;
	return *over ? NULL : pump(session);
}

struct error *session_flush(struct session *session)
{
	TRY(add_tick(session));
	return writer_flush(session->writer);
}

struct error *session_run(struct session *session, bool *over)
{
	for (;;) {
		TRY(session_step(session, UINT64_MAX, -1, over));
		if (*over)
			return NULL;
		uint64_t now = clock_now();
		if (now - session->flushed < CHUNK_INTERVAL)
			continue;
		session->flushed = now;
		TRY(session_flush(session));
		if (!session->config.calls)
			continue;
		TRY(find_holders(session, false));
		if (stands_still(session, now))
			return catch_up(session);
	}
}

/* Stopping takes a moment. What is counted in it belongs to the run, but what happens in it does not. */
struct closing {
	struct event_sink sink;
	struct event_sink *next;
	uint64_t end;
};

static struct error *accept_until_end(struct event_sink *sink, const struct event *original)
{
	const struct closing *closing = CONTAINER_OF(sink, struct closing, sink);
	struct event event = *original;
	if (event.kind == EVENT_LOSS || event.kind == EVENT_NOTE || event.kind == EVENT_CALL_SUM)
		event.time = MIN(event.time, closing->end);
	return event.time <= closing->end ? closing->next->accept(closing->next, &event) : NULL;
}

static void summarise(struct session *session, const struct event *end)
{
	struct stat status;
	struct session_summary *summary = &session->summary;
	summary->reason = end->end.reason;
	summary->wall = end->time - session->run.start;
	summary->samples = session->tracker->samples;
	summary->cut_samples = session->tracker->cut_samples;
	summary->counter = session->perf ? perf_source_only_event(session->perf) : NULL;
	summary->file_bytes = fstat(session->file.fd, &status) == 0 ? status.st_size : 0;
	health_warnings(&session->tracker->health, &session->arena, &summary->warnings);
}

struct error *session_finish(struct session *session, bool deadlock)
{
	struct target *target = session->target;
	bool exited = target_ended(target);
	if (session->config.calls && !(exited && target->from_exec))
		TRY(find_holders(session, true));
	else if (session->watch) /* Polling has yet to see the last exits, and the waits that they ended. */
		TRY(pump(session));

	struct event end = { .kind = EVENT_END, .time = clock_now(), .pid = getpid() };
	end.end.reason = target->interrupted ? END_INTERRUPTED
			 : exited            ? END_EXITED
			 : deadlock          ? END_DEADLOCK
					     : END_DURATION;
	struct closing closing = { { accept_until_end }, &session->tracker->sink, end.time };
	EACH_SOURCE(session, stop, &session->sorter.sink);
	TRY(sorter_release(&session->sorter, UINT64_MAX, &closing.sink));

	/* Until it is waited for, a command that has ended still shows its cgroup. */
	pressure_look(&session->pressure, UINT64_MAX);
	TRY(pressure_read(&session->pressure, end.time, &closing.sink));
	end.end.wait_status = exited && target->from_exec ? launch_wait(target->launch) : 0;
	end.end.probe_time = session->ebpf    ? ebpf_source_probe_time(session->ebpf)
			     : session->watch ? watch_source_paused_time(session->watch)
					      : 0;
	end.end.recorder_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	TRY(closing.sink.accept(&closing.sink, &end));
	TRY(writer_finish(session->writer));
	summarise(session, &end);
	return NULL;
}

const struct session_summary *session_summary(const struct session *session)
{
	return &session->summary;
}

struct error *session_follow(struct session *session, struct recording **out)
{
	return recording_live(session->file.fd, session->file.name, &session->run, out);
}

struct error *session_read(struct session *session, struct recording **out)
{
	return recording_open_fd(session->file.fd, session->file.name, out);
}

void session_drop(struct session **owner)
{
	struct session *session = TAKE(*owner);
	if (!session)
		return;
	source_drop(&session->watch);
	source_drop(&session->perf);
	source_drop(&session->ebpf);
	writer_drop(&session->writer);
	recording_file_close(&session->file);
	symbolizer_drop(&session->symbolizer);
	tracker_drop(&session->tracker);
	sorter_free(&session->sorter);
	pressure_free(&session->pressure);
	VEC_FREE(&session->summary.warnings);
	arena_free(&session->arena);
	free(session);
}
