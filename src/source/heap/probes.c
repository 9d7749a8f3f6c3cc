/* The engine that works from outside, with uprobes and the kernel's side of the unwinder. */
#include <bpf/bpf.h>
#include <errno.h>
#include <sys/epoll.h>

#include "abi/heap.h"
#include "bpf/heap.skel.h"
#include "os/family.h"
#include "os/proc.h"
#include "out/text.h"
#include "source/ebpf/kernel_types.h"
#include "source/ebpf/loader.h"
#include "source/ebpf/unwinder.h"
#include "source/heap/engine.h"
#include "source/heap/sites.h"
#include "source/tracker.h"

static const uint64_t search_interval = 250 * MILLISECOND;

struct known_process {
	pid_t pid;
	uint64_t birth;
};

struct probes {
	struct heap_engine engine;
	struct heap_bpf *programs;
	struct ring_buffer *ring;
	struct unwinder unwinder;
	struct tracker *tracker;
	struct tracker_output placed;
	const struct probe_record *record; /* The one whose stack is being placed. */
	struct error *failure;
	uint64_t round_end, searched;

	VEC(struct known_process) known;
	attachments attached;
	struct warnings warnings;
};

#define PROBES_OF(member) CONTAINER_OF(member, struct probes, member)

static struct error *book_beginning(struct tracker_output *placed, const struct event *event,
				    const struct trail *trail)
{
	struct probes *probes = PROBES_OF(placed);
	struct books *books = &probes->engine.books;
	const struct probe_record *record = probes->record;
	if (!trail)
		return NULL;
	struct heap *heap = books_heap(books, event->pid, event->pid, record->comm);
	bool is_block = record->heap.step == HEAP_ALLOC;
	struct pool *pool = &heap->pools[is_block ? POOL_BLOCKS : POOL_MAPPINGS];
	uint32_t stack = trails_keep(&books->trails, trail), account = pool_account(pool, stack);
	if (account == NO_ACCOUNT)
		account = pool_open_account(pool, stack, stack);
	(is_block ? heap_allocate : heap_map)(heap, record->heap.address, record->heap.size, account);
	return NULL;
}

/* The stack was taken after the return, so its first address lies just past the call. */
static struct error *place_stack(struct probes *probes, struct probe_record *record)
{
	struct processes *processes = &probes->tracker->processes;
	struct capture capture;
	unwinder_capture(&probes->unwinder, record, &capture);
	SCOPED(memory_drop) uint64_t *frames = xcalloc(capture.user_count + 1, sizeof *frames);
	capture.user = memcpy(frames, capture.user, capture.user_count * sizeof *frames);
	frames[0]--;
	capture.regs.interrupted &= capture.user_count > 0;
	if (capture.outcome == UNWIND_MORE)
		unwinder_offer(
			&probes->unwinder, capture.missing,
			processes_find_code(processes, processes_get(processes, record->pid),
					    (struct run_addr){ unwind_lookup_address(&capture.regs) }));
	struct event event = {
		.kind = EVENT_SAMPLE, .pid = record->pid, .tid = record->tid, .capture = &capture
	};
	probes->record = record;
	return probes->tracker->sink.accept(&probes->tracker->sink, &event);
}

static struct error *book_step(struct probes *probes, struct probe_record *record)
{
	struct books *books = &probes->engine.books;
	uint32_t step = record->heap.step;
	if (step <= HEAP_MAP)
		return place_stack(probes, record);
	struct heap *heap = books_heap(books, record->pid, record->pid, record->comm);
	if (step != HEAP_EXEC) {
		heap_release(heap, step, record->tid, record->heap.address, record->heap.size);
		return NULL;
	}
	heap->replaced = true;
	processes_follow(&probes->tracker->processes,
			 &(struct event){ .kind = EVENT_EXEC, .pid = record->pid, .tid = record->pid });
	processes_get(&probes->tracker->processes, record->pid)->rescanned = 0;
	return books_close(books, record->pid);
}

static int take_record(void *context, void *data, size_t size)
{
	struct probes *probes = context;
	struct probe_record *record = data;
	(void)size;
	if (unwinder_take(&probes->unwinder, data))
		return 0;
	probes->engine.records++;
	probes->failure = book_step(probes, record);
	return probes->failure || record->time > probes->round_end ? -1 : 0;
}

