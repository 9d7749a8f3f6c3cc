#include "source/ptrace/waiting.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/scope.h"

enum {
	TICK_MICROSECONDS = TICK_MILLISECONDS * 1000,
	/* This leaves out sonde's untraced children, such as the reader of its output. */
	ONLY_TRACEES = (int)__WCLONE,
	PEEK = WEXITED | WNOWAIT | ONLY_TRACEES,
};

static volatile sig_atomic_t ticked, blocked, suspension_asked;
static sigjmp_buf unblock;
static struct sigaction old_alarm, old_suspend;
static sigset_t old_mask;

/* A tick must end the wait and no other call, such as a write of the output; hence SA_RESTART and a jump. */
static void on_signal(int number)
{
	if (number == SIGTSTP) {
		suspension_asked = true;
		return;
	}
	ticked = true;
	if (blocked) {
		blocked = false;
		siglongjmp(unblock, 1);
	}
}

static void set_timer(long first, long interval)
{
	setitimer(ITIMER_REAL,
		  &(struct itimerval){ .it_value.tv_usec = first, .it_interval.tv_usec = interval }, NULL);
}

void waiting_start(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER };
	sigaction(SIGALRM, &action, &old_alarm);
	sigaddset(&action.sa_mask, SIGALRM);
	sigaction(SIGTSTP, &action, &old_suspend);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, &old_mask);
	set_timer(TICK_MICROSECONDS, TICK_MICROSECONDS);
}

void waiting_stop(void)
{
	set_timer(0, 0);
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	sigaction(SIGALRM, &old_alarm, NULL);
	sigaction(SIGTSTP, &old_suspend, NULL);
}

void waiting_tick_within(uint64_t nanoseconds)
{
	struct itimerval timer;
	long microseconds = (long)(nanoseconds / MICROSECOND) + 1;
	if (getitimer(ITIMER_REAL, &timer) == 0 && microseconds < timer.it_value.tv_usec)
		set_timer(microseconds, TICK_MICROSECONDS);
}

enum waited waiting_next(siginfo_t *news)
{
	if (sigsetjmp(unblock, 0) == 0) {
		blocked = true;
		if (!ticked) {
			bool found = TEMP_FAILURE_RETRY(waitid(P_ALL, 0, news, PEEK)) == 0;
			blocked = false;
			return found ? WAITED_NEWS : WAITED_NOBODY;
		}
	}
	blocked = ticked = false;
	return WAITED_TICK;
}

static bool poll_thread(pid_t tid, siginfo_t *news, int flags)
{
	return waitid(P_PID, tid, news, flags | WNOHANG) == 0 && news->si_pid;
}

bool waiting_peek(pid_t tid, siginfo_t *news)
{
	return poll_thread(tid, news, PEEK);
}

bool waiting_take(pid_t tid, siginfo_t *news)
{
	return poll_thread(tid, news, WSTOPPED | ONLY_TRACEES);
}

void waiting_allow_suspension(void)
{
	if (!suspension_asked)
		return;
	suspension_asked = false;
	struct sigaction ours;
	sigaction(SIGTSTP, &old_suspend, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
}
