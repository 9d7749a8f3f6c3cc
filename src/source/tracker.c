#include "source/tracker.h"

#include <gnu/lib-names.h>
#include <inttypes.h>
#include <link.h>

#include "out/text.h"
#include "source/ebpf/unwinder.h"
#include "unwind/depth.h"
#include "unwind/walk.h"

struct finder {
	struct code_finder finder;
	struct process *process;
};

static bool find_rule(struct code_finder *base, struct run_addr address, struct unwind_rule *rule)
{
	const struct mapping *mapping =
		space_find(&CONTAINER_OF(base, struct finder, finder)->process->space, address);
	if (!mapping)
		return false;
	const struct unwind_table *table = mapping->file ? code_file_table(mapping->file) : NULL;
	*rule = table ? unwind_table_find(table, mapping_file_off(mapping, address))
		      : (struct unwind_rule){ .kind = RULE_FRAME_POINTER };
	return true;
}

static int32_t find_depth(struct code_finder *base, struct run_addr address)
{
	const struct mapping *mapping =
		space_find(&CONTAINER_OF(base, struct finder, finder)->process->space, address);
	const struct image *image = mapping && mapping->file ? mapping->file->binary.image : NULL;
	return image ? frame_depth(image, mapping_file_off(mapping, address)) : 0;
}

static struct site site_at(struct tracker *tracker, struct process *process, struct run_addr address)
{
	struct binaries *binaries = &tracker->processes.binaries;
	const struct mapping *mapping = processes_find_code(&tracker->processes, process, address);
	if (!mapping)
		return (struct site){ &binaries->unknown->binary.module, address.value };
	if (mapping_is_of_file(mapping))
		return (struct site){ &mapping->file->binary.module,
				      mapping_file_off(mapping, address).value };
	if (!process->jit)
		process->jit = binaries_add_jit(binaries, (pid_t)process->pid);
	return (struct site){ &process->jit->binary.module, address.value };
}

/* Puts the user frames into `tracker->frames`. */
static enum unwind_outcome finish_stack(struct tracker *tracker, struct process *process,
					const struct capture *capture, size_t *count)
{
	*count = MIN(capture->user_count, UNWIND_FRAMES_MAX);
	if (*count)
		memcpy(tracker->frames, capture->user, *count * sizeof *capture->user);
	if (capture->outcome != UNWIND_MORE)
		return capture->outcome;

	struct run_addr next = { unwind_lookup_address(&capture->regs) };
	const struct mapping *mapping = processes_find_code(&tracker->processes, process, next);
	if (tracker->unwinder)
		unwinder_offer(tracker->unwinder, capture->missing, mapping);
	if (!mapping && !*count) {
		/* In the kernel with no user code to return to, a thread is between two programs. */
		if (capture->kernel_count && !process->space.count)
			return UNWIND_WHOLE;
		tracker->frames[(*count)++] = next.value;
		return UNWIND_CUT;
	}
	struct finder finder = { { find_rule, find_depth }, process };
	return unwind_walk(capture, &finder.finder, tracker->frames, count);
}

static struct trail place_stack(struct tracker *tracker, const struct event *event)
{
	const struct capture *capture = event->capture;
	const struct module *kernel = &tracker->processes.binaries.kernel->binary.module;
	tracker->sites.count = 0;
	for (uint32_t i = 0; i < capture->kernel_count; i++)
		VEC_PUSH(&tracker->sites,
			 { kernel, capture->kernel[i] - (i > 0 || event->kind != EVENT_SAMPLE) });

	enum unwind_outcome outcome = capture->outcome;
	if (capture->user_count || outcome == UNWIND_MORE) {
		struct process *process = processes_get(&tracker->processes, event->pid);
		size_t count;
		outcome = finish_stack(tracker, process, capture, &count);
		for (size_t i = 0; i < count; i++)
			VEC_PUSH(&tracker->sites,
				 site_at(tracker, process, (struct run_addr){ tracker->frames[i] }));
	}
	struct trail native = { tracker->sites.items, tracker->sites.count, outcome != UNWIND_WHOLE };
	return pythons_weave(&tracker->pythons, event, native);
}

