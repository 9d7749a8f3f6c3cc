#include "os/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

static __thread sigjmp_buf *escape;

/* In another thread the fault happens again, and is then fatal. */
static void leave(int number)
{
	if (escape)
		siglongjmp(*escape, 1);
	signal(number, SIG_DFL);
}

bool guard_run(void (*work)(void *context), void *context)
{
	struct sigaction action = { .sa_handler = leave, .sa_flags = SA_NODEFER }, arithmetic, access;
	sigjmp_buf start;
	volatile bool done = false;
	sigaction(SIGFPE, &action, &arithmetic);
	sigaction(SIGSEGV, &action, &access);
	if (sigsetjmp(start, 0) == 0) {
		escape = &start;
		work(context);
		done = true;
	}
	escape = NULL;
	sigaction(SIGFPE, &arithmetic, NULL);
	sigaction(SIGSEGV, &access, NULL);
	return done;
}
