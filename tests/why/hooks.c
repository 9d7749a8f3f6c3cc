/* Plants spawn-storm: run_hook starts a new process, which does nothing, for
 * every item. */
#define _GNU_SOURCE
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	ITEMS = 2500
};

__attribute__((noinline)) int run_hook(void)
{
	char *arguments[] = { "true", NULL };
	pid_t child;
	int status;

	if (posix_spawn(&child, "/bin/true", NULL, NULL, arguments, environ))
		errx(1, "cannot start /bin/true");
	waitpid(child, &status, 0);
	return status == 0;
}

int main(void)
{
	int passed = 0;

	for (int i = 0; i < ITEMS; i++)
		passed += run_hook();
	printf("%d hooks passed\n", passed);
	return 0;
}
