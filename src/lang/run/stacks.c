#include "lang/run/stacks.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "lang/run/routine_programs.h"
#include "os/proc.h"
#include "out/text.h"
#include "source/ebpf/loader.h"
#include "source/ebpf/unwinder.h"
#include "source/perf/perf.h"
#include "source/sorter.h"
#include "source/tracker.h"

enum {
	PATIENCE = 5 /* Milliseconds, for a record that waits behind another CPU's unfinished one. */
};

struct stacks {
	struct routines_bpf *object;
	struct ring_buffer *ring;
	int ready_fd;
	struct unwinder unwinder;
	struct source *mappings; /* NULL if there are only kernel stacks. */
	struct sorter sorter;
	struct tracker *tracker;
	struct tracker_output placed;
	uint64_t round_end;
	struct map known; /* An id to its `struct script_stack *`; NULL if it was given up on. */
	struct arena arena;
};

/* NULL if it is known already. */
static struct script_stack *add_stack(struct stacks *stacks, uint64_t id, size_t count)
{
	struct script_stack **stack = map_put(&stacks->known, &id, NULL);
	if (*stack)
		return NULL;
	*stack = arena_alloc(&stacks->arena, sizeof **stack + count * sizeof(struct script_frame));
	(*stack)->count = count;
	return *stack;
}

static struct error *keep_placed(struct tracker_output *output, const struct event *event,
				 const struct trail *trail)
{
	struct stacks *stacks = CONTAINER_OF(output, struct stacks, placed);
	struct script_stack *stack = trail ? add_stack(stacks, event->sample.period, trail->count) : NULL;
	for (size_t i = 0; stack && i < stack->count; i++)
		stack->frames[i] = (struct script_frame){ stacks->tracker->frames[i], trail->sites[i] };
	if (stack)
		stack->cut = trail->cut;
	return NULL;
}

static int record_arrived(void *context, void *data, size_t size)
{
	struct stacks *stacks = context;
	const struct probe_record *record = data;
	(void)size;
	if (unwinder_take(&stacks->unwinder, data))
		return 0;
	struct capture capture;
	unwinder_capture(&stacks->unwinder, record, &capture);
	struct event event = { EVENT_SAMPLE, record->cpu,
			       record->time, record->pid,
			       record->tid,  "",
			       &capture,     .sample = { "", .period = record->sample.period } };
	if (!capture.kernel_count)
		error_ignore(stacks->sorter.sink.accept(&stacks->sorter.sink, &event));
	struct script_stack *stack =
		capture.kernel_count ? add_stack(stacks, record->sample.period, capture.kernel_count) : NULL;
	for (size_t i = 0; stack && i < stack->count; i++)
		stack->frames[i].address = capture.kernel[i];
	return record->time > stacks->round_end ? -1 : 0;
}

/* A mapping's record is written before any code there runs, and a stack's before its process ends, so all
 * that matters to the events up to a moment is in the buffers at that moment. */
struct error *stacks_drain(struct stacks *stacks)
{
	epoll_wait(stacks->ready_fd, &(struct epoll_event){ 0 }, 1, 0);
	stacks->object->bss->reader_woken = 0;
	stacks->round_end = clock_now();
	ring_buffer__consume(stacks->ring);
	if (stacks->mappings)
		TRY(stacks->mappings->ops->drain(stacks->mappings, &stacks->sorter.sink));
	return sorter_release(&stacks->sorter, stacks->round_end, &stacks->tracker->sink);
}

const struct script_stack *stacks_find(struct stacks *stacks, uint64_t id)
{
	for (int attempt = 0; id != STACK_LOST && attempt <= PATIENCE && !map_find(&stacks->known, &id);
	     attempt++) {
		if (attempt)
			usleep(MILLISECOND / MICROSECOND);
		error_ignore(stacks_drain(stacks));
	}
	return *(struct script_stack **)map_put(&stacks->known, &id, NULL);
}

