/* The ptrace engine's main loop, and how it ends. */
#include "base/clock.h"
#include "source/ptrace/filter.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/waiting.h"

enum {
	STOPS_PER_ROUND = 16
};

static const uint64_t grace = SECOND;

struct run {
	struct engine *engine;
	uint64_t start;
	uint32_t stops; /* Since the last round. */
	/* Under the filter: */
	unsigned interruptions;
	uint64_t unwanted_since, kill_at;
	bool explained;
};

/* Waiting always reports the same threads first, so busy ones could starve the rest. */
static void serve_round(struct engine *engine)
{
	SCOPED(vec_drop) pid_list tids = { 0 };
	MAP_EACH(struct tracee *, tracee, &engine->tracees)
		VEC_PUSH(&tids, (*tracee)->tid);
	VEC_EACH(tid, &tids) {
		siginfo_t news;
		if (waiting_peek(*tid, &news)) {
			engine->now = clock_now();
			engine_serve(engine, news);
		}
	}
}

static void at_news(struct run *run, siginfo_t news)
{
	struct engine *engine = run->engine;
	engine_serve(engine, news);
	if (engine->tracees.count > 1 && ++run->stops > STOPS_PER_ROUND + 2 * engine->tracees.count) {
		run->stops = 0;
		serve_round(engine);
	}
}

static void end_delays(struct engine *engine)
{
	MAP_EACH(struct tracee *, entry, &engine->tracees) {
		struct tracee *tracee = *entry;
		if (tracee->held_until > engine->now) {
			waiting_tick_within(tracee->held_until - engine->now);
		} else if (tracee->held_until) {
			tracee->held_until = 0;
			tracee_resume(engine, tracee, tracee->held_signal);
		}
	}
}

static void signal_all(const struct engine *engine, int signal)
{
	MAP_EACH(struct tracee *, tracee, &engine->tracees)
		if ((*tracee)->tid == (*tracee)->pid)
			kill((*tracee)->pid, signal);
}

/* Processes under the filter cannot be let go, so sonde stays until they end, or ends them if it must. */
static void wind_down(struct run *run, bool command_ended)
{
	struct engine *engine = run->engine;
	struct target *target = engine->target;
	if (target->interrupted && (run->interruptions++ || !target->by_terminal) && !run->kill_at) {
		signal_all(engine, SIGTERM);
		run->kill_at = engine->now + grace;
	}
	target->interrupted = false;
	if (run->kill_at && engine->now >= run->kill_at)
		signal_all(engine, SIGKILL);

	if (!run->interruptions && (!command_ended || engine->config->follow))
		run->unwanted_since = engine->now;
	if (!run->explained && !run->kill_at && engine->now - run->unwanted_since > grace) {
		run->explained = true;
		engine_note(engine,
			    "waiting for the command's processes, which cannot run without sonde when only "
			    "some calls are traced; Ctrl-C ends them");
	}
}

/* False when it is time to detach. */
static bool at_tick(struct run *run)
{
	struct engine *engine = run->engine;
	struct target *target = engine->target;
	if (engine->sink)
		engine_fail(engine, engine->sink->idle(engine->sink));
	end_delays(engine);

	const struct tracee *command =
		target->from_exec ? tracee_find(engine, launch_pid(target->launch)) : NULL;
	if (target->from_exec && (!command || command->stopped))
		waiting_allow_suspension();
	bool over = target_over(target);
	if (engine->filtered) {
		wind_down(run, !command);
		return true;
	}
	uint64_t duration = engine->config->duration;
	if (engine->failure || target->interrupted || (duration && engine->now - run->start >= duration))
		return false;
	/* Children that are followed may outlive the target; a command beside -p says for how long. */
	return !over || target->from_exec || !target->launch;
}

/* An exec by a thread that is not followed takes the command away from its tracer, without a report. */
static void await_command(struct run *run)
{
	struct engine *engine = run->engine;
	while (!target_await(engine->target, TICK_MILLISECONDS)) {
		engine->now = clock_now();
		if (!at_tick(run))
			return;
	}
	engine->wait_status = launch_wait(engine->target->launch);
}

static void trace(struct engine *engine)
{
	struct run run = { .engine = engine, .start = engine->now, .unwanted_since = engine->now };
	siginfo_t news;
	enum waited waited;
	while ((waited = waiting_next(&news)) != WAITED_NOBODY) {
		engine->now = clock_now();
		if (waited == WAITED_NEWS)
			at_news(&run, news);
		else if (!at_tick(&run))
			break;
	}
	if (waited == WAITED_NOBODY && engine->target->from_exec)
		await_command(&run);
	engine->target->interrupted |= run.interruptions > 0;
}

static struct error *release(struct engine *engine)
{
	struct target *target = engine->target;
	MAP_EACH(struct tracee *, entry, &engine->tracees) {
		struct tracee *tracee = *entry;
		struct event event = { .kind = EVENT_TASK,
				       .task = { tracee->parent, tracee->parent, .found = true } };
		tracee_emit(engine, tracee, event);
		tracee->unborn = target->from_exec;
		tracee_request(tracee, PTRACE_INTERRUPT, 0);
	}
	if (!target->from_exec)
		return target_release(target);
	SCOPED(vec_drop) filter_program filter = { 0 };
	if (engine->filtered)
		filter_build(engine->config, &filter);
	launch_let_go(target->launch, (struct sock_fprog){ filter.count, filter.items });
	return NULL;
}

static struct error *engine_run(struct tracer *tracer, struct trace_sink *sink, int *wait_status)
{
	struct engine *engine = CONTAINER_OF(tracer, struct engine, tracer);
	engine->sink = sink;
	engine->now = clock_now();
	engine_fail(engine, release(engine));
	waiting_start();
	trace(engine);
	engine_detach(engine);
	waiting_stop();
	if (engine->wait_status >= 0)
		*wait_status = engine->wait_status;
	if (engine->target->from_exec)
		engine_fail(engine, launch_outcome(engine->target->launch));
	return TAKE(engine->failure);
}

static void engine_close(struct tracer *tracer)
{
	struct engine *engine = CONTAINER_OF(tracer, struct engine, tracer);
	if (!engine->leaving) {
		waiting_start();
		engine_detach(engine);
		waiting_stop();
	}
	while (engine->tracees.count)
		tracee_remove(engine, *(struct tracee **)map_next(&engine->tracees, NULL));
	map_free(&engine->tracees);
	copying_drop(&engine->copying);
	error_free(engine->failure);
	free(engine->stack);
	free(engine);
}

struct error *ptrace_tracer_open(const struct trace_config *config, struct target *target,
				 struct tracer **out)
{
	static const struct tracer_ops ops = { engine_run, engine_close };
	if (!target->named.count)
		return error_hint(error_new("ptrace cannot trace the whole machine"),
				  "use --engine ebpf, as root");
	if (config->minor_faults || config->major_faults)
		return error_hint(error_new("ptrace cannot see page faults"), "use --engine ebpf, as root");
	struct engine *engine = NEW(struct engine);
	*engine = (struct engine){
		.tracer.ops = &ops,
		.config = config,
		.target = target,
		.tracees = MAP_OF(pid_t, struct tracee *),
		.wait_status = -1,
		.filtered = filter_suits(config, target),
		.every_call = true,
		.code_changes = 1,
		.copying = copying_new(config),
	};
	SCOPED(tracer_drop) struct tracer *tracer = &engine->tracer;
	TRY(engine_attach(engine));
	*out = TAKE(tracer);
	return NULL;
}
