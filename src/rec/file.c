#include "rec/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "os/scratch.h"

static struct error *cannot_write(const char *path)
{
	return error_hint(error_errno(errno, "cannot write %s", path),
			  "name a file in a folder that you may write to");
}

struct error *recording_file_create(struct recording_file *file, const char *path)
{
	*file = (struct recording_file){ .fd = -1, .name = path ? path : "the temporary recording" };
	if (!path)
		return scratch_open(&file->fd);

	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return file->fd < 0 ? cannot_write(path) : NULL;
	}
	SCOPED(memory_drop) char *previous = xasprintf("%s.old", path);
	if (rename(path, previous) == 0)
		file->previous = TAKE(previous);
	else if (errno != ENOENT)
		return cannot_write(path);

	file->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	file->created = file->fd >= 0;
	if (file->created)
		return NULL;
	struct error *err = cannot_write(path);
	recording_file_undo(file);
	return err;
}

struct error *recording_file_in_memory(struct recording_file *file)
{
	*file = (struct recording_file){ .fd = memfd_create("sonde", MFD_CLOEXEC),
					 .name = "the live recording" };
	return file->fd < 0 ? error_errno(errno, "cannot make a temporary file") : NULL;
}

void recording_file_undo(struct recording_file *file)
{
	if (file->previous)
		rename(file->previous, file->name);
	else if (file->created)
		unlink(file->name);
	free(TAKE(file->previous));
	file->created = false;
}

void recording_file_close(struct recording_file *file)
{
	fd_drop(&file->fd);
	free(TAKE(file->previous));
	file->fd = -1;
}
