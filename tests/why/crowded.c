/* Plants cpu-starved: a short computation shares one CPU with five spinning
 * processes and spends most of its life on the run queue. "crowded spin"
 * starts the spinners, named cpu-hog, and runs outside the traced tree. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	HOGS = 5
};

static void pin_to_first_cpu(void)
{
	cpu_set_t set;
	int cpu = 0;

	if (sched_getaffinity(0, sizeof set, &set))
		err(1, "sched_getaffinity");
	while (!CPU_ISSET(cpu, &set))
		cpu++;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof set, &set))
		err(1, "sched_setaffinity");
}

static int start_hogs(void)
{
	for (int i = 0; i < HOGS; i++) {
		if (fork() != 0)
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, "cpu-hog");
		setsid(); /* with autogroup scheduling, each gets a full share */
		alarm(5);
		for (;;)
			;
	}
	close(creat("hogs.ready", 0600));
	while (wait(NULL) > 0)
		;
	return 0;
}

__attribute__((noinline)) unsigned long mix_numbers(long rounds)
{
	unsigned long state = 1;

	for (long i = 0; i < rounds; i++)
		state = (state ^ state >> 7) * 31 + i;
	return state;
}

int main(int argc, char **argv)
{
	alarm(10);
	pin_to_first_cpu();
	if (argc > 1 && argv[1][0] == 's')
		return start_hogs();

	while (unlink("hogs.ready"))
		usleep(5000);
	printf("%lu\n", mix_numbers(120000000));
	return 0;
}
