#include <errno.h>

#include "base/clock.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/waiting.h"

enum {
	YAMA_DESCENDANTS = 1,
	YAMA_NOBODY = 3,
	TRACER_CHAIN_MAX = 64,
};

/* For a thread that cannot stop, as in an uninterruptible wait. The kernel detaches it when sonde ends. */
static const uint64_t detach_patience = SECOND;

struct error *attach_refusal(const struct proc_status *status, pid_t tid, int code, bool tracing)
{
	struct error *err = error_errno(code, "cannot attach to process %d (%s)", tid, status->comm);
	long yama = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	struct proc_status tracer;
	if (status->tracer && proc_status(status->tracer, &tracer))
		return error_hint(err, "process %d (%s) traces it already; end that%s", tracer.pid,
				  tracer.comm, tracing ? ", or use --engine ebpf as root" : "");
	if (status->state == 'Z')
		return error_hint(err, "that thread has ended; name another, or add -f for all of them");
	if (yama >= YAMA_NOBODY)
		return error_hint(err, "kernel.yama.ptrace_scope is %ld, which forbids ptrace%s", yama,
				  tracing ? "; use --engine ebpf" : "");
	if (yama >= YAMA_DESCENDANTS && geteuid() != 0)
		return error_hint(err, "kernel.yama.ptrace_scope is %ld; use sudo%s", yama,
				  yama == YAMA_DESCENDANTS && tracing ? ", or let sonde start the program"
								      : "");
	return error_hint(
		err, "it is a kernel thread, or sonde lacks CAP_SYS_PTRACE, or a sandbox forbids ptrace");
}

/* Each would wait for the other at its next stop. */
static struct error *check_not_own_tracer(pid_t id)
{
	struct proc_status named, link;
	if (!proc_status(id, &named) || !proc_status(gettid(), &link))
		return NULL;
	for (int i = 0; i < TRACER_CHAIN_MAX && link.tracer && proc_status(link.tracer, &link); i++)
		if (link.pid == named.pid)
			return error_hint(
				error_new("process %d (%s) is tracing sonde", named.pid, named.comm),
				"start sonde outside that tracer");
	return NULL;
}

/* A thread that has ended, or that a traced one has just created, is no failure unless it is `needed`. */
static struct error *seize(struct engine *engine, pid_t tid, long options, bool needed)
{
	if (tracee_find(engine, tid))
		return NULL;
	int code = ptrace(PTRACE_SEIZE, tid, NULL, options) == 0 ? 0 : errno;
	struct tracee *tracee = tracee_add(engine, tid);
	if (tracee) {
		tracee->shown = tracee->attaching = true;
		return NULL;
	}
	struct proc_status status;
	if (!proc_status(tid, &status))
		return needed ? error_new("cannot attach to process %d: it has ended", tid) : NULL;
	bool ended = status.state == 'Z' || status.state == 'X' || code == ESRCH;
	return ended && !needed ? NULL : attach_refusal(&status, tid, code, true);
}

/* A thread that is not seized yet may create another at any moment. */
static struct error *seize_process(struct engine *engine, pid_t pid, long options)
{
	for (uint32_t known = UINT32_MAX; known != engine->tracees.count;) {
		known = engine->tracees.count;
		SCOPED(vec_drop) pid_list tids = { 0 };
		folder_numbers(&tids, "/proc/%d/task", pid);
		VEC_EACH(tid, &tids)
			TRY(seize(engine, *tid, options, false));
	}
	return NULL;
}

struct error *engine_attach(struct engine *engine)
{
	const struct trace_config *config = engine->config;
	bool whole = config->follow || !config->one_thread;
	long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC;
	if (whole || engine->filtered)
		options |= PTRACE_O_TRACECLONE;
	if (config->follow || engine->filtered)
		options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
	/* Under the filter and without a tracer, the calls that it picks would fail with ENOSYS. */
	if (engine->filtered)
		options |= PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL;

	TRY(proc_check_ours());
	VEC_EACH(id, &engine->target->named) {
		TRY(check_not_own_tracer(*id));
		TRY(whole ? seize_process(engine, *id, options) : seize(engine, *id, options, true));
	}
	return NULL;
}

/* A first thread that has ended before the others never stops again, nor is it reported. */
static bool any_can_stop(const struct engine *engine)
{
	MAP_EACH(struct tracee *, tracee, &engine->tracees) {
		struct proc_status status;
		if (proc_status((*tracee)->tid, &status) && status.state != 'Z')
			return true;
	}
	return false;
}

void engine_detach(struct engine *engine)
{
	engine->sink = NULL;
	engine->leaving = true;
	MAP_EACH(struct tracee *, tracee, &engine->tracees) {
		tracee_request(*tracee, PTRACE_INTERRUPT, 0);
		if ((*tracee)->held_until)
			tracee_request(*tracee, PTRACE_SYSCALL, (*tracee)->held_signal);
	}
	uint64_t deadline = clock_now() + detach_patience;
	siginfo_t news;
	for (enum waited waited; (waited = waiting_next(&news)) != WAITED_NOBODY;) {
		/* sonde goes on to wait for a started command, which would be left at its stop. */
		bool patient =
			clock_now() < deadline || (engine->target->from_exec && !target_over(engine->target));
		if (waited == WAITED_NEWS)
			engine_serve(engine, news);
		else if (!patient || !any_can_stop(engine))
			return;
	}
}
