#include <inttypes.h>
#include <stdarg.h>

#include "rec/fold.h"
#include "rec/naming.h"
#include "source/futex.h"
#include "source/snapshot/subject.h"
#include "syscall/table.h"

static struct error *keep_trail(struct tracker_output *output, const struct event *event,
				const struct trail *trail)
{
	struct snapshot *snapshot = CONTAINER_OF(output, struct snapshot, output);
	if (event->kind == EVENT_NOTE)
		snapshot_warn(snapshot, "%s", event->note.text);
	if (trail)
		snapshot->trail = *trail;
	return NULL;
}

struct snapshot *snapshot_new(bool interpreter_frames)
{
	struct snapshot *snapshot = NEW(struct snapshot);
	snapshot->interpreter_frames = interpreter_frames;
	snapshot->output.accept = keep_trail;
	snapshot->tracker = tracker_new();
	snapshot->tracker->output = &snapshot->output;
	snapshot->symbolizer = symbolizer_new();
	snapshot->naming = NEW(struct naming);
	naming_init(snapshot->naming, symbolizer_namer(snapshot->symbolizer));
	return snapshot;
}

void snapshot_drop(struct snapshot **owner)
{
	struct snapshot *snapshot = TAKE(*owner);
	if (!snapshot)
		return;
	VEC_EACH(process, &snapshot->processes) {
		VEC_EACH(thread, &process->threads)
			VEC_FREE(&thread->watched);
		VEC_FREE(&process->threads);
	}
	VEC_FREE(&snapshot->processes);
	VEC_FREE(&snapshot->warnings);
	naming_free(snapshot->naming);
	free(snapshot->naming);
	symbolizer_drop(&snapshot->symbolizer);
	tracker_drop(&snapshot->tracker);
	arena_free(&snapshot->arena);
	free(snapshot);
}

void snapshot_warn(struct snapshot *snapshot, const char *format, ...)
{
	va_list values;
	va_start(values, format);
	SCOPED(memory_drop) char *text = xvasprintf(format, values);
	va_end(values);
	VEC_EACH(known, &snapshot->warnings)
		if (strcmp(*known, text) == 0)
			return;
	VEC_PUSH(&snapshot->warnings, arena_printf(&snapshot->arena, "%s", text));
}

void snapshot_finish(struct snapshot *snapshot)
{
	for (const char *text; (text = naming_warning(snapshot->naming));)
		snapshot_warn(snapshot, "%s", text);
}

static bool read_whole(struct target_memory *memory, struct run_addr address, void *into, size_t size)
{
	struct subject *subject = CONTAINER_OF(memory, struct subject, memory);
	return subject->read(subject, address.value, into, size) == size;
}

struct subject subject_new(struct snapshot *snapshot, uint32_t pid, uint32_t tracked_pid)
{
	VEC_PUSH(&snapshot->processes, { .pid = pid });
	return (struct subject){ snapshot, VEC_LAST(&snapshot->processes), tracked_pid,
				 .memory.read = read_whole };
}

struct process *subject_code(const struct subject *subject)
{
	return processes_get(&subject->snapshot->tracker->processes, subject->tracked_pid);
}

void subject_find_python(struct subject *subject)
{
	pythons_search(&subject->snapshot->tracker->pythons, subject_code(subject));
}

struct python_capture subject_python_frames(struct subject *subject, const struct thread_snapshot *thread,
					    uint64_t fs_base)
{
	struct python_process python = subject_code(subject)->python;
	SCOPED(python_reading_free) struct python_reading reading = { 0 };
	if (python.image && !python.image->refusal)
		python_read_thread(
			python, &subject->memory,
			&(struct python_thread){ .pointer = fs_base, .tid = (pid_t)thread->inner_tid },
			&subject->snapshot->tracker->pythons.codes, &reading);
	struct python_capture found = python_reading_capture(&reading);
	found.late = found.loose = false;
	if (found.count)
		found.frames = arena_copy(&subject->snapshot->arena, found.frames,
					  found.count * sizeof *found.frames);
	return found;
}

const struct stack *subject_stack(struct subject *subject, const struct thread_snapshot *thread,
				  const struct capture *capture)
{
	struct snapshot *snapshot = subject->snapshot;
	struct event event = {
		.kind = EVENT_LEAVE, .pid = subject->tracked_pid, .tid = thread->tid, .capture = capture
	};
	error_ignore(snapshot->tracker->sink.accept(&snapshot->tracker->sink, &event));
	const struct stack *stack = naming_stack(snapshot->naming, &snapshot->trail);
	/* A crash may lie in the interpreter itself. */
	return snapshot->interpreter_frames || thread->state == THREAD_CRASHED ? stack : stack_folded(stack);
}

static uint32_t outer_tid(const struct process_snapshot *process, uint32_t inner_tid)
{
	VEC_EACH(thread, &process->threads)
		if (thread->inner_tid == inner_tid)
			return thread->tid;
	return 0;
}

static void name_futex(struct subject *subject, struct thread_snapshot *thread)
{
	struct snapshot *snapshot = subject->snapshot;
	struct run_addr address = { thread->args[0] };
	uint32_t words[FUTEX_WORDS] = { 0 };
	subject->read(subject, address.value, words, sizeof words);
	struct futex_wait wait = futex_wait_of(thread->args[1], thread->args[2], words);
	uint32_t sibling = outer_tid(subject->process, wait.holder);
	/* Any shared futex that holds a small number looks like a thread's end. */
	if (wait.flag != WAIT_JOIN || sibling) {
		thread->wait_flag = wait.flag;
		thread->holder = sibling ? sibling : wait.holder;
	}
	thread->futex = processes_variable(&snapshot->tracker->processes, subject_code(subject), address);
	if (!thread->futex)
		thread->futex = arena_printf(&snapshot->arena, "0x%" PRIx64, address.value);
}

void subject_name_futexes(struct subject *subject)
{
	VEC_EACH(thread, &subject->process->threads)
		if (syscall_traits(thread->call) & CALL_FUTEX)
			name_futex(subject, thread);
}
