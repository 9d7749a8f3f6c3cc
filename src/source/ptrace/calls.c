#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "os/proc.h"
#include "rec/site.h"
#include "source/ptrace/filter.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/waiting.h"
#include "syscall/names.h"
#include "syscall/table.h"

enum {
	COMPAT_RESTART_SYSCALL = CALL_COMPAT | 0
};

typedef struct __ptrace_syscall_info call_info;

static bool read_info(const struct tracee *tracee, call_info *info)
{
	return ptrace(PTRACE_GET_SYSCALL_INFO, tracee->tid, sizeof *info, info) > 0;
}

static bool read_registers(const struct tracee *tracee, struct user_regs_struct *regs)
{
	return ptrace(PTRACE_GETREGS, tracee->tid, NULL, regs) == 0;
}

static void write_register(const struct tracee *tracee, size_t offset, int64_t value)
{
	ptrace(PTRACE_POKEUSER, tracee->tid, offset, value);
}

#define REGISTER(name) offsetof(struct user_regs_struct, name)

static int32_t call_number(const call_info *info, uint64_t number)
{
	return (int32_t)MIN((uint32_t)number, CALL_COMPAT - 1) |
	       (info->arch == AUDIT_ARCH_I386 ? CALL_COMPAT : 0);
}

static void set_call(struct tracee *tracee, int32_t call, const uint64_t *args)
{
	tracee->call = call;
	for (size_t i = 0; i < COUNT_OF(tracee->args); i++)
		tracee->args[i] = call & CALL_COMPAT ? (uint32_t)args[i] : args[i];
}

static void set_call_from(struct tracee *tracee, const call_info *info, const struct user_regs_struct *r)
{
	int32_t call = call_number(info, r->orig_rax);
	if (call & CALL_COMPAT)
		set_call(tracee, call, (uint64_t[]){ r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp });
	else
		set_call(tracee, call, (uint64_t[]){ r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9 });
}

static bool is_shown(const struct engine *engine, const struct tracee *tracee)
{
	return tracee->shown && engine->sink && (!tracee->unborn || tracee->call == SYS_execve) &&
	       call_set_has(&engine->config->calls, tracee->call);
}

static bool is_replaced(const struct tracee *tracee)
{
	return tracee->injection && tracee->injection->replaces;
}

static void show_entry(struct engine *engine, struct tracee *tracee, bool found)
{
	struct event event = { .kind = EVENT_SYSCALL_ENTER, .call = tracee->call, .syscall.found = found };
	struct capture capture;
	memcpy(event.syscall.args, tracee->args, sizeof tracee->args);
	event.syscall.data = copying_run(engine->copying, tracee->tid, tracee->call, tracee->args, NULL);
	if (engine->config->stacks && !tracee->unborn && tracee_capture(engine, tracee, &capture))
		event.capture = &capture;
	tracee_emit(engine, tracee, event);
}

static void show_exit(struct engine *engine, struct tracee *tracee, int64_t result)
{
	struct event event = { .kind = EVENT_SYSCALL_EXIT, .call = tracee->call, .syscall.result = result };
	event.syscall.injected = is_replaced(tracee);
	event.syscall.delayed =
		tracee->injection && (tracee->injection->delay_enter || tracee->injection->delay_exit);
	event.syscall.data = copying_run(engine->copying, tracee->tid, tracee->call, tracee->args, &result);
	tracee_emit(engine, tracee, event);
}

/* The result is set first, so that the thread is sound at whichever point sonde is killed. */
static void skip_call(const struct tracee *tracee, int64_t result)
{
	write_register(tracee, REGISTER(rax), result);
	write_register(tracee, REGISTER(orig_rax), -1);
}

static void resume_after(struct engine *engine, struct tracee *tracee, uint64_t delay, int signal)
{
	siginfo_t news;
	if (!delay || !waiting_take(tracee->tid, &news)) {
		tracee_resume(engine, tracee, signal);
		return;
	}
	tracee->held_until = engine->now + delay;
	tracee->held_signal = signal;
	waiting_tick_within(delay);
}

