/* The rounds of the watch source, and the way of an event through its two stages. */
#include <sched.h>

#include "os/proc.h"
#include "out/text.h"
#include "source/watch/internal.h"

/* How long after its timestamp a record may still be on its way, or its wait be looked at. */
static const uint64_t slack = 3 * MILLISECOND;
static const uint64_t busy_interval = 2 * MILLISECOND, idle_interval = 10 * MILLISECOND;
static const uint64_t idle_after = 500 * MILLISECOND;
static const uint64_t io_interval = 20 * MILLISECOND;
/* The recorder's other work can take long, and no thread should stand paused through it. */
static const uint64_t stop_patience = 50 * MILLISECOND;

/* It sleeps at least this many times as long as a round took. */
enum {
	REST_FACTOR = 5
};

static struct watch *watch_of(const struct source *source)
{
	return CONTAINER_OF(source, struct watch, source);
}

static struct error *hold(struct watch *watch, const struct event *event)
{
	return watch->sorter.sink.accept(&watch->sorter.sink, event);
}

/* A started command is first heard of while it runs. */
static struct error *adopt(struct watch *watch, const struct event *event)
{
	const struct watched *thread = watched_add(watch, event->pid, event->tid, event->time);
	struct event found = event_of(thread, EVENT_TASK, event->time),
		     enter = event_of(thread, EVENT_ENTER, event->time);
	found.task.found = true;
	found.comm = event->comm;
	enter.cpu = event->cpu;
	TRY(hold(watch, &found));
	return hold(watch, &enter);
}

/* Its descriptor and its path must be looked up now, before they change. */
static struct error *hold_return(struct watch *watch, const struct watched *thread,
				 const struct event *sample)
{
	struct event event = event_of(thread, EVENT_CALL, sample->time);
	struct named what;
	__u64 args[6];
	event.call = returned_call((pid_t)thread->tid, &sample->capture->regs, args, &event.returned.result);
	if (event.call == NO_CALL)
		return NULL;
	object_of_call(watch, (pid_t)thread->tid, event.call, args, sample->capture, &what);
	event.object = named_object(&what);
	event.capture = sample->capture;
	return hold(watch, &event);
}

static bool samples_faults(const struct event *event)
{
	return text_starts(event->sample.counter, "page-faults");
}

static void follow_gathered(struct watch *watch, struct watched *thread, const struct event *event)
{
	struct task_facts facts;
	watch->last_news = MAX(watch->last_news, event->time);
	thread->gathered.has_run = true;
	if (event->kind == EVENT_EXIT && task_facts(thread->pid, thread->tid, &facts))
		thread->gathered.wait_status = facts.wait_status;
	/* The CPUs' buffers are read one after another. */
	bool moves = event->kind == EVENT_LEAVE || event->kind == EVENT_ENTER || event->kind == EVENT_EXIT;
	if (!moves || event->time < thread->gathered.since)
		return;
	thread->gathered.since = event->time;
	thread->gathered.blocked = event->kind == EVENT_LEAVE && event->leave.reason != LEAVE_PREEMPTED;
	thread->gathered.ended = event->kind == EVENT_EXIT;
	thread->gathered.looked = false;
}

static struct error *gather(struct event_sink *sink, const struct event *event)
{
	struct watch *watch = CONTAINER_OF(sink, struct watch, gather);
	if (!event->tid || event->kind == EVENT_MAP)
		return hold(watch, event);
	struct watched *thread = watched_find(watch, event->tid);
	if (!thread && event->kind == EVENT_EXEC && !watch->started)
		TRY(adopt(watch, event));
	else if (!thread)
		watched_add(watch, event->pid, event->tid, event->time);
	watch->started |= event->kind == EVENT_EXEC;
	thread = watched_find(watch, event->tid);
	follow_gathered(watch, thread, event);
	if (watch->config.perf && event->kind == EVENT_SAMPLE && !samples_faults(event))
		TRY(hold_return(watch, thread, event));
	return hold(watch, event);
}

static void name_thread(struct watched *thread, const char *comm)
{
	if (comm)
		memcpy(thread->comm, person_of(0, 0, comm).comm, sizeof thread->comm);
}

/* By now the process may have ended, or become yet another program; its name must then do. */
static void emit_command(struct watch *watch, const struct watched *thread, uint64_t time)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	struct task_facts facts;
	error_ignore(file_read(&line, "/proc/%u/cmdline", thread->pid));
	bool same = line.size && task_facts(thread->pid, thread->tid, &facts) &&
		    strcmp(facts.comm, thread->comm) == 0;
	struct event event = event_of(thread, EVENT_COMMAND, time);
	event.command.words =
		same ? (struct bytes){ line.data, MIN(line.size, PROBE_COMMAND_BYTES) }
		     : (struct bytes){ (const uint8_t *)thread->comm, strlen(thread->comm) + 1 };
	watch_emit(watch, &event);
}

