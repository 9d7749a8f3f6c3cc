/* Plants small-io: copy_file moves a file one byte per read and write. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char content[1500000];

static int scratch_file(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);

	if (fd < 0)
		err(1, "%s", path);
	unlink(path);
	return fd;
}

__attribute__((noinline)) long copy_file(int from, int to)
{
	long copied = 0;
	char byte;

	while (read(from, &byte, 1) == 1 && write(to, &byte, 1) == 1)
		copied++;
	return copied;
}

int main(void)
{
	int from = scratch_file("source.dat"), to = scratch_file("target.dat");

	memset(content, 'x', sizeof content);
	if (pwrite(from, content, sizeof content, 0) < 0)
		err(1, "source.dat");
	printf("%ld bytes\n", copy_file(from, to));
	return 0;
}