static struct error *drain_until(struct probes *probes, uint64_t time)
{
	epoll_wait(probes->engine.ready_fd, &(struct epoll_event){ 0 }, 1, 0);
	probes->programs->bss->reader_woken = 0;
	probes->round_end = time;
	ring_buffer__consume(probes->ring);
	return TAKE(probes->failure);
}

static struct error *drain(struct heap_engine *engine)
{
	return drain_until(PROBES_OF(engine), clock_now());
}

/* Also tells the programs sonde's pid namespace. */
static struct unwind_file identify(struct probes *probes, const void *address)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);
	probes->programs->bss->asked_address = (uintptr_t)address;
	bpf_prog_test_run_opts(bpf_program__fd(probes->programs->progs.identify), &options);
	return probes->programs->bss->answered_file;
}

static struct error *attach(struct probes *probes, const struct bpf_program *program,
			    const probe_site_list *sites, pid_t pid)
{
	return probes_attach(&probes->attached, bpf_program__fd(program), sites->items, sites->count, pid);
}

static struct error *probe_file(struct probes *probes, pid_t pid, const struct mapping *mapping, bool *found)
{
	const struct binary *binary = &mapping->file->binary;
	SCOPED(memory_drop) char *path = proc_mapping_link(pid, mapping->start, mapping->end);
	SCOPED(heap_sites_free) struct heap_sites sites = heap_sites_find(binary->image, path);
	struct image_symbol symbol;
	warn_of_allocators(&probes->warnings, binary->image, binary->module.path);
	if (!sites.has_malloc)
		return NULL;
	*found = true;
	if (image_find_symbol(binary->image, "_Znwm", &symbol) &&
	    !image_find_symbol(binary->image, "__libc_start_main", &symbol))
		warnings_add(&probes->warnings, "-p does not see the blocks of the operator new in %s",
			     text_basename(binary->module.path));
	TRY(attach(probes, probes->programs->progs.on_enter, &sites.ends, pid));
	TRY(attach(probes, probes->programs->progs.on_return, &sites.returns, pid));
	return attach(probes, probes->programs->progs.on_enter, &sites.entries, pid);
}

/* Every table is loaded before the first probe, or a busy process would flood the ring with its stacks. */
static struct error *probe_process(struct probes *probes, pid_t pid)
{
	struct processes *processes = &probes->tracker->processes;
	struct process *process = processes_get(processes, pid);
	SCOPED(vec_drop) address_space files = { 0 };
	SCOPED(map_free) struct map seen = MAP_OF(struct code_file *, bool);
	VEC_PUSH(&probes->known, { pid, process_birth(pid) });
	processes_find_code(processes, process, (struct run_addr){ 0 });
	VEC_EACH(mapping, &process->space) {
		bool fresh;
		map_put(&seen, &mapping->file, &fresh);
		if (!fresh || !mapping->file || !mapping->file->binary.image)
			continue;
		VEC_PUSH(&files, *mapping);
		unwinder_add_table(&probes->unwinder,
				   identify(probes, image_bytes(mapping->file->binary.image).data),
				   mapping->file);
	}
	bool found = false;
	VEC_EACH(mapping, &files)
		TRY(probe_file(probes, pid, mapping, &found));
	if (found)
		return NULL;
	return error_hint(error_new("process %d has no function named malloc", pid),
			  "a static program needs its symbols; Go and others with an allocator of their own "
			  "need their own tools");
}

static bool is_probed(const struct probes *probes, pid_t pid)
{
	VEC_EACH(known, &probes->known)
		if (known->pid == pid)
			return true;
	return false;
}

/* Returns how many were new. */
static size_t probe_children(struct probes *probes)
{
	SCOPED(vec_drop) pid_list family = { 0 };
	for (size_t i = probes->known.count; i--;) {
		struct known_process *known = &probes->known.items[i];
		if (process_birth(known->pid) == known->birth)
			VEC_PUSH(&family, known->pid);
		else
			*known = probes->known.items[--probes->known.count];
	}
	size_t before = probes->known.count;
	proc_add_descendants(&family);
	VEC_EACH(pid, &family) {
		struct proc_status status;
		SCOPED(error_drop)
		struct error *err =
			is_probed(probes, *pid) ? NULL : unless_over(*pid, probe_process(probes, *pid));
		if (err && proc_status(*pid, &status))
			warnings_add(&probes->warnings, "the child %s was not watched: %s", status.comm,
				     err->message);
	}
	probes->searched = clock_now();
	return probes->known.count - before;
}

