#include "source/pythons.h"

#include "base/clock.h"
#include "os/proc.h"
#include "out/text.h"

enum {
	/* The loop's pointer to the next instruction is at most this far beyond the frame's. */
	INSTRUCTION_BYTES_MAX = 20,
	/* Samples without Python frames are worth a note from this part of the whole, and from so many. */
	MISSED_FRACTION = 20,
	MISSED_SAMPLES = 20,
};

/* Frames that were read later than this say nothing about a sample. */
static const uint64_t delay_max = 100 * MILLISECOND;
/* Samples that waited in a buffer come in a row, and share a reading that is this fresh. */
static const uint64_t reading_life = MILLISECOND;

static void add_note(struct pythons *pythons, const char *text)
{
	VEC_PUSH(&pythons->notes, strpool_intern(&pythons->codes.strings, text));
}

static bool points_at(uint64_t word, uint64_t instruction)
{
	return word - instruction <= INSTRUCTION_BYTES_MAX;
}

/* The loop keeps its place in the bytecode in a register, which its callees save on the stack. */
static bool was_at(const struct capture *capture, uint64_t instruction)
{
	for (size_t i = 0; i < UNWIND_REGS; i++)
		if (points_at(capture->regs.r[i], instruction))
			return true;
	struct cursor c = cursor_over(capture->memory);
	while (cursor_left(&c) >= sizeof(uint64_t))
		if (points_at(cursor_u64(&c), instruction))
			return true;
	return false;
}

/* For these, a moment later is as fair a sample as the moment itself. */
static bool samples_time(const struct event *event)
{
	const char *counter = event->kind == EVENT_SAMPLE ? event->sample.counter : "";
	return text_starts(counter, "cpu-clock") || text_starts(counter, "task-clock") ||
	       text_starts(counter, "cycles");
}

static bool read_thread(struct pythons *pythons, const struct process *process, const struct event *event)
{
	if (event->tid == pythons->read_tid && event->time < pythons->read_time &&
	    clock_now() - pythons->read_time < reading_life)
		return true;
	struct python_thread *thread = processes_python_thread(pythons->processes, event->tid);
	if (!thread)
		return false;
	const uint64_t now = clock_now();
	python_read_thread(process->python, remote_memory_open(&pythons->memory, (pid_t)event->tid), thread,
			   &pythons->codes, &pythons->reading);
	struct proc_status status;
	pythons->read_runnable = proc_status((pid_t)event->tid, &status) && status.state == 'R';
	pythons->read_tid = event->tid;
	pythons->read_time = now;
	return true;
}

/* Reads the thread's frames as they are now, and says how they relate to the capture. */
static struct python_capture read_late(struct pythons *pythons, const struct process *process,
				       const struct event *event)
{
	const struct python_capture none = { .outcome = PYTHON_WHOLE };
	if (event->capture->outcome != UNWIND_MORE || !read_thread(pythons, process, event))
		return none;
	struct python_capture found = python_reading_capture(&pythons->reading);
	found.loose |= !was_at(event->capture, pythons->reading.instruction);
	/* Where a thread has gone to sleep since is not where it ran. */
	bool fair = samples_time(event) && pythons->read_runnable &&
		    pythons->read_time - event->time <= delay_max;
	return !found.loose || fair ? found : none;
}

static struct error *read_promptly(struct event_sink *sink, const struct event *original)
{
	struct pythons *pythons = CONTAINER_OF(sink, struct pythons, prompt);
	struct event_sink *next = pythons->after_prompt;
	const struct process *process = original->capture && original->kind == EVENT_SAMPLE
						? processes_find(pythons->processes, original->pid)
						: NULL;
	if (!process || !process->python.image || process->python.image->refusal)
		return next->accept(next, original);

	if (!pythons->told_of_delay)
		add_note(pythons,
			 "without eBPF, Python frames are read just after each sample: their shares are "
			 "close, "
			 "but C functions are tied to them only where no " SCRIPT_LOOSE_MARK " lies between");
	pythons->told_of_delay = true;
	pythons->latest = MAX(pythons->latest, original->time);
	struct event event = *original;
	struct capture capture = *original->capture;
	capture.python = read_late(pythons, process, original);
	event.capture = &capture;
	return next->accept(next, &event);
}

struct python_capture pythons_read_still(struct pythons *pythons, const struct event *event)
{
	const struct process *process = processes_find(pythons->processes, event->pid);
	if (!process || !process->python.image || process->python.image->refusal ||
	    !read_thread(pythons, process, event))
		return (struct python_capture){ .outcome = PYTHON_UNREAD };
	return python_reading_capture(&pythons->reading);
}

