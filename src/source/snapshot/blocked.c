#include "source/snapshot/blocked.h"

#include <sys/syscall.h>

#include "os/proc.h"
#include "syscall/print.h"
#include "syscall/table.h"

enum {
	STRING_LIMIT = 32,
	FD_DETAIL = 2,
	WATCHED_MAX = 16,
};

/* "NUMBER ARG1 ... ARG6 SP PC", "-1 SP PC" outside a call, or "running". */
struct error *blocked_read(struct thread_snapshot *thread, struct unwind_regs *regs)
{
	SCOPED(buffer_free) struct buffer line = { 0 };
	TRY(file_read(&line, "/proc/%u/syscall", thread->tid));
	char *at;
	long call = strtol(buffer_text(&line), &at, 10);
	if (*at != ' ')
		return error_new("thread %u is running", thread->tid);
	thread->call = call < 0 ? NO_CALL : (int32_t)call;
	for (size_t i = 0; call >= 0 && i < COUNT_OF(thread->args); i++)
		thread->args[i] = strtoull(at, &at, 16);

	for (size_t i = 0; i < UNWIND_REGS; i++)
		regs->r[i] = UNWIND_LOST;
	/* vfork keeps its return address there. */
	if (call >= 0)
		regs->r[UNWIND_DI] = thread->args[0];
	regs->r[UNWIND_SP] = strtoull(at, &at, 16);
	regs->pc = strtoull(at, &at, 16);
	regs->interrupted = true;
	return NULL;
}

struct copying *blocked_copying_new(void)
{
	return copying_new(&(struct trace_config){ .string_limit = STRING_LIMIT, .fd_detail = FD_DETAIL });
}

static const char *arguments_of(struct call call, pid_t tid, struct copying *copying, struct arena *arena)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	call.entry = copying_run(copying, tid, call.number, call.args, NULL);
	call_print_entry(&text, &call,
			 &(struct print_options){ .string_limit = STRING_LIMIT, .fd_detail = FD_DETAIL });
	bool more = text.size && text.data[text.size - 1] == ' ';
	return arena_printf(arena, "%s%s", buffer_text(&text), more ? "..." : "");
}

static void list_watched(struct thread_snapshot *thread, struct copying *copying, struct arena *arena)
{
	SCOPED(vec_drop) pid_list fds = { 0 };
	proc_epoll_descriptors((pid_t)thread->tid, (int)thread->args[0], &fds);
	/* A descriptor is worded as the one argument of close would be. */
	for (size_t i = 0; i < MIN(fds.count, WATCHED_MAX); i++)
		VEC_PUSH(&thread->watched, arguments_of((struct call){ SYS_close, .args = { fds.items[i] } },
							(pid_t)thread->tid, copying, arena));
	if (fds.count > WATCHED_MAX)
		VEC_PUSH(&thread->watched, arena_printf(arena, "%zu more", fds.count - WATCHED_MAX));
}

void blocked_describe(struct thread_snapshot *thread, struct copying *copying, struct arena *arena)
{
	SCOPED(buffer_free) struct buffer function = { 0 };
	thread->kernel_wait = thread->arguments = NULL;
	thread->watched.count = 0;
	if (thread->state == THREAD_UNINTERRUPTIBLE &&
	    !error_ignore(file_read(&function, "/proc/%u/wchan", thread->tid)) && function.size > 1)
		thread->kernel_wait = arena_printf(arena, "%s", buffer_text(&function));
	if (thread->call == NO_CALL || thread->call == SYS_restart_syscall)
		return;
	struct call call = { .number = thread->call };
	memcpy(call.args, thread->args, sizeof call.args);
	thread->arguments = arguments_of(call, (pid_t)thread->tid, copying, arena);
	if (syscall_traits(thread->call) & CALL_EPOLL)
		list_watched(thread, copying, arena);
}
