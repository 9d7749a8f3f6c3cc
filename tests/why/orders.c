/* Plants disk-sync: commit_order calls fsync after every record. Disks differ
 * widely, so it runs for a fixed time. Needs a disk, not tmpfs. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t time_is_up;
static char record[8192];

static void on_alarm(int signal_number)
{
	time_is_up = signal_number;
}

__attribute__((noinline)) void commit_order(int fd, long number)
{
	if (pwrite(fd, record, sizeof record, number % 4096 * (long)sizeof record) < 0 || fsync(fd))
		err(1, "orders.log");
}

int main(void)
{
	int fd = open("orders.log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	long committed = 0;

	if (fd < 0)
		err(1, "orders.log");
	memset(record, 'o', sizeof record);
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 1, 400000 } }, NULL);
	while (!time_is_up)
		commit_order(fd, committed++);
	unlink("orders.log");
	printf("%ld orders\n", committed);
	return 0;
}
