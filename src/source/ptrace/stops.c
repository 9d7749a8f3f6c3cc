#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "source/ptrace/internal.h"
#include "source/ptrace/waiting.h"

enum {
	CALL_STOP = SIGTRAP | 0x80
};

static pid_t event_message(const struct tracee *tracee)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, tracee->tid, NULL, &message);
	return (pid_t)message;
}

/* A new thread's first stop can come before its creator's event; then `creator` is NULL. */
static struct tracee *adopt(struct engine *engine, pid_t tid, const struct tracee *creator)
{
	struct tracee *child = tracee_add(engine, tid);
	if (!child)
		return NULL;
	const struct trace_config *config = engine->config;
	bool watched_process = false;
	VEC_EACH(pid, &engine->target->named)
		watched_process |= *pid == child->pid;
	child->shown = config->follow || (!config->one_thread && watched_process);
	struct event event = { .kind = EVENT_TASK };
	event.task.parent_pid = creator ? creator->pid : child->parent;
	event.task.parent_tid = creator ? creator->tid : child->parent;
	tracee_emit(engine, child, event);
	return child;
}

static void at_end(struct engine *engine, pid_t tid, struct tracee *tracee)
{
	struct launch *launch = engine->target->launch;
	int status = 0;
	if (launch && tid == launch_pid(launch))
		engine->wait_status = status = launch_wait(launch);
	else
		waitpid(tid, &status, __WALL);
	if (!tracee)
		return;
	if (!tracee->unborn)
		tracee_emit(engine, tracee, (struct event){ .kind = EVENT_EXIT, .exit.wait_status = status });
	tracee_remove(engine, tracee);
}

static void note_lost_privilege(struct engine *engine, const struct tracee *tracee)
{
	SCOPED(memory_drop) char *program = xasprintf("/proc/%d/exe", tracee->tid);
	struct stat facts;
	if ((stat(program, &facts) == 0 && facts.st_mode & (S_ISUID | S_ISGID)) ||
	    getxattr(program, "security.capability", NULL, 0) > 0)
		engine_note(
			engine,
			"%s runs without the privileges of its file, because tracing only some calls has set "
			"no_new_privs; to keep them, trace all calls as root",
			tracee->comm);
}

/* A thread that calls exec takes the id of the first, which vanishes without any report. */
static struct tracee *at_exec(struct engine *engine, struct tracee *tracee)
{
	pid_t tid = tracee->tid, old_tid = event_message(tracee);
	struct tracee *caller = tracee_find(engine, old_tid);
	if (caller && caller != tracee) {
		caller->shown |= tracee->shown;
		tracee_remove(engine, tracee);
		map_remove(&engine->tracees, &old_tid);
		caller->tid = tid;
		*(struct tracee **)map_put(&engine->tracees, &tid, NULL) = tracee = caller;
	}
	tracee->unborn = false;
	tracee->code_seen = 0;
	tracee_read_comm(engine, tracee);
	tracee_emit(engine, tracee,
		    (struct event){ .kind = EVENT_EXEC, .exec.old_tid = caller ? old_tid : tid });
	if (engine->no_new_privs)
		note_lost_privilege(engine, tracee);
	return tracee;
}

static void at_signal(struct engine *engine, struct tracee *tracee, int signal)
{
	siginfo_t info;
	struct event event = { .kind = EVENT_SIGNAL, .signal.number = signal };
	if (ptrace(PTRACE_GETSIGINFO, tracee->tid, NULL, &info) == 0)
		event.signal.info = (struct bytes){ (const uint8_t *)&info, sizeof info };
	tracee_emit(engine, tracee, event);
	/* The call had no stop at its exit, where this is otherwise done. */
	bool job_control = signal >= SIGCONT && signal <= SIGTTOU;
	if (engine->filtered && !job_control)
		tracee_spare_call(tracee);
}

/* With SIGTRAP this is a new thread's first stop, one that sonde asked for, or the end of a group stop. */
static void at_trap(struct engine *engine, struct tracee *tracee, int signal)
{
	if (tracee->attaching && !tracee->unborn)
		tracee_find_call(engine, tracee);
	tracee->attaching = false;
	bool was_stopped = tracee->stopped;
	tracee->stopped = signal != SIGTRAP;
	if (tracee->stopped && !was_stopped)
		tracee_emit(engine, tracee, (struct event){ .kind = EVENT_STOP, .signal.number = signal });
}

static void let_go(struct engine *engine, struct tracee *tracee, int signal)
{
	if (!tracee_settle_call(tracee)) {
		tracee_request(tracee, PTRACE_INTERRUPT, 0);
		tracee_request(tracee, PTRACE_SYSCALL, 0);
	} else if (tracee_request(tracee, PTRACE_DETACH, signal) == 0) {
		tracee_remove(engine, tracee);
	}
}

static void at_stop(struct engine *engine, struct tracee *tracee, int event, int signal)
{
	int passed = 0;
	if (event == PTRACE_EVENT_SECCOMP || signal == CALL_STOP) {
		if (!engine->leaving) {
			tracee_at_call(engine, tracee);
			return;
		}
	} else if (event == PTRACE_EVENT_STOP) {
		at_trap(engine, tracee, signal);
	} else if (event == PTRACE_EVENT_EXEC) {
		tracee = at_exec(engine, tracee);
	} else if (event) {
		pid_t child = event_message(tracee);
		if (!tracee_find(engine, child))
			adopt(engine, child, tracee);
	} else {
		at_signal(engine, tracee, passed = signal);
	}

	if (engine->leaving || (!tracee->shown && !engine->filtered))
		let_go(engine, tracee, passed);
	else if (tracee->stopped)
		tracee_request(tracee, PTRACE_LISTEN, 0);
	else
		tracee_resume(engine, tracee, passed);
}

void engine_serve(struct engine *engine, siginfo_t news)
{
	pid_t tid = news.si_pid;
	struct tracee *tracee = tracee_find(engine, tid);
	if (!tracee)
		tracee = adopt(engine, tid, NULL);
	if (news.si_code != CLD_TRAPPED) {
		at_end(engine, tid, tracee);
		return;
	}
	if (!tracee) {
		engine_fail(engine, error_new("cannot read /proc/%d/status, which tracing needs", tid));
		ptrace(engine->filtered ? PTRACE_CONT : PTRACE_DETACH, tid, NULL, NULL);
		return;
	}
	/* After an exec that changed the thread's id, the kernel takes no request until the news is taken. */
	if (news.si_status >> 8 != PTRACE_EVENT_EXEC || waiting_take(tid, &news))
		at_stop(engine, tracee, news.si_status >> 8, news.si_status & 0xff);
}
