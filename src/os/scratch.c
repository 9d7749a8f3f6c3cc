#include "os/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

struct error *scratch_open(int *fd)
{
	const char *folder = getenv("TMPDIR");
	*fd = open(folder && *folder ? folder : "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*fd < 0)
		*fd = memfd_create("sonde", MFD_CLOEXEC);
	return *fd < 0 ? error_errno(errno, "cannot make a temporary file") : NULL;
}