static void keep_child_traced(const struct tracee *tracee, enum call_role role)
{
	uint64_t first = tracee->args[0];
	if (role == ROLE_CLONE && first & CLONE_UNTRACED) {
		write_register(tracee, tracee->call & CALL_COMPAT ? REGISTER(rbx) : REGISTER(rdi),
			       (int64_t)(first & ~(uint64_t)CLONE_UNTRACED));
	} else if (role == ROLE_CLONE3) {
		errno = 0;
		long flags = ptrace(PTRACE_PEEKDATA, tracee->tid, first, NULL);
		if (!errno && flags & CLONE_UNTRACED)
			ptrace(PTRACE_POKEDATA, tracee->tid, first, flags & ~(long)CLONE_UNTRACED);
	}
}

/* A call that the program's own filter refuses never reaches sonde's, so from here on each call stops. */
static void expect_other_filter(struct engine *engine, const struct tracee *tracee, enum call_role role)
{
	bool adds = role == ROLE_SECCOMP ? tracee->args[0] == SECCOMP_SET_MODE_FILTER
					 : role == ROLE_PRCTL && tracee->args[0] == PR_SET_SECCOMP;
	engine->every_call |= adds;
	if (!adds || role != ROLE_SECCOMP || !(tracee->args[1] & SECCOMP_FILTER_FLAG_TSYNC))
		return;
	MAP_EACH(struct tracee *, other, &engine->tracees)
		if ((*other)->pid == tracee->pid && (*other)->shown && !(*other)->in_call) {
			(*other)->attaching = true;
			tracee_request(*other, PTRACE_INTERRUPT, 0);
		}
}

static void at_entry(struct engine *engine, struct tracee *tracee, const call_info *info)
{
	/* A found call starts again, as itself or as restart_syscall, unless a signal handler comes first. */
	int32_t call = call_number(info, info->entry.nr);
	bool restarts = call == SYS_restart_syscall || call == COMPAT_RESTART_SYSCALL;
	bool found = tracee->found != NO_CALL && (restarts || call == tracee->found);
	set_call(tracee, found ? tracee->found : call, info->entry.args);
	if (tracee->call == SYS_rt_sigreturn)
		tracee->args[0] = info->stack_pointer + SIGRETURN_MASK_OFFSET;
	tracee->found = NO_CALL;
	tracee->attaching = false;
	tracee->injection = NULL;

	enum call_role role = call_role(tracee->call);
	bool shown = is_shown(engine, tracee);
	tracee->in_call = engine->sink && tracee->shown &&
			  (shown || role != ROLE_NONE || info->op == PTRACE_SYSCALL_INFO_ENTRY);
	if (shown)
		show_entry(engine, tracee, found);
	if (engine->filtered && !tracee->unborn) {
		keep_child_traced(tracee, role);
		expect_other_filter(engine, tracee, role);
	}
	if (shown && !found && !tracee->unborn && engine->config->injections)
		tracee->injection =
			injections_match(engine->config->injections, tracee->call, &tracee->call_counts);

	const struct injection *injection = tracee->injection;
	if (injection && injection->replaces)
		skip_call(tracee, injection->result);
	resume_after(engine, tracee, injection ? injection->delay_enter : 0,
		     injection ? injection->signal : 0);
}

static void follow_success(struct engine *engine, struct tracee *tracee)
{
	enum call_role role = call_role(tracee->call);
	if (role == ROLE_MAPS && tracee->args[2] & PROT_EXEC)
		engine->code_changes++;
	if (role == ROLE_PRCTL && tracee->args[0] == PR_SET_NAME)
		tracee_read_comm(engine, tracee);
	if (role == ROLE_PRCTL && tracee->unborn && tracee->args[0] == PR_SET_NO_NEW_PRIVS)
		engine->no_new_privs = true;
	if (role == ROLE_SECCOMP && tracee->unborn)
		engine->every_call = false;
}

/* Any stop makes these calls fail with EINTR. Starting one again does no harm, unless it has a time-out,
 * which would start again too. */
