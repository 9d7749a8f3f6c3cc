#include "os/diversion.h"

#include <errno.h>
#include <fcntl.h>

#include "os/scratch.h"

struct error *diversion_begin(struct diversion *diversion)
{
	TRY(scratch_open(&diversion->kept));
	SCOPED(fd_drop) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (!isatty(fd))
			continue;
		int saved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		diversion->saved[fd] = MAX(saved, 0);
		if (saved < 0 || dup2(fd == STDIN_FILENO ? nothing : diversion->kept, fd) < 0)
			return error_errno(errno, "cannot keep the command off the screen");
	}
	return NULL;
}

void diversion_end(struct diversion *diversion)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (!diversion->saved[fd])
			continue;
		dup2(diversion->saved[fd], fd);
		close(diversion->saved[fd]);
		diversion->saved[fd] = 0;
	}
}

void diversion_drop(struct diversion *diversion)
{
	char block[BUFSIZ];
	ssize_t size;
	diversion_end(diversion);
	for (off_t at = 0; (size = pread(diversion->kept, block, sizeof block, at)) > 0; at += size)
		fwrite(block, 1, size, stdout);
	fflush(stdout);
	fd_drop(&diversion->kept);
}