uint64_t pythons_pause(const struct pythons *pythons, uint64_t now, uint32_t hz)
{
	const uint64_t interval = MAX(hz ? SECOND / hz : 0, MILLISECOND), since = now - pythons->latest;
	return since < SECOND ? interval - since % interval : UINT64_MAX;
}

void pythons_init(struct pythons *pythons, struct processes *processes)
{
	*pythons = (struct pythons){ .prompt.accept = read_promptly, .processes = processes };
	python_codes_init(&pythons->codes);
}

void pythons_free(struct pythons *pythons)
{
	python_codes_free(&pythons->codes);
	remote_memory_free(&pythons->memory);
	python_reading_free(&pythons->reading);
	VEC_FREE(&pythons->woven);
	VEC_FREE(&pythons->notes);
}

static void adopt_interpreter(struct pythons *pythons, struct process *process, struct code_file *file)
{
	const struct file_off anchor = python_image_anchor(file->python);
	VEC_EACH(mapping, &process->space) {
		const uint64_t distance = anchor.value - mapping->offset;
		if (mapping->file == file && distance < mapping->end - mapping->start) {
			process->python =
				(struct python_process){ file->python, { mapping->start + distance } };
			process->python_module = &file->binary.module;
		}
	}
	if (file->python->refusal && !file->python_refused)
		add_note(pythons, file->python->refusal);
	file->python_refused = file->python->refusal != NULL;
}

/* A process is known to run Python from its first stack that has a frame of the interpreter's. */
static void look_for_interpreter(struct pythons *pythons, struct process *process, struct trail native)
{
	for (size_t i = 0; i < native.count && !process->python.image; i++) {
		const struct module *module = native.sites[i].module;
		struct code_file *file = pythons->processes->binaries.all.items[module->id];
		if (code_file_python(file))
			adopt_interpreter(pythons, process, file);
	}
}

void pythons_search(struct pythons *pythons, struct process *process)
{
	VEC_EACH(mapping, &process->space)
		if (!process->python.image && mapping->file && code_file_python(mapping->file))
			adopt_interpreter(pythons, process, mapping->file);
}

struct trail pythons_weave(struct pythons *pythons, const struct event *event, struct trail native)
{
	struct process *process = processes_find(pythons->processes, event->pid);
	if (process && pythons->wanted)
		look_for_interpreter(pythons, process, native);
	if (!process || !process->python.image || process->python.image->refusal)
		return native;

	const struct python_host host = { native, process->python_module, process->python.image };
	const size_t loops = python_host_loops(&host);
	struct python_capture python = event->capture->python;
	const bool exact = python.outcome != PYTHON_UNREAD && !python.late;
	if (python.outcome == PYTHON_UNREAD && (loops || native.cut))
		python = read_late(pythons, process, event);
	const size_t entries = python_capture_entries(python);
	python.loose |= !exact && (native.cut ? entries < loops : entries != loops);
	if (python.loose && !samples_time(event))
		python.count = 0;
	if (loops && event->kind == EVENT_SAMPLE) {
		pythons->samples++;
		pythons->missed += !python.count;
	}
	if (!python.count)
		return native;
	pythons->woven.count = 0;
	python_weave(&host, python, &pythons->codes, &pythons->woven);
	return (struct trail){ pythons->woven.items, pythons->woven.count,
			       native.cut || python.outcome == PYTHON_CUT };
}

const char *pythons_next_note(struct pythons *pythons, const struct event *event)
{
	if (pythons->codes.overflowed && !pythons->told_of_overflow)
		add_note(pythons,
			 "there are too many Python functions to keep, and the later ones have no names");
	pythons->told_of_overflow = pythons->codes.overflowed;
	if (event->kind == EVENT_END &&
	    pythons->missed >= MAX(pythons->samples / MISSED_FRACTION, MISSED_SAMPLES)) {
		SCOPED(memory_drop)
		char *text =
			xasprintf("%s of the %s samples in Python code have no Python frames: they could not "
				  "be read in time, "
				  "or sonde may not read the process's memory",
				  figure_count(pythons->missed).text, figure_count(pythons->samples).text);
		add_note(pythons, text);
		pythons->missed = 0;
	}
	return pythons->notes.count ? pythons->notes.items[--pythons->notes.count] : NULL;
}
