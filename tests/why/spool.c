/* Plants file-lock: lock_spool waits in flock for queue.lock. "spool hold"
 * runs outside the traced tree and keeps the lock until 1.4 s after the
 * waiter has arrived, which the waiter signals by removing queue.held. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

__attribute__((noinline)) void lock_spool(int fd)
{
	if (flock(fd, LOCK_EX))
		err(1, "flock");
}

int main(int argc, char **argv)
{
	int fd = open("queue.lock", O_RDWR | O_CREAT, 0600);

	if (fd < 0)
		err(1, "queue.lock");
	alarm(10);
	if (argc > 1 && argv[1][0] == 'h') {
		lock_spool(fd);
		close(creat("queue.held", 0600));
		while (access("queue.held", F_OK) == 0)
			usleep(5000);
		usleep(1400000);
		return 0;
	}

	while (unlink("queue.held"))
		usleep(5000);
	lock_spool(fd);
	unlink("queue.lock");
	puts("got the lock");
	return 0;
}
