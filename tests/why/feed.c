/* Plants pipe: read_events waits on a FIFO whose writer is slow.
 * "feed write" is that writer and runs outside the traced tree.
 * The FIFO is made by the build step. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char fifo[] = "events.fifo";

static int write_events(void)
{
	static const char event[4096];
	int fd = open(fifo, O_WRONLY);

	if (fd < 0)
		err(1, "%s", fifo);
	for (int i = 0; i < 14; i++) {
		usleep(100000);
		if (write(fd, event, sizeof event) < 0)
			return 1;
	}
	return 0;
}

__attribute__((noinline)) long read_events(int fd)
{
	char buffer[65536];
	long total = 0;
	ssize_t got;

	while ((got = read(fd, buffer, sizeof buffer)) > 0)
		total += got;
	return total;
}

int main(int argc, char **argv)
{
	alarm(10);
	if (argc > 1 && argv[1][0] == 'w')
		return write_events();

	int fd = open(fifo, O_RDONLY);
	if (fd < 0)
		err(1, "%s", fifo);
	unlink(fifo);
	printf("%ld bytes\n", read_events(fd));
	return 0;
}
