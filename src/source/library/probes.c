/* The engine that works from outside, with uprobes. It never changes a return address, which would break
 * exceptions, coroutines and dlopen; it probes the places to which calls return. */
#include <bpf/bpf.h>
#include <errno.h>

#include "abi/library_probes.h"
#include "base/clock.h"
#include "bpf/library.skel.h"
#include "os/family.h"
#include "os/proc.h"
#include "source/ebpf/kernel_types.h"
#include "source/ebpf/loader.h"
#include "source/library/placing.h"

static const uint64_t search_interval = 250 * MILLISECOND;

struct probes {
	struct library_engine engine;
	const struct library_config *config;
	struct library_bpf *programs;
	struct ring_buffer *ring;
	struct target *target;
	struct event_sink *sink;
	struct placing placing;
	VEC(struct probed_process) processes;
	struct buffer queue; /* Records that were read from the ring. */
	size_t queue_at;
	uint64_t searched, lost;
};

#define PROBES_OF(engine) CONTAINER_OF(engine, struct probes, engine)

static int enqueue(void *context, void *record, size_t size)
{
	buffer_put(context, record, size);
	return 0;
}

static struct error *emit_record(struct probes *probes, const struct probe_hit *hit)
{
	struct event event = { .pid = hit->pid, .tid = hit->tid, .comm = hit->comm };
	if (!event_from_record(&event, &probes->engine.roster, (const struct call_record *)(hit + 1)))
		return NULL;
	event.library.flags |= LIBRARY_BLIND;
	bool watched = event.kind == EVENT_LIBRARY_EXIT;
	VEC_EACH(process, &probes->processes)
		watched |= (uint32_t)process->pid == hit->pid && process_watches(process, hit);
	event.library.flags |= watched ? 0 : LIBRARY_UNWATCHED;
	return probes->sink->accept(probes->sink, &event);
}

static struct error *drain(struct library_engine *engine, uint64_t until)
{
	struct probes *probes = PROBES_OF(engine);
	ring_buffer__consume(probes->ring);
	while (probes->queue_at < probes->queue.size) {
		const struct probe_hit *hit =
			(const struct probe_hit *)(probes->queue.data + probes->queue_at);
		const struct agent_record *head = (const struct agent_record *)(hit + 1);
		if (head->time > until)
			break;
		probes->queue_at += sizeof *hit + head->size;
		TRY(emit_record(probes, hit));
	}
	if (probes->queue_at > probes->queue.size / 2) {
		probes->queue.size -= probes->queue_at;
		memmove(probes->queue.data, probes->queue.data + probes->queue_at, probes->queue.size);
		probes->queue_at = 0;
	}
	uint64_t lost = probes->programs->bss->lost - probes->lost;
	probes->lost += lost;
	struct event loss = { .kind = EVENT_LOSS, .time = clock_now(), .loss = { "calls or returns", lost } };
	return lost ? probes->sink->accept(probes->sink, &loss) : NULL;
}

static bool add_process(struct probes *probes, pid_t pid)
{
	VEC_EACH(process, &probes->processes)
		if (process->pid == pid)
			return false;
	VEC_PUSH(&probes->processes, { .pid = pid, .birth = process_birth(pid) });
	return true;
}

static struct error *bury(struct probes *probes)
{
	for (size_t i = probes->processes.count; i--;) {
		struct probed_process *process = &probes->processes.items[i];
		struct proc_status status = { 0 };
		if (process_birth(process->pid) == process->birth && proc_status(process->pid, &status) &&
		    (status.state != 'Z' || status.threads > 1))
			continue;
		struct event event = { .kind = EVENT_EXIT,
				       .time = clock_now(),
				       .pid = process->pid,
				       .tid = process->pid,
				       .comm = status.comm };
		event.exit.wait_status = status_of(probes->target, process->pid);
		TRY(drain(&probes->engine, event.time));
		TRY(probes->sink->accept(probes->sink, &event));
		probed_process_free(process);
		*process = probes->processes.items[--probes->processes.count];
	}
	return NULL;
}

static void add_children(struct probes *probes)
{
	SCOPED(vec_drop) pid_list pids = { 0 };
	VEC_EACH(process, &probes->processes)
		VEC_PUSH(&pids, process->pid);
	proc_add_descendants(&pids);
	VEC_EACH(pid, &pids)
		add_process(probes, *pid);
}