static struct error *track(struct event_sink *sink, const struct event *original)
{
	struct tracker *tracker = CONTAINER_OF(sink, struct tracker, sink);
	struct event event = *original;
	event.comm = processes_follow(&tracker->processes, original);
	if (event.kind == EVENT_MAP || event.kind == EVENT_RENAME)
		return NULL;
	for (const char *text;
	     event.kind != EVENT_NOTE && (text = pythons_next_note(&tracker->pythons, &event));)
		TRY(track(sink,
			  &(struct event){ .kind = EVENT_NOTE, .time = event.time, .note.text = text }));

	struct strpool *strings = &tracker->processes.binaries.strings;
	if (event.kind == EVENT_NOTE)
		event.note.text = strpool_intern(strings, event.note.text);
	if (event.kind == EVENT_LOSS)
		event.loss.what = strpool_intern(strings, event.loss.what);
	health_observe(&tracker->health, &event);

	struct trail trail = event.capture ? place_stack(tracker, &event) : (struct trail){ 0 };
	char address[24];
	if (event.object.kind == OBJECT_FUTEX) {
		struct process *process = processes_get(&tracker->processes, event.pid);
		event.object.name = processes_variable(&tracker->processes, process,
						       (struct run_addr){ event.object.id });
		if (!event.object.name) {
			snprintf(address, sizeof address, "0x%" PRIx64, event.object.id);
			event.object.name = address;
		}
	}
	if (event.kind == EVENT_SAMPLE) {
		tracker->samples++;
		tracker->cut_samples += trail.cut;
	}
	return tracker->output->accept(tracker->output, &event, event.capture ? &trail : NULL);
}

static void table_outdated(struct processes *processes, const struct unwind_table *table)
{
	struct tracker *tracker = CONTAINER_OF(processes, struct tracker, processes);
	if (tracker->unwinder)
		unwinder_withdraw_table(tracker->unwinder, table);
}

struct tracker *tracker_new(void)
{
	struct tracker *tracker = NEW(struct tracker);
	tracker->sink.accept = track;
	processes_init(&tracker->processes);
	pythons_init(&tracker->pythons, &tracker->processes);
	tracker->processes.table_outdated = table_outdated;
	return tracker;
}

void tracker_drop(struct tracker **tracker)
{
	if (!*tracker)
		return;
	pythons_free(&(*tracker)->pythons);
	processes_free(&(*tracker)->processes);
	health_free(&(*tracker)->health);
	VEC_FREE(&(*tracker)->sites);
	free(TAKE(*tracker));
}

const struct image *tracker_preload(struct tracker *tracker, const char *path)
{
	SCOPED(memory_drop) char *real = path[0] == '[' ? xstrdup(path) : realpath(path, NULL);
	bool fresh;
	struct code_file *file = real ? binaries_open(&tracker->processes.binaries,
						      &(struct image_query){ .path = real }, &fresh)
				      : NULL;
	const struct image *image = file ? file->binary.image : NULL;
	if (image && tracker->unwinder)
		unwinder_add_table(tracker->unwinder,
				   identifier_run(tracker->unwinder->identifier, image_bytes(image).data),
				   file);
	return image;
}

static int preload_libc(struct dl_phdr_info *library, size_t size, void *tracker)
{
	(void)size;
	if (strcmp(text_basename(library->dlpi_name), LIBC_SO) == 0)
		tracker_preload(tracker, library->dlpi_name);
	return 0;
}

void tracker_preload_libc(struct tracker *tracker)
{
	dl_iterate_phdr(preload_libc, tracker);
}

void tracker_preload_program(struct tracker *tracker, const char *path)
{
	const struct image *program = tracker_preload(tracker, path);
	if (program && image_interpreter(program))
		tracker_preload(tracker, image_interpreter(program));
	tracker_preload_libc(tracker);
}
