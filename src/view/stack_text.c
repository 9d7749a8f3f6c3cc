#include <inttypes.h>

#include "analysis/code.h"
#include "out/text.h"
#include "syscall/names.h"
#include "syscall/table.h"
#include "view/stack.h"

enum {
	FUNCTION_COLUMNS = 48,
	TIDS_SHOWN = 8,
	/* Recursion is folded when a run of at most so many frames comes at least so often. */
	PERIOD_MAX = 16,
	REPEATS_MIN = 4,
};

struct page {
	const struct output *out;
	bool addresses;
	struct arena arena;
};

typedef VEC(const struct frame *) frame_list;

static void put_styled(const struct page *page, enum style style, const char *text)
{
	output_style(page->out, style);
	text_put(page->out->file, text);
	output_style(page->out, STYLE_PLAIN);
}

static void word_wait(struct buffer *into, const struct process_snapshot *process,
		      const struct thread_snapshot *thread)
{
	if (thread->wait_flag == WAIT_JOIN)
		buffer_printf(into, "waiting for thread %u to end", thread->holder);
	else
		buffer_printf(into, "waiting for the mutex %s", thread->futex);
	if (thread->wait_flag == WAIT_MUTEX && thread->holder)
		buffer_printf(into, ", which thread %u holds", thread->holder);
	if (thread_is_deadlocked(process, thread))
		buffer_printf(into, ": a deadlock");
}

static void word_state(struct buffer *into, const struct process_snapshot *process,
		       const struct thread_snapshot *thread)
{
	static const char *const states[] = {
		[THREAD_RUNNING] = "running",
		[THREAD_BLOCKED] = "blocked",
		[THREAD_UNINTERRUPTIBLE] = "blocked uninterruptibly",
		[THREAD_STOPPED] = "stopped",
		[THREAD_CRASHED] = "crashed",
		[THREAD_DUMPED] = "was",
	};
	if (thread->wait_flag) {
		buffer_printf(into, "%s", thread->state == THREAD_STOPPED ? "stopped while " : "");
		word_wait(into, process, thread);
		return;
	}
	buffer_printf(into, "%s", states[thread->state]);
	if (thread->call != NO_CALL)
		buffer_printf(into, " in %s", syscall_name(thread->call).text);
	else if (thread->state == THREAD_DUMPED)
		buffer_printf(into, " not in a system call");
	if (thread->futex)
		buffer_printf(into, " on %s", thread->futex);
	else if (thread->arguments)
		buffer_printf(into, "(%s)", thread->arguments);
	VEC_EACH(fd, &thread->watched)
		buffer_printf(into, "%s%s", fd == thread->watched.items ? " on " : ", ", *fd);
	if (thread->kernel_wait)
		buffer_printf(into, ", at %s in the kernel", thread->kernel_wait);
}

/* Threads that have the same name and do the same thing share a line. */
struct heading {
	const char *text;
	pid_list tids;
};

static void put_heading(struct page *page, const struct heading *heading)
{
	SCOPED(buffer_free) struct buffer who = { 0 };
	if (heading->tids.count > 1)
		buffer_printf(&who, "%s threads", figure_count(heading->tids.count).text);
	else
		buffer_printf(&who, "Thread");
	for (size_t i = 0; i < MIN(heading->tids.count, TIDS_SHOWN); i++)
		buffer_printf(&who, "%s %d",
			      i                         ? ","
			      : heading->tids.count > 1 ? ":"
							: "",
			      heading->tids.items[i]);
	buffer_printf(&who, "%s", heading->tids.count > TIDS_SHOWN ? ", ..." : "");
	put_styled(page, STYLE_BOLD, buffer_text(&who));
	text_put(page->out->file, heading->text);
	fputc('\n', page->out->file);
}

static void put_headings(struct page *page, const struct process_snapshot *process,
			 const struct thread_group *group)
{
	SCOPED(map_free) struct map headings = MAP_OF(uint64_t, struct heading);
	VEC_EACH(thread, &group->threads) {
		SCOPED(buffer_free) struct buffer text = { 0 };
		if ((*thread)->comm)
			buffer_printf(&text, " (%s)", (*thread)->comm);
		buffer_printf(&text, " ");
		word_state(&text, process, *thread);
		struct heading *heading =
			map_put(&headings, &(uint64_t){ hash_bytes(text.data, text.size) }, NULL);
		heading->text = arena_printf(&page->arena, "%s", buffer_text(&text));
		VEC_PUSH(&heading->tids, (pid_t)(*thread)->tid);
	}
	MAP_EACH(struct heading, heading, &headings) {
		put_heading(page, heading);
		VEC_FREE(&heading->tids);
	}
}

