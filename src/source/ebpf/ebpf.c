/* Loads and attaches the programs, and drains what they produce. */
#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "source/ebpf/internal.h"
#include "source/ebpf/kernel_types.h"
#include "source/ebpf/programs.h"
#include "syscall/table.h"

_Static_assert(PROBE_COMPAT_CALL == CALL_COMPAT, "call numbers pass from records to events unchanged");

static struct error *report_loss(const char *what, uint64_t count, struct event_sink *sink)
{
	struct event event = { .kind = EVENT_LOSS, .time = clock_now(), .loss = { what, count } };
	return count ? sink->accept(sink, &event) : NULL;
}

static struct error *report_losses(struct ebpf *ebpf, struct event_sink *sink)
{
	static const char *const names[PROBE_KINDS] = {
		[PROBE_SAMPLE] = "samples",          [PROBE_TASK] = "thread starts",
		[PROBE_EXIT] = "thread ends",        [PROBE_LEAVE] = "scheduler records",
		[PROBE_ENTER] = "scheduler records", [PROBE_CALL] = "system call results",
		[PROBE_COMMAND] = "command lines",   [PROBE_OOM_KILL] = "OOM kills",
	};
	struct probe_tally before = ebpf->reported, now = ebpf->reported = loader_tally(ebpf->programs->obj);
	for (size_t kind = 0; kind < PROBE_KINDS; kind++)
		TRY(report_loss(names[kind], now.lost[kind] - before.lost[kind], sink));
	TRY(report_loss("threads", now.lost_threads - before.lost_threads, sink));
	return report_loss("counts of system calls", now.lost_sums - before.lost_sums, sink);
}

static struct error *drain_all(struct ebpf *ebpf, bool last, struct event_sink *sink)
{
	epoll_wait(ebpf->ready_fd, &(struct epoll_event){ 0 }, 1, 0);
	ebpf->sink = sink;
	ebpf->programs->bss->reader_woken = 0;
	ebpf->round_end = last ? UINT64_MAX : clock_now();
	ring_buffer__consume(ebpf->ring);
	TRY(TAKE(ebpf->failure));
	if (ebpf->config.calls)
		TRY(sums_drain(ebpf, last, sink));
	return report_losses(ebpf, sink);
}

static struct error *ebpf_drain(struct source *source, struct event_sink *sink)
{
	return drain_all(ebpf_of(source), false, sink);
}

static struct error *ebpf_start(struct source *source, uint64_t start, struct event_sink *sink)
{
	struct ebpf *ebpf = ebpf_of(source);
	ebpf->sums_turned = start;
	if (!ebpf->config.from_exec)
		return census_adopt(ebpf, start, sink);
	ebpf->programs->bss->awaited_pid = ebpf->config.pids.items[0];
	return NULL;
}

static int ebpf_ready_fd(const struct source *source)
{
	return ebpf_of(source)->ready_fd;
}

static struct error *ebpf_stop(struct source *source, struct event_sink *sink)
{
	profiler__detach(ebpf_of(source)->programs);
	TRY(report_loss("runs of the probes", loader_skipped_runs(ebpf_of(source)->programs->obj), sink));
	return drain_all(ebpf_of(source), true, sink);
}

static void ebpf_close(struct source *source)
{
	struct ebpf *ebpf = ebpf_of(source);
	fd_drop(&ebpf->ready_fd);
	ring_buffer__free(ebpf->ring);
	profiler__destroy(ebpf->programs);
	unwinder_free(&ebpf->unwinder);
	map_free(&ebpf->outer_tids);
	map_free(&ebpf->waits);
	map_free(&ebpf->loops);
	free(ebpf);
}

static void configure(struct profiler *programs, const struct ebpf_config *config)
{
	programs->rodata->whole_machine = config->pids.count == 0;
	programs->rodata->with_switches = config->switches;
	programs->rodata->with_calls = config->calls;
	for (size_t call = 0; call < CALL_NUMBERS; call++)
		programs->rodata->call_traits[call] = syscall_table[call].traits;

	bpf_map__set_max_entries(programs->maps.drafts, libbpf_num_possible_cpus() * PROBE_SLOTS);
	if (!config->calls) {
		bpf_map__set_max_entries(programs->maps.even_sums, 1);
		bpf_map__set_max_entries(programs->maps.odd_sums, 1);
	}
	bpf_program__set_autoload(programs->progs.on_switch, config->switches);
	bpf_program__set_autoload(programs->progs.on_waking, config->switches);
	bpf_program__set_autoload(programs->progs.on_exit, !config->switches || config->calls);
	bpf_program__set_autoload(programs->progs.on_call, config->calls);
	bpf_program__set_autoload(programs->progs.on_fault, config->calls);
	bpf_program__set_autoload(programs->progs.census, config->calls || !config->from_exec);
	bpf_program__set_autoload(programs->progs.descriptors, config->calls);
	bpf_program__set_autoattach(programs->progs.census, false);
	bpf_program__set_autoattach(programs->progs.descriptors, false);
}

static struct error *open_ring(struct ebpf *ebpf)
{
	int ring_fd = bpf_map__fd(ebpf->programs->maps.ring);
	ebpf->ring = ring_buffer__new(ring_fd, record_arrived, ebpf, NULL);
	if (!ebpf->ring)
		return error_errno(errno, "cannot map the eBPF ring buffer");
	return loader_await_ring(ring_fd, &ebpf->ready_fd);
}

struct error *ebpf_source_open(const struct ebpf_config *config, struct source **out)
{
	static const struct source_ops ops = { ebpf_start, ebpf_ready_fd, ebpf_drain, ebpf_stop, ebpf_close };
	struct ebpf *ebpf = NEW(struct ebpf);
	*ebpf = (struct ebpf){
		.source.ops = &ops,
		.config = *config,
		.ready_fd = -1,
		.outer_tids = MAP_OF(uint32_t[2], uint32_t),
		.waits = MAP_OF(uint32_t, struct known_wait),
		.loops = MAP_OF(uint32_t, struct known_loop),
	};
	SCOPED(source_drop) struct source *source = &ebpf->source;

	loader_prepare();
	SCOPED(kernel_types_close) struct kernel_types types;
	ebpf->programs = profiler__open_opts(kernel_types_open(&types));
	if (!ebpf->programs)
		return loader_refusal(errno);
	configure(ebpf->programs, config);
	TRY(kernel_types_fill(&types, ebpf->programs->obj));
	if (profiler__load(ebpf->programs) != 0)
		return loader_refusal(errno);
	unwinder_init(&ebpf->unwinder, ebpf->programs->obj);
	ebpf->unwinder.identifier = IDENTIFIER_OF(ebpf->programs);
	identifier_run(ebpf->unwinder.identifier, NULL);
	TRY(open_ring(ebpf));
	if (profiler__attach(ebpf->programs) != 0)
		return loader_refusal(errno);
	*out = TAKE(source);
	return NULL;
}

int ebpf_source_sample_program(const struct source *source)
{
	return bpf_program__fd(ebpf_of(source)->programs->progs.on_sample);
}

void ebpf_source_name_counter(struct source *source, size_t index, const char *name)
{
	ebpf_of(source)->counters[index % COUNTER_NAMES] = name;
}

uint64_t ebpf_source_probe_time(const struct source *source)
{
	return ebpf_of(source)->reported.probe_time;
}

struct unwinder *ebpf_source_unwinder(struct source *source)
{
	return &ebpf_of(source)->unwinder;
}