static bool may_start_again(const struct tracee *tracee)
{
	switch (tracee->call) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return tracee->entered_late || (int32_t)tracee->args[3] < 0;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return tracee->entered_late || !tracee->args[3];
	case SYS_rt_sigtimedwait:
		return tracee->entered_late || !tracee->args[2];
	case SYS_io_getevents:
		return tracee->entered_late || !tracee->args[4];
	default:
		return tracee->call == SYS_semop ||
		       (tracee->entered_late && (syscall_traits(tracee->call) & CALL_MOVES_DATA ||
						 tracee->call == SYS_accept || tracee->call == SYS_accept4));
	}
}

/* The kernel restarts the call on this result, or turns it into EINTR again if a handler is to run. */
static int64_t start_again(const struct tracee *tracee)
{
	write_register(tracee, REGISTER(rax), -ERESTARTNOHAND);
	return -ERESTARTNOHAND;
}

static void at_exit(struct engine *engine, struct tracee *tracee, const call_info *info)
{
	int64_t result = info->exit.rval;
	if (tracee->call & CALL_COMPAT)
		result = result_errno((int32_t)result) ? (int64_t)(int32_t)result : (int64_t)(uint32_t)result;
	/* Only a traced thread is woken by the signals that it ignores. */
	if (result == -EINTR && !is_replaced(tracee) && may_start_again(tracee) &&
	    !proc_heeds_signal(tracee->tid))
		result = start_again(tracee);
	if (is_shown(engine, tracee))
		show_exit(engine, tracee, result);
	if (result >= 0)
		follow_success(engine, tracee);
	tracee->in_call = false;
	resume_after(engine, tracee, tracee->injection ? tracee->injection->delay_exit : 0, 0);
}

void tracee_at_call(struct engine *engine, struct tracee *tracee)
{
	call_info info;
	if (!read_info(tracee, &info)) {
		if (errno != ESRCH)
			engine_fail(engine,
				    error_hint(error_errno(errno, "cannot read a system call of thread %d",
							   tracee->tid),
					       "tracing needs Linux 5.3 or later"));
		info.op = PTRACE_SYSCALL_INFO_NONE;
	}
	bool by_filter = info.op == PTRACE_SYSCALL_INFO_SECCOMP;
	/* The program's own filter asks for a tracer of its own; this is what it gets without one. */
	if (by_filter && info.seccomp.ret_data != FILTER_MARK)
		skip_call(tracee, -ENOSYS);

	if (info.op == PTRACE_SYSCALL_INFO_ENTRY || (by_filter && !tracee->in_call))
		at_entry(engine, tracee, &info);
	else if (info.op == PTRACE_SYSCALL_INFO_EXIT && tracee->in_call)
		at_exit(engine, tracee, &info);
	else
		tracee_resume(engine, tracee, 0);
}

/* Returns the result that the thread's last call now has, or 0 if it did not stop on its way out of one. */
static int64_t undo_interruption(struct tracee *tracee, const call_info *info)
{
	struct user_regs_struct regs;
	if (!read_registers(tracee, &regs) || (int32_t)regs.orig_rax < 0)
		return 0;
	set_call_from(tracee, info, &regs);
	int64_t result = tracee->call & CALL_COMPAT ? (int32_t)regs.rax : (int64_t)regs.rax;
	return result == -EINTR && may_start_again(tracee) ? start_again(tracee) : result;
}

void tracee_find_call(struct engine *engine, struct tracee *tracee)
{
	call_info info;
	int64_t result = read_info(tracee, &info) ? undo_interruption(tracee, &info) : 0;
	if (errno_restarts(result_errno(result))) {
		tracee->found = tracee->call;
	} else if (result == -EINTR && is_shown(engine, tracee)) {
		show_entry(engine, tracee, true);
		show_exit(engine, tracee, result);
	}
}

void tracee_spare_call(struct tracee *tracee)
{
	call_info info;
	if (read_info(tracee, &info))
		undo_interruption(tracee, &info);
}

/* Detaching looks like a signal to a call that is about to begin, and nobody would be left to undo that. */
bool tracee_settle_call(struct tracee *tracee)
{
	call_info info;
	if (!read_info(tracee, &info))
		return true;
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		tracee->entered_late = true;
		return false;
	}
	undo_interruption(tracee, &info);
	return true;
}
