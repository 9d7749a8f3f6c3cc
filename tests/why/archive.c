/* Plants disk-read: load_block reads with O_DIRECT, so no read is ever served
 * from the page cache. Disks differ widely, so it runs for a fixed time.
 * The build step makes blocks.dat (32 MiB). Needs a disk, not tmpfs. */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

enum {
	BLOCK = 1 << 20,
	BLOCKS = 32
};

static volatile sig_atomic_t time_is_up;
static _Alignas(4096) char block[BLOCK];

static void on_alarm(int signal_number)
{
	time_is_up = signal_number;
}

__attribute__((noinline)) void load_block(int fd, long number)
{
	if (pread(fd, block, BLOCK, number * 13 % BLOCKS * BLOCK) != BLOCK)
		err(1, "blocks.dat");
}

int main(void)
{
	int fd = open("blocks.dat", O_RDONLY | O_DIRECT);
	long loaded = 0;

	if (fd < 0)
		err(1, "blocks.dat");
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 1, 400000 } }, NULL);
	while (!time_is_up)
		load_block(fd, loaded++);
	printf("%ld blocks\n", loaded);
	return 0;
}