static struct error *preload_mapping(void *tracker, const struct proc_mapping *mapping)
{
	if (mapping->executable && *mapping->path)
		tracker_preload(tracker, mapping->path);
	return NULL;
}

/* Until a file's table is loaded, each stack through it is copied whole, which a busy probe cannot keep up.
 */
static void preload(struct tracker *tracker, const struct checked *checked)
{
	if (checked->settings.program)
		tracker_preload_program(tracker, checked->settings.program);
	if (checked->settings.pid)
		error_ignore(proc_each_mapping(checked->settings.pid, preload_mapping, tracker));
	const char *last = "";
	VEC_EACH(hook, &checked->hooks) {
		if (hook->kind < HOOK_UPROBE || strcmp(hook->path, last) == 0)
			continue;
		tracker_preload_program(tracker, hook->path);
		last = hook->path;
	}
}

/* With a command, other processes' mappings are read from /proc only if one of their stacks comes. */
static struct error *follow_mappings(struct stacks *stacks, const struct checked *checked)
{
	pid_t pid = checked->settings.pid;
	struct perf_config config = { .pids = { &pid, pid != 0 },
				      .sample_program = -1,
				      .mappings_only = true,
				      .only_new = checked->settings.child != 0 };
	TRY(perf_source_open(&config, &stacks->mappings));
	TRY(stacks->mappings->ops->start(stacks->mappings, clock_now(), &stacks->sorter.sink));
	preload(stacks->tracker, checked);
	return stacks_drain(stacks);
}

struct error *stacks_open(struct routines_bpf *object, const struct checked *checked, bool in_user_space,
			  struct stacks **out)
{
	SCOPED(stacks_drop) struct stacks *stacks = NEW(struct stacks);
	*stacks =
		(struct stacks){ object, .ready_fd = -1, .tracker = tracker_new(), .placed = { keep_placed },
				 .known = MAP_OF(uint64_t, struct script_stack *) };
	sorter_init(&stacks->sorter);
	unwinder_init(&stacks->unwinder, object->obj);
	stacks->unwinder.identifier = IDENTIFIER_OF(object);
	stacks->tracker->unwinder = &stacks->unwinder;
	stacks->tracker->output = &stacks->placed;
	stacks->ring = ring_buffer__new(bpf_map__fd(object->maps.ring), record_arrived, stacks, NULL);
	if (!stacks->ring)
		return error_errno(errno, "cannot map the eBPF ring buffer");
	TRY(loader_await_ring(bpf_map__fd(object->maps.ring), &stacks->ready_fd));
	if (in_user_space)
		TRY(follow_mappings(stacks, checked));
	*out = TAKE(stacks);
	return NULL;
}

void stacks_fds(const struct stacks *stacks, struct pollfd *into)
{
	const struct source *mappings = stacks ? stacks->mappings : NULL;
	into[0] = (struct pollfd){ stacks ? stacks->ready_fd : -1, .events = POLLIN };
	into[1] = (struct pollfd){ mappings ? mappings->ops->ready_fd(mappings) : -1, .events = POLLIN };
}

void stacks_warnings(struct stacks *stacks, struct arena *arena, text_list *into)
{
	uint64_t lost = loader_tally(stacks->object->obj).lost[PROBE_SAMPLE];
	if (lost)
		VEC_PUSH(
			into,
			arena_printf(
				arena,
				"%s stack%s came faster than sonde could take them, and show as [lost stack]",
				figure_count(lost).text, plural(lost)));
	health_warnings(&stacks->tracker->health, arena, into);
}

void stacks_drop(struct stacks **owner)
{
	struct stacks *stacks = TAKE(*owner);
	if (!stacks)
		return;
	source_drop(&stacks->mappings);
	ring_buffer__free(stacks->ring);
	fd_drop(&stacks->ready_fd);
	sorter_free(&stacks->sorter);
	tracker_drop(&stacks->tracker);
	unwinder_free(&stacks->unwinder);
	map_free(&stacks->known);
	arena_free(&stacks->arena);
	free(stacks);
}
