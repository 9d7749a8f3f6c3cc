/* A running process. A blocked thread is read from outside, and so notices nothing. Only one that is running,
 * or whose stack needs registers that /proc does not tell, is paused. */
#include <errno.h>
#include <sys/syscall.h>

#include "os/proc.h"
#include "source/perf/existing.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/pause.h"
#include "source/ptrace/regs_x86.h"
#include "source/snapshot/blocked.h"
#include "source/snapshot/subject.h"
#include "syscall/table.h"

enum {
	LOOKS_MAX = 3,
	STACK_BYTES_MAX = 16 << 20,
	STACK_PIECE = 64 << 10,
};

struct region {
	uint64_t start, end;
};

struct paused_thread {
	struct thread_snapshot *thread;
	struct user_regs_struct regs;
	struct buffer stack;
	struct python_capture python;
};

struct live {
	struct subject subject;
	struct pause_visitor visitor;
	pid_t reader; /* A thread that has the memory: the first may have ended. */
	bool interrupt;
	VEC(struct region) regions;
	VEC(struct paused_thread) paused;
	pid_list to_pause;
	struct buffer stack;
	struct copying *copying;
};

static void live_free(struct live *live)
{
	VEC_EACH(paused, &live->paused)
		buffer_free(&paused->stack);
	VEC_FREE(&live->paused);
	VEC_FREE(&live->regions);
	VEC_FREE(&live->to_pause);
	buffer_free(&live->stack);
	copying_drop(&live->copying);
}

static size_t read_memory(struct subject *subject, uint64_t address, void *into, size_t size)
{
	return proc_read_memory(CONTAINER_OF(subject, struct live, subject)->reader, address, into, size);
}

static struct error *add_region(void *context, const struct proc_mapping *mapping)
{
	VEC_PUSH(&((struct live *)context)->regions, { mapping->start, mapping->end });
	return NULL;
}

/* Up to the end of the mapping. The first thread's may have grown downwards since the list was read. */
static struct bytes copy_stack(const struct live *live, uint64_t sp, struct buffer *into)
{
	uint64_t size = STACK_PIECE;
	VEC_EACH(region, &live->regions)
		if (sp < region->end) {
			size = MIN(region->end - sp, STACK_BYTES_MAX);
			break;
		}
	into->size = 0;
	into->size = proc_read_memory(live->reader, sp, buffer_extend(into, size), size);
	return buffer_bytes(into);
}

static enum thread_state state_of(char letter)
{
	return letter == 'R'                    ? THREAD_RUNNING
	       : letter == 'D'                  ? THREAD_UNINTERRUPTIBLE
	       : letter == 'T' || letter == 't' ? THREAD_STOPPED
						: THREAD_BLOCKED;
}

/* False if the thread is running, or has run meanwhile. */
static bool look_from_outside(struct live *live, struct thread_snapshot *thread)
{
	struct proc_status before, after;
	struct capture capture = { .outcome = UNWIND_MORE };
	if (!proc_status((pid_t)thread->tid, &before) || before.state == 'R' ||
	    error_ignore(blocked_read(thread, &capture.regs)))
		return false;
	thread->state = state_of(before.state);
	capture.memory_start = capture.regs.r[UNWIND_SP];
	capture.memory = copy_stack(live, capture.memory_start, &live->stack);
	capture.python = subject_python_frames(&live->subject, thread, 0);
	blocked_describe(thread, live->copying, &live->subject.snapshot->arena);
	bool still = proc_status((pid_t)thread->tid, &after) && after.state != 'R' &&
		     after.switches == before.switches;
	if (still)
		thread->stack = subject_stack(&live->subject, thread, &capture);
	return still;
}

/* The kernel resumes these by itself, with the time that was left. */
static bool pause_goes_unnoticed(const struct thread_snapshot *thread)
{
	const uint32_t resumed =
		CALL_FUTEX | CALL_SLEEPS | CALL_POLL | CALL_SELECT | CALL_AWAITS_CHILD | CALL_LOCKS_FILE;
	return thread->state == THREAD_STOPPED || syscall_traits(thread->call) & resumed ||
	       thread->call == SYS_pause || thread->call == SYS_rt_sigsuspend ||
	       thread->call == SYS_restart_syscall;
}

static void look_at(struct live *live, struct thread_snapshot *thread)
{
	bool blocked = false;
	for (int i = 0; i < LOOKS_MAX && !blocked; i++)
		blocked = look_from_outside(live, thread);
	if (blocked && (!thread->stack || !thread->stack->cut || thread->state == THREAD_UNINTERRUPTIBLE))
		return;
	if (blocked && !live->interrupt && !pause_goes_unnoticed(thread)) {
		snapshot_warn(
			live->subject.snapshot,
			"a stack is cut, because pausing a thread in %s could make that call return early; "
			"--interrupt takes that risk",
			syscall_name(thread->call).text);
		return;
	}
	if (!blocked) {
		VEC_FREE(&thread->watched);
		*thread = (struct thread_snapshot){ thread->tid, thread->inner_tid, thread->comm,
						    .call = NO_CALL };
	}
	VEC_PUSH(&live->to_pause, (pid_t)thread->tid);
}