static void put_frame(struct page *page, size_t number, const struct frame *frame, size_t columns)
{
	FILE *file = page->out->file;
	const struct function *function = frame->function;
	const char *module = text_basename(function->module->path);
	fprintf(file, "  #%-3zu ", number);
	put_styled(page, frame_in_runtime(frame) ? STYLE_PLAIN : STYLE_CODE, function->name);
	fprintf(file, "%*s  ", (int)(columns - MIN(columns, text_width(function->name))), "");
	if (frame->file) {
		text_put(file, frame->file);
		fprintf(file, ":%u  ", frame->line);
	}
	if (function->module->kind == MODULE_SCRIPT)
		module = "(Python)";
	else if (page->addresses || function->flags & FUNCTION_UNNAMED)
		module = arena_printf(&page->arena, "%s+0x%" PRIx64, module, frame->address);
	put_styled(page, STYLE_DIM, frame->inlined ? "(inlined)" : module);
	fputc('\n', file);
}

static void put_remark(const struct page *page, const char *text)
{
	fputs("       ", page->out->file);
	put_styled(page, STYLE_WARNING, text);
	fputc('\n', page->out->file);
}

/* How many frames from `at` on only repeat the `period` before them, in whole rounds. */
static size_t repeating(const frame_list *frames, size_t at, size_t period)
{
	size_t end = at;
	while (end < frames->count && frames->items[end] == frames->items[end - period])
		end++;
	return (end - at) / period * period;
}

/* Returns how many frames it has folded. */
static size_t put_recursion(struct page *page, const frame_list *frames, size_t at, size_t shown)
{
	for (size_t period = 1; period <= MIN(shown, PERIOD_MAX); period++) {
		size_t count = repeating(frames, at, period);
		if (count < period * (REPEATS_MIN - 1))
			continue;
		const char *what = period == 1 ? "frame" : arena_printf(&page->arena, "%zu frames", period);
		put_remark(page, arena_printf(&page->arena, "(the last %s again, %s times)", what,
					      figure_count(count / period).text));
		return count;
	}
	return 0;
}

static void put_stack(struct page *page, const struct stack *stack)
{
	SCOPED(vec_drop) frame_list frames = { 0 };
	size_t columns = 0;
	STACK_EACH(level, stack) {
		if (level->frame->function->flags & FUNCTION_CUT_MARK)
			break;
		VEC_PUSH(&frames, level->frame);
		columns = MAX(columns, MIN(text_width(level->frame->function->name), FUNCTION_COLUMNS));
	}
	for (size_t at = 0, shown = 0; at < frames.count;) {
		put_frame(page, at, frames.items[at], columns);
		size_t folded = put_recursion(page, &frames, ++at, ++shown);
		at += folded;
		shown = folded ? 0 : shown;
	}
	if (!stack)
		put_remark(page, "(no stack)");
	else if (stack->cut && frames.count >= UNWIND_FRAMES_MAX)
		put_remark(page, arena_printf(&page->arena, "(cut at the limit of %s frames)",
					      figure_count(UNWIND_FRAMES_MAX).text));
	else if (stack->cut)
		put_remark(page, "(cut: its callers could not be found)");
}

static void put_crash(struct page *page, const struct process_snapshot *process)
{
	const struct crash *crash = &process->crash;
	SCOPED(buffer_free) struct buffer line = { 0 };
	SCOPED(buffer_free) struct buffer instruction = { 0 };
	buffer_printf(&line, "Ended by %s: ", signal_name(crash->signal).text);
	word_crash(&line, process);
	put_styled(page, STYLE_BAD, buffer_text(&line));
	fputc('\n', page->out->file);
	word_faulting_instruction(&instruction, crash);
	if (instruction.size)
		fprintf(page->out->file, "The instruction, at 0x%" PRIx64 ": %s\n", crash->pc,
			buffer_text(&instruction));
}

static void put_process(struct page *page, const struct process_snapshot *process)
{
	FILE *file = page->out->file;
	size_t count = process->threads.count;
	put_styled(page, STYLE_BOLD,
		   arena_printf(&page->arena, "%s %u: %s", process->from_core ? "Core of process" : "Process",
				process->pid, process->command));
	fprintf(file, "\n%s thread%s", figure_count(count).text, plural(count));
	if (process->paused)
		fprintf(file, "; %u paused, for at most %s", process->paused,
			figure_duration(process->longest_pause).text);
	else if (!process->from_core)
		fputs("; read without a pause", file);
	else if (!process->crash.signal)
		fputs("; dumped while it ran, with no fatal signal", file);
	fputc('\n', file);
	if (process->crash.signal)
		put_crash(page, process);

	SCOPED(thread_groups_free) struct map groups = thread_groups(process);
	MAP_EACH(struct thread_group, group, &groups) {
		fputc('\n', file);
		put_headings(page, process, group);
		put_stack(page, group->threads.items[0]->stack);
	}
}

void stack_write_text(const struct output *out, const struct snapshot *snapshot, bool addresses)
{
	struct page page = { .out = out, .addresses = addresses };
	VEC_EACH(process, &snapshot->processes) {
		if (process != snapshot->processes.items)
			fputc('\n', out->file);
		put_process(&page, process);
	}
	arena_free(&page.arena);
}
