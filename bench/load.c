/* The loads that no ordinary program provides: `load shares`, `load steady MS` and `load switches ROUNDS`. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PART(name, rounds)                                     \
	__attribute__((noinline)) static void name(void)       \
	{                                                      \
		unsigned long state = 1;                       \
		for (long i = 0; i < (rounds); i++) {          \
			state = (state ^ state >> 7) * 31 + i; \
			__asm__ volatile("" : "+r"(state));    \
		}                                              \
	}

PART(large_part, 6000000)
PART(medium_part, 3000000)
PART(small_part, 1000000)

static double cpu_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Prints the share of the CPU time that each part took, by the scheduler's own clock. */
static void known_shares(void)
{
	struct part {
		const char *name;
		void (*run)(void);
		double seconds;
	} parts[] = { { "large_part", large_part, 0 },
		      { "medium_part", medium_part, 0 },
		      { "small_part", small_part, 0 } };

	while (cpu_seconds() < 3)
		for (int i = 0; i < 3; i++) {
			double start = cpu_seconds();
			parts[i].run();
			parts[i].seconds += cpu_seconds() - start;
		}
	for (int i = 0; i < 3; i++)
		printf("%s %f\n", parts[i].name, parts[i].seconds / cpu_seconds());
}

static long nanoseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Spins until it has had the CPU for that long, not counting any interruption of over a microsecond. Its
 * length therefore depends on what is taken from it, and not on how fast the processor happens to be. */
static void spin_steadily(long milliseconds)
{
	for (long left = milliseconds * 1000000, before = nanoseconds(), now; left > 0; before = now) {
		now = nanoseconds();
		left -= now - before < 1000 ? now - before : 0;
	}
}

/* Two processes pass a byte to and fro, so each round is two waits and two wake-ups. */
static void switch_heavily(long rounds)
{
	int pipes[2][2];
	char byte = 0;
	if (pipe(pipes[0]) || pipe(pipes[1]))
		err(1, "pipe");
	pid_t child = fork();
	if (child < 0)
		err(1, "fork");
	int from = pipes[child == 0][0], to = pipes[child != 0][1];
	if (child && write(to, &byte, 1) != 1)
		err(1, "write");
	for (long i = 0; i < rounds; i++)
		if (read(from, &byte, 1) != 1 || write(to, &byte, 1) != 1)
			err(1, "pipe");
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "shares") == 0)
		known_shares();
	else if (argc == 3 && strcmp(argv[1], "steady") == 0)
		spin_steadily(strtol(argv[2], NULL, 10));
	else if (argc == 3 && strcmp(argv[1], "switches") == 0)
		switch_heavily(strtol(argv[2], NULL, 10));
	else
		errx(2, "usage: load shares | load steady MS | load switches ROUNDS");
	return 0;
}