static void begin_thread(struct watch *watch, struct watched *thread, const struct event *event)
{
	const struct watched *creator = watched_find(watch, event->task.parent_tid);
	bool sibling = creator && creator->pid == thread->pid;
	thread->parent = sibling ? creator->parent : event->task.parent_pid;
	name_thread(thread, creator ? creator->comm : NULL);
	name_thread(thread, event->comm);
	thread->io.known = !event->task.found || watch->config.from_exec;
	watch_emit(watch, event);
	if (event->task.found && thread->pid == thread->tid)
		emit_command(watch, thread, event->time);
}

static void end_thread(struct watch *watch, struct watched *thread, const struct event *event)
{
	/* Only polling misses the last wake-up. */
	if (thread->wait.leave.kind)
		waits_enter(watch, thread,
			    &(struct event){ .kind = EVENT_ENTER,
					     .time = event->time,
					     .cpu = event->cpu,
					     .pid = event->pid,
					     .tid = event->tid });
	ticks_advance(watch, thread, event->time);
	sums_emit(watch, thread, event->time);
	runners_note(watch, thread, event->time)->told_parent = event->time;
	struct event exit = *event;
	exit.exit.wait_status = thread->gathered.wait_status;
	watch_emit(watch, &exit);
	watched_remove(watch, thread);
}

static void interpret_sample(struct watch *watch, struct watched *thread, const struct event *event)
{
	if (thread->run.running)
		runners_note(watch, thread, UINT64_MAX);
	if (!samples_faults(event))
		return ticks_sample(watch, thread, event);
	stack_keep(&thread->run.fault_stack, event->capture);
	ticks_add_faults(watch, thread, event->sample.period);
}

static void interpret_for(struct watch *watch, struct watched *thread, const struct event *event)
{
	switch (event->kind) {
	case EVENT_TASK:
		return begin_thread(watch, thread, event);
	case EVENT_EXIT:
		return end_thread(watch, thread, event);
	case EVENT_LEAVE:
		return waits_leave(watch, thread, event);
	case EVENT_ENTER:
		return waits_enter(watch, thread, event);
	case EVENT_SAMPLE:
		return interpret_sample(watch, thread, event);
	case EVENT_CALL:
		return ticks_return(thread, event);
	case EVENT_EXEC:
		ticks_advance(watch, thread, event->time);
		ticks_forget(thread);
		runners_note(watch, thread, thread->run.running ? UINT64_MAX : event->time)->told_parent =
			event->time;
		break;
	default:
		break;
	}
	name_thread(thread, event->comm);
	watch_emit(watch, event);
	if (event->kind == EVENT_EXEC)
		emit_command(watch, thread, event->time);
}

static struct error *interpret(struct event_sink *sink, const struct event *event)
{
	struct watch *watch = CONTAINER_OF(sink, struct watch, interpret);
	struct watched *thread = watched_find(watch, event->tid);
	if (!event->tid || event->kind == EVENT_MAP)
		watch_emit(watch, event);
	else if (thread)
		interpret_for(watch, thread, event);
	else if (event->kind == EVENT_EXEC || event->kind == EVENT_TASK)
		interpret_for(watch, watched_add(watch, event->pid, event->tid, event->time), event);
	return NULL;
}

/* Interprets the events up to `settled`, and emits all that follows from them. */
static struct error *release(struct watch *watch, uint64_t settled)
{
	const struct sorter *sorter = &watch->sorter;
	TRY(sorter_release(&watch->sorter, settled, &watch->interpret));
	for (size_t i = sorter->released; i < sorter->held.count; i++) {
		const struct event *event = sorter->held.items[i].event;
		struct watched *thread = event->kind == EVENT_ENTER ? watched_find(watch, event->tid) : NULL;
		if (thread)
			waits_settle(watch, thread, event->time);
	}
	uint64_t now = clock_now();
	MAP_EACH(struct watched *, thread, &watch->threads) {
		waits_settle(watch, *thread, now);
		ticks_advance(watch, *thread, settled);
		if (settled - (*thread)->io.told >= CALL_SUM_INTERVAL)
			sums_emit(watch, *thread, settled);
	}
	return TAKE(watch->failure);
}

static void look(struct watch *watch)
{
	uint64_t now = clock_now();
	bool io_due = now - watch->io_read >= io_interval;
	watch->io_read = io_due ? now : watch->io_read;
	MAP_EACH(struct watched *, each, &watch->threads)
		if ((*each)->gathered.blocked && !(*each)->gathered.looked)
			sight_take(watch, *each);
	MAP_EACH(struct watched *, each, &watch->threads)
		if (io_due && (*each)->gathered.has_run)
			sums_read(*each);
}

