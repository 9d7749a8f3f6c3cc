/* What was there when sonde attached: threads, their code, and the calls that they are blocked in. None is
 * stopped or woken for this. */
#include "base/clock.h"
#include "source/copy.h"
#include "source/ebpf/trace.h"
#include "source/ebpf/trace_programs.h"
#include "source/perf/existing.h"

struct error *found_adopt(struct engine *engine, struct buffer *census)
{
	struct tracer_bpf *programs = engine->programs;
	VEC_EACH(id, &engine->target->named)
		bpf_map_update_elem(bpf_map__fd(programs->maps.wanted), &(uint64_t){ *id }, &(uint8_t){ 1 },
				    BPF_ANY);
	/* The second pass finds threads that were created during the first by one not yet traced. */
	TRY(iterator_run(programs->progs.census, census));
	return iterator_run(programs->progs.census, census);
}

struct relay {
	struct event_sink sink;
	struct engine *engine;
};

static struct error *relay_event(struct event_sink *sink, const struct event *event)
{
	engine_emit(CONTAINER_OF(sink, struct relay, sink)->engine, event);
	return NULL;
}

static void report_code(struct engine *engine)
{
	struct relay relay = { { relay_event }, engine };
	struct error *err = existing_emit(&(struct existing){ .sink = &relay.sink, .time = clock_now() },
					  &engine->target->named);
	if (engine->failure)
		error_free(err);
	else
		engine->failure = err;
}

static void report_call(struct engine *engine, const struct trace_census *found)
{
	struct traced_thread *thread = thread_for(engine, found->note.head.tid);
	struct event event = { .kind = EVENT_SYSCALL_ENTER,
			       .call = (int32_t)found->call,
			       .syscall.found = true };
	memcpy(event.syscall.args, found->args, sizeof found->args);
	event.syscall.data =
		copying_run(engine->copying, (pid_t)thread->tid, event.call, event.syscall.args, NULL);

	struct capture capture = { 0 };
	if (engine->config->stacks) {
		capture_from_outside((pid_t)thread->tid, &found->regs, found->thread_block, &engine->data,
				     &capture);
		event.capture = &capture;
	}
	thread->in_call = true;
	thread_emit(engine, thread, &event);
}

void found_report(struct engine *engine, struct bytes census)
{
	const struct trace_census *threads = (const struct trace_census *)census.data;
	const size_t count = census.size / sizeof *threads;
	for (size_t i = 0; i < count; i++)
		thread_noted(engine, &threads[i].note);
	if (needs_mappings(engine->config))
		report_code(engine);

	for (size_t i = 0; i < count; i++) {
		struct trace_note stop = threads[i].note;
		stop.head.kind = TRACE_STOP;
		if (stop.number)
			thread_noted(engine, &stop);
		else if (threads[i].call >= 0 &&
			 call_set_has(&engine->config->calls, (int32_t)threads[i].call))
			report_call(engine, &threads[i]);
	}
}
