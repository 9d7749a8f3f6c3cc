/* The eBPF tracing engine's main loop, and how it ends. */
#include "source/ebpf/trace.h"

#include "base/clock.h"
#include "source/copy.h"
#include "source/ebpf/head_start.h"
#include "source/ebpf/trace_programs.h"

enum {
	BATCH_BYTES = 128 << 10,
	SPOOL_MEMORY_BYTES = 8 << 20,
};

static const uint64_t spool_file_bytes = 8ULL << 30;
static const uint64_t idle_interval = 20 * MILLISECOND, signal_patience = 200 * MILLISECOND;

static void rest(struct engine *engine)
{
	threads_show_signals(engine, clock_now() - signal_patience);
	if (!engine->failure)
		engine->failure = engine->sink->idle(engine->sink);
}

static void translate_spool(struct engine *engine)
{
	SCOPED(buffer_free) struct buffer batch = { 0 };
	for (enum outlook outlook = MORE_READY; outlook != NO_MORE && !engine->failure;) {
		bool open = spool_await(engine->spool, outlook == CAUGHT_UP ? idle_interval : 0);
		size_t held = batch.size;
		engine->failure = spool_read(engine->spool, &batch, BATCH_BYTES);
		outlook = !open ? NO_MORE : batch.size > held ? MORE_READY : CAUGHT_UP;

		struct bytes left = buffer_bytes(&batch);
		records_translate(engine, &left, outlook);
		if (left.size && left.size < batch.size)
			memmove(batch.data, left.data, left.size);
		batch.size = left.size;
		if (outlook == CAUGHT_UP && !left.size)
			rest(engine);
	}
}

static void report_totals(struct engine *engine)
{
	int fd = bpf_map__fd(engine->programs->maps.totals);
	struct trace_total_key key;
	struct trace_total total;
	for (void *previous = NULL; bpf_map_get_next_key(fd, previous, &key) == 0; previous = &key) {
		if (bpf_map_lookup_elem(fd, &key, &total) != 0)
			continue;
		uint64_t squares = total.coarse_squares + total.fine_squares / (MICROSECOND * MICROSECOND);
		struct event event = {
			.kind = EVENT_SYSCALL_TOTAL,
			.time = clock_now(),
			.pid = total.pid,
			.tid = key.tid,
			.comm = total.comm,
			.call = key.call,
			.total = { total.count, total.errors, total.time, total.shortest, total.longest,
				   squares },
		};
		engine_emit(engine, &event);
	}
}

static void report_loss(struct engine *engine, const char *what, uint64_t count)
{
	if (count)
		engine_emit(
			engine,
			&(struct event){ .kind = EVENT_LOSS, .time = clock_now(), .loss = { what, count } });
}

static void report_rest(struct engine *engine)
{
	const struct tracer_bpf *programs = engine->programs;
	threads_show_signals(engine, UINT64_MAX);
	report_totals(engine);
	report_loss(engine, "events", programs->bss->lost_records - engine->losses_reported);
	report_loss(engine, "threads", loader_tally(programs->obj).lost_threads);
	report_loss(engine, "runs of the probes", loader_skipped_runs(programs->obj));
}

static struct error *engine_run(struct tracer *tracer, struct trace_sink *sink, int *wait_status)
{
	struct engine *engine = CONTAINER_OF(tracer, struct engine, tracer);
	struct target *target = engine->target;
	SCOPED(buffer_free) struct buffer census = { 0 };
	engine->sink = sink;
	if (target->from_exec)
		engine->programs->bss->awaited_pid = launch_pid(target->launch);
	else if (target->named.count)
		TRY(found_adopt(engine, &census));

	TRY(drain_start(engine));
	found_report(engine, buffer_bytes(&census));
	SCOPED(error_drop) struct error *not_started = target_release(target);
	/* After a failed exec, the calls are those of sonde's own child. */
	if (!not_started)
		translate_spool(engine);
	drain_join(engine);
	TRY(TAKE(not_started));
	report_rest(engine);
	if (target->launch && target_await(target, 0))
		*wait_status = launch_wait(target->launch);
	return TAKE(engine->failure);
}

static void engine_close(struct tracer *tracer)
{
	struct engine *engine = CONTAINER_OF(tracer, struct engine, tracer);
	if (engine->programs)
		programs_detach(engine);
	drain_close(&engine->drain);
	tracer_bpf__destroy(engine->programs);
	spool_drop(&engine->spool);
	threads_free(engine);
	buffer_free(&engine->data);
	buffer_free(&engine->repair);
	buffer_free(&engine->merged);
	copying_drop(&engine->copying);
	unwinder_free(&engine->unwinder);
	processes_free(&engine->processes);
	error_free(engine->failure);
	free(engine);
}

static void table_outdated(struct processes *processes, const struct unwind_table *table)
{
	unwinder_withdraw_table(&CONTAINER_OF(processes, struct engine, processes)->unwinder, table);
}

struct error *ebpf_tracer_open(const struct trace_config *config, struct target *target, struct tracer **out)
{
	static const struct tracer_ops ops = { engine_run, engine_close };
	if (config->injections)
		return error_hint(error_new("eBPF only watches calls, and cannot change them"),
				  "use --engine ptrace");
	struct engine *engine = NEW(struct engine);
	*engine = (struct engine){
		.tracer.ops = &ops,
		.config = config,
		.target = target,
		.drain.ready_fd = -1,
		.spool = spool_new(SPOOL_MEMORY_BYTES, spool_file_bytes),
		.threads = MAP_OF(uint32_t, struct traced_thread *),
		.groups = MAP_OF(uint32_t, struct group),
		.copying = copying_new(config),
		.processes.table_outdated = table_outdated,
	};
	processes_init(&engine->processes);
	SCOPED(tracer_drop) struct tracer *tracer = &engine->tracer;
	SCOPED(head_start_end) struct head_start head_start = { 0 };
	head_start_begin(&head_start, false);
	TRY(programs_load(engine));
	unwinder_init(&engine->unwinder, engine->programs->obj);
	TRY(drain_open(engine));
	TRY(programs_attach(engine));
	*out = TAKE(tracer);
	return NULL;
}