static struct error *start(struct heap_engine *engine, struct target *target)
{
	struct probes *probes = PROBES_OF(engine);
	VEC_EACH(pid, &target->named)
		if (!is_probed(probes, *pid))
			TRY(unless_over(*pid, probe_process(probes, *pid)));
	probe_children(probes);
	return NULL;
}

static struct error *tell_warnings(struct probes *probes)
{
	for (const char *text; (text = warnings_next(&probes->warnings));)
		TRY(books_note(&probes->engine.books, text));
	return NULL;
}

static struct error *look_around(struct heap_engine *engine)
{
	struct probes *probes = PROBES_OF(engine);
	if (clock_now() >= probes->searched + search_interval && probe_children(probes))
		warnings_add(&probes->warnings,
			     "a new child is found after up to %s, so its first allocations are missing",
			     figure_duration(search_interval).text);
	return tell_warnings(probes);
}

/* Removing the probes takes a while, in which blocks would be seen to begin and not to end. */
static struct error *stop(struct heap_engine *engine)
{
	struct probes *probes = PROBES_OF(engine);
	probes->programs->bss->stopped = true;
	TRY(drain_until(probes, UINT64_MAX));
	struct probe_tally tally = loader_tally(probes->programs->obj);
	TRY(books_loss(&engine->books, "allocations or frees",
		       tally.lost[PROBE_SAMPLE] + tally.lost_threads));
	probes_detach(&probes->attached);
	return tell_warnings(probes);
}

static void close_engine(struct heap_engine *engine)
{
	struct probes *probes = PROBES_OF(engine);
	probes_detach(&probes->attached);
	fd_drop(&engine->ready_fd);
	ring_buffer__free(probes->ring);
	heap_bpf__destroy(probes->programs);
	unwinder_free(&probes->unwinder);
	books_free(&engine->books);
	tracker_drop(&probes->tracker);
	warnings_free(&probes->warnings);
	VEC_FREE(&probes->known);
	free(probes);
}

static struct error *load(struct probes *probes)
{
	TRY(probes_available(false));
	loader_prepare();
	SCOPED(kernel_types_close) struct kernel_types types;
	struct heap_bpf *programs = probes->programs = heap_bpf__open_opts(kernel_types_open(&types));
	if (!programs)
		return loader_refusal(errno);
	programs->rodata->whole_machine = true;
	bpf_map__set_max_entries(programs->maps.drafts, libbpf_num_possible_cpus() * PROBE_SLOTS);
	bpf_program__set_expected_attach_type(programs->progs.on_enter, uprobe_attach_type());
	bpf_program__set_expected_attach_type(programs->progs.on_return, uprobe_attach_type());
	TRY(kernel_types_fill(&types, programs->obj));
	if (heap_bpf__load(programs) != 0 || heap_bpf__attach(programs) != 0)
		return loader_refusal(errno);
	unwinder_init(&probes->unwinder, programs->obj);
	identify(probes, NULL);
	probes->ring = ring_buffer__new(bpf_map__fd(programs->maps.ring), take_record, probes, NULL);
	if (!probes->ring)
		return loader_refusal(errno);
	return loader_await_ring(bpf_map__fd(programs->maps.ring), &probes->engine.ready_fd);
}

struct error *heap_probes_open(struct heap_engine **out)
{
	static const struct heap_engine_ops ops = { start, drain, look_around, stop, close_engine };
	struct probes *probes = NEW(struct probes);
	probes->engine = (struct heap_engine){ .ops = &ops, .ready_fd = -1 };
	books_init(&probes->engine.books, 0);
	probes->tracker = tracker_new();
	probes->placed.accept = book_beginning;
	probes->tracker->output = &probes->placed;
	SCOPED(heap_engine_drop) struct heap_engine *engine = &probes->engine;
	struct error *err = load(probes);
	if (err && geteuid() != 0)
		return error_hint(error_context(err, "-p needs uprobes"),
				  "use sudo, or let sonde start the program, which needs no privilege");
	if (!err)
		*out = TAKE(engine);
	return err;
}