static struct error *take_round(struct watch *watch)
{
	struct source *perf = watch->config.perf;
	struct event_sink *sink = &watch->config.pythons->prompt;
	size_t place = watch->round_count++ % ROUNDS_KEPT;
	watch->rounds[place].time = clock_now();
	watch->rounds[place].cpu = sched_getcpu();
	if (perf)
		TRY(perf->ops->drain(perf, sink));
	uint64_t before = clock_own_thread();
	if (!perf)
		polling_round(watch);
	look(watch);
	bool idle = clock_now() - watch->last_news > idle_after;
	watch->interval =
		MAX(idle ? idle_interval : busy_interval, (clock_own_thread() - before) * REST_FACTOR);
	/* A thread may have gone on to another wait before it was looked at. */
	return perf ? perf->ops->drain(perf, sink) : NULL;
}

static struct error *watch_start(struct source *source, uint64_t start, struct event_sink *sink)
{
	struct watch *watch = watch_of(source);
	struct source *perf = watch->config.perf;
	watch->out = sink;
	watch->config.pythons->after_prompt = &watch->gather;
	watch->started = !watch->config.from_exec;
	watch->last_news = start;
	if (perf)
		return perf->ops->start(perf, start, &watch->gather);
	if (!watch->config.from_exec)
		polling_start(watch, start);
	return TAKE(watch->failure);
}

static int watch_ready_fd(const struct source *source)
{
	const struct watch *watch = watch_of(source);
	return watch->config.perf ? watch->config.perf->ops->ready_fd(watch->config.perf) : watch->stop_fd;
}

static struct error *watch_drain(struct source *source, struct event_sink *sink)
{
	struct watch *watch = watch_of(source);
	uint64_t began = clock_now();
	watch->out = sink;
	stops_serve(watch, 0);
	do
		TRY(take_round(watch));
	while (stops_serve(watch, watch->interval) && clock_now() - began < stop_patience);
	return release(watch, began - slack);
}

static struct error *watch_stop(struct source *source, struct event_sink *sink)
{
	struct watch *watch = watch_of(source);
	struct source *perf = watch->config.perf;
	uint64_t now = clock_now();
	watch->out = sink;
	stops_close(watch);
	if (perf)
		TRY(perf->ops->stop(perf, &watch->config.pythons->prompt));
	MAP_EACH(struct watched *, thread, &watch->threads)
		sums_read(*thread);
	TRY(release(watch, clock_now()));
	MAP_EACH(struct watched *, thread, &watch->threads)
		sums_emit(watch, *thread, now);
	return TAKE(watch->failure);
}

static void watch_close(struct source *source)
{
	struct watch *watch = watch_of(source);
	stops_close(watch);
	while (watch->threads.count)
		watched_remove(watch, *(struct watched **)map_next(&watch->threads, NULL));
	map_free(&watch->threads);
	map_free(&watch->mapped);
	map_free(&watch->rival_times);
	VEC_FREE(&watch->rivals);
	peers_free(watch);
	sorter_free(&watch->sorter);
	strpool_free(&watch->notes);
	error_free(watch->failure);
	free(watch);
}

struct source *watch_source_open(const struct watch_config *config)
{
	static const struct source_ops ops = { watch_start, watch_ready_fd, watch_drain, watch_stop,
					       watch_close };
	struct watch *watch = NEW(struct watch);
	watch->source.ops = &ops;
	watch->config = *config;
	watch->period = SECOND / config->hz;
	watch->threads = MAP_OF(uint32_t, struct watched *);
	watch->mapped = MAP_OF(uint32_t, uint64_t);
	watch->rival_times = MAP_OF(uint32_t, uint64_t);
	watch->gather.accept = gather;
	watch->interpret.accept = interpret;
	watch->fault_cost = ticks_measure_fault();
	watch->stop_fd = -1;
	sorter_init(&watch->sorter);
	peers_init(watch);
	if (!config->perf)
		stops_open(watch);
	return &watch->source;
}

/* An even beat could fall in step with the target's own. */
uint64_t watch_source_pause(struct source *source)
{
	const struct watch *watch = watch_of(source);
	return watch->interval / 2 +
	       hash_bytes(&watch->round_count, sizeof watch->round_count) % (watch->interval + 1);
}

struct error *watch_source_find_holders(struct source *source, bool all, struct event_sink *sink)
{
	struct watch *watch = watch_of(source);
	TRY(watch_drain(source, sink));
	holders_emit(watch, all);
	return TAKE(watch->failure);
}

uint64_t watch_source_paused_time(const struct source *source)
{
	return watch_of(source)->paused_time;
}
