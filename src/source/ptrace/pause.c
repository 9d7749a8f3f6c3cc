#include "source/ptrace/pause.h"

#include <errno.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "source/ptrace/internal.h"
#include "source/ptrace/waiting.h"

/* For a thread that cannot stop, as in an uninterruptible wait. The kernel detaches it when sonde ends. */
static const uint64_t patience = SECOND;

static void interrupt(pid_t tid, struct map *asked, struct pause_visitor *visitor)
{
	struct proc_status status;
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
		*(uint64_t *)map_put(asked, &tid, NULL) = clock_now();
		ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
		return;
	}
	int code = errno;
	if (code != ESRCH && proc_status(tid, &status) && status.state != 'Z')
		visitor->missed(visitor, tid, attach_refusal(&status, tid, code, false));
}

void pause_visit(siginfo_t news, struct pause_visitor *visitor)
{
	struct tracee tracee = { .tid = news.si_pid, .entered_late = true };
	struct user_regs_struct regs;
	if (news.si_code != CLD_TRAPPED) {
		waitpid(tracee.tid, NULL, __WALL);
		return;
	}
	if (ptrace(PTRACE_GETREGS, tracee.tid, NULL, &regs) == 0)
		visitor->stopped(visitor, tracee.tid, &regs);
	/* A signal may have come before the stop that was asked for. */
	int signal = news.si_status >> 8 ? 0 : news.si_status;
	tracee_spare_call(&tracee);
	tracee_request(&tracee, PTRACE_DETACH, signal);
}

uint64_t pause_threads(const pid_list *tids, struct pause_visitor *visitor)
{
	SCOPED(map_free) struct map asked = MAP_OF(pid_t, uint64_t);
	uint64_t longest = 0;
	waiting_start();
	VEC_EACH(tid, tids)
		interrupt(*tid, &asked, visitor);

	siginfo_t news;
	for (uint64_t deadline = clock_now() + patience; asked.count && clock_now() < deadline;) {
		enum waited waited = waiting_next(&news);
		if (waited == WAITED_NOBODY)
			map_free(&asked);
		if (waited != WAITED_NEWS)
			continue;
		pause_visit(news, visitor);
		const uint64_t *since = map_find(&asked, &news.si_pid);
		longest = MAX(longest, since ? clock_now() - *since : 0);
		map_remove(&asked, &news.si_pid);
		deadline = clock_now() + patience;
	}
	waiting_stop();
	MAP_EACH(uint64_t, since, &asked)
		visitor->missed(visitor, *(const pid_t *)map_key_of(&asked, since),
				error_new("it did not come out of the kernel within a second"));
	return longest;
}