static struct error *look_around(struct library_engine *engine, bool *busy)
{
	struct probes *probes = PROBES_OF(engine);
	TRY(bury(probes));
	if (clock_now() >= probes->searched + search_interval) {
		if (probes->config->follow)
			add_children(probes);
		size_t placed = probes->placing.placed;
		/* A process may end at any moment. */
		VEC_EACH(process, &probes->processes)
			error_ignore(placing_update(&probes->placing, process));
		if (probes->placing.placed > placed)
			warnings_add(&engine->roster.warnings,
				     "uprobes reach new processes and libraries after up to %d ms, so their "
				     "first calls are missing",
				     (int)(search_interval / MILLISECOND));
		probes->searched = clock_now();
	}
	*busy = probes->processes.count;
	return NULL;
}

static struct error *start(struct library_engine *engine, struct target *target, struct event_sink *sink)
{
	struct probes *probes = PROBES_OF(engine);
	probes->target = target;
	probes->sink = sink;
	VEC_EACH(pid, &target->named)
		add_process(probes, *pid);
	if (target->from_exec) {
		probes->searched = clock_now();
		return placing_program(&probes->placing, probes->processes.items,
				       launch_program(target->launch));
	}
	VEC_EACH(process, &probes->processes)
		TRY(unless_over(process->pid, placing_update(&probes->placing, process)));
	size_t named = probes->processes.count;
	if (probes->config->follow)
		add_children(probes);
	for (size_t i = named; i < probes->processes.count; i++)
		error_ignore(placing_update(&probes->placing, &probes->processes.items[i]));
	probes->searched = clock_now();
	if (probes->placing.placed)
		return NULL;
	return error_hint(
		error_new("process %d calls no chosen function of a shared library", target->named.items[0]),
		"check the patterns; for a statically linked program, name its functions with -x");
}

static void detach_all(struct probes *probes)
{
	VEC_EACH(process, &probes->processes)
		probed_process_free(process);
	VEC_FREE(&probes->processes);
}

static struct error *stop(struct library_engine *engine)
{
	struct probes *probes = PROBES_OF(engine);
	probes->programs->bss->stopped = true;
	TRY(bury(probes));
	TRY(drain(engine, UINT64_MAX));
	placing_conclude(&probes->placing);
	detach_all(probes);
	return NULL;
}

static void close_engine(struct library_engine *engine)
{
	struct probes *probes = PROBES_OF(engine);
	detach_all(probes);
	ring_buffer__free(probes->ring);
	library_bpf__destroy(probes->programs);
	placing_free(&probes->placing);
	roster_free(&engine->roster);
	buffer_free(&probes->queue);
	free(probes);
}

static struct error *load(struct probes *probes)
{
	TRY(probes_available(false));
	loader_prepare();
	SCOPED(kernel_types_close) struct kernel_types types;
	probes->programs = library_bpf__open_opts(kernel_types_open(&types));
	if (!probes->programs)
		return loader_refusal(errno);
	probes->programs->rodata->string_limit = MIN(probes->config->string_limit, HIT_STRING_MAX);
	bpf_program__set_expected_attach_type(probes->programs->progs.hit, uprobe_attach_type());
	TRY(kernel_types_fill(&types, probes->programs->obj));
	if (library_bpf__load(probes->programs) != 0)
		return loader_refusal(errno);
	LIBBPF_OPTS(bpf_test_run_opts, here);
	if (bpf_prog_test_run_opts(bpf_program__fd(probes->programs->progs.identify), &here) != 0)
		return loader_refusal(errno);
	probes->ring =
		ring_buffer__new(bpf_map__fd(probes->programs->maps.hits), enqueue, &probes->queue, NULL);
	return probes->ring ? NULL : loader_refusal(errno);
}

struct error *uprobe_engine_open(const struct library_config *config, struct library_engine **out)
{
	static const struct library_engine_ops ops = { start, drain, look_around, stop, close_engine };
	struct probes *probes = NEW(struct probes);
	probes->engine = (struct library_engine){ .ops = &ops, .ready_fd = -1 };
	probes->config = config;
	SCOPED(library_engine_drop) struct library_engine *engine = &probes->engine;
	struct error *err = load(probes);
	if (err)
		return error_hint(error_context(err, "cannot trace with uprobes"),
				  "use sudo, or let sonde start the program, which needs no privilege: sonde "
				  "calls COMMAND");
	roster_init(&engine->roster, config->selection,
		    config->counts_only ? NULL : probes->programs->bss->plans);
	probes->placing = (struct placing){ .roster = &engine->roster,
					    .program = bpf_program__fd(probes->programs->progs.hit) };
	*out = TAKE(engine);
	return NULL;
}