static void copy_paused(struct pause_visitor *visitor, pid_t tid, const struct user_regs_struct *regs)
{
	struct live *live = CONTAINER_OF(visitor, struct live, visitor);
	VEC_EACH(thread, &live->subject.process->threads)
		if (thread->tid == (uint32_t)tid) {
			VEC_PUSH(&live->paused,
				 { thread, *regs,
				   .python = subject_python_frames(&live->subject, thread, regs->fs_base) });
			copy_stack(live, regs->rsp, &VEC_LAST(&live->paused)->stack);
		}
}

static void report_missed(struct pause_visitor *visitor, pid_t tid, struct error *why)
{
	snapshot_warn(CONTAINER_OF(visitor, struct live, visitor)->subject.snapshot,
		      "thread %d could not be paused for its stack: %s%s%s", tid, why->message,
		      why->hint ? "; " : "", why->hint ? why->hint : "");
	error_free(why);
}

/* Stacks are only copied during the pause: unwinding may have to compile a table first. */
static void look_at_paused(struct live *live)
{
	struct process_snapshot *process = live->subject.process;
	process->longest_pause = pause_threads(&live->to_pause, &live->visitor);
	process->paused = live->paused.count;
	VEC_EACH(paused, &live->paused) {
		struct capture capture;
		capture_from_regs(&paused->regs, &capture);
		capture.memory = buffer_bytes(&paused->stack);
		capture.python = paused->python;
		if (paused->thread->state == THREAD_RUNNING)
			paused->thread->call = regs_call(&paused->regs, paused->thread->args);
		paused->thread->stack = subject_stack(&live->subject, paused->thread, &capture);
	}
}

static void list_threads(struct live *live)
{
	struct process_snapshot *process = live->subject.process;
	SCOPED(vec_drop) pid_list tids = { 0 };
	folder_numbers(&tids, "/proc/%u/task", process->pid);
	VEC_EACH(tid, &tids) {
		struct proc_status status;
		if (!proc_status(*tid, &status) || status.state == 'Z' || status.state == 'X')
			continue;
		if (!live->reader)
			live->reader = *tid;
		VEC_PUSH(&process->threads, { *tid, status.inner_tid,
					      arena_printf(&live->subject.snapshot->arena, "%s", status.comm),
					      .call = NO_CALL });
	}
}

static const char *command_line(struct arena *arena, pid_t pid)
{
	SCOPED(vec_drop) text_list words = { 0 };
	SCOPED(buffer_free) struct buffer line = { 0 };
	proc_command(pid, arena, &words);
	VEC_EACH(word, &words)
		buffer_printf(&line, "%s%s", line.size ? " " : "", *word);
	return arena_printf(arena, "%s", buffer_text(&line));
}

/* Reading a thread's call takes the same right as attaching to it. */
static struct error *check_may_look(pid_t pid)
{
	struct proc_status status;
	SCOPED(error_drop)
	struct error *err = blocked_read(&(struct thread_snapshot){ .tid = pid }, &(struct unwind_regs){ 0 });
	if (!err || (err->code != EPERM && err->code != EACCES) || !proc_status(pid, &status))
		return NULL;
	status.tracer = 0;
	return attach_refusal(&status, pid, err->code, false);
}

struct error *snapshot_add_process(struct snapshot *snapshot, pid_t pid, bool interrupt)
{
	TRY(proc_check_target(pid));
	TRY(check_may_look(pid));
	TRY(existing_emit(&(struct existing){ .sink = &snapshot->tracker->sink }, &(pid_list){ &pid, 1, 1 }));
	SCOPED(live_free)
	struct live live = {
		.visitor = { copy_paused, report_missed },
		.interrupt = interrupt,
		.copying = blocked_copying_new(),
	};
	TRY(proc_each_mapping(pid, add_region, &live));
	if (!live.regions.count) {
		TRY(proc_check_target(pid));
		return error_new("process %d has no memory: it is a kernel thread, or has just ended", pid);
	}

	live.subject = subject_new(snapshot, pid, pid);
	live.subject.read = read_memory;
	subject_find_python(&live.subject);
	list_threads(&live);
	live.subject.process->command = command_line(&snapshot->arena, live.reader);
	VEC_EACH(thread, &live.subject.process->threads)
		look_at(&live, thread);
	if (live.to_pause.count)
		look_at_paused(&live);
	subject_name_futexes(&live.subject);
	return NULL;
}
