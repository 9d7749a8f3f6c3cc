#include "rec/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "os/scratch.h"
#include "os/writable.h"

static char *old_name(const struct writable *end)
{
	return xasprintf("%s.old", end->name);
}

static bool is_written_in_place(const struct writable *end)
{
	mode_t kind = end->status.st_mode;
	if (S_ISFIFO(kind))
		return !writable_is_foreign(end);
	return end->open_already || (kind && !S_ISREG(kind) && !S_ISLNK(kind));
}

static struct error *create(struct recording_file *file)
{
	SCOPED(writable_drop) struct writable *end = NULL;
	TRY(writable_find(file->name, &end));
	if (is_written_in_place(end))
		return writable_open_found(end, (S_ISREG(end->status.st_mode) ? O_RDWR : O_WRONLY) | O_TRUNC,
					   0, &file->fd);
	SCOPED(memory_drop) char *old = old_name(end);
	file->replaced = renameat(end->folder, end->name, end->folder, old) == 0;
	if (!file->replaced && errno != ENOENT)
		return error_errno(errno, "cannot write %s", file->name);
	end->status = (struct stat){ 0 };
	file->made = TAKE(end);
	return writable_open_found(file->made, O_RDWR, S_IRUSR | S_IWUSR, &file->fd);
}

struct error *recording_file_create(struct recording_file *file, const char *path)
{
	*file = (struct recording_file){ .fd = -1, .name = path ? path : "the temporary recording" };
	if (!path)
		return scratch_open(&file->fd);
	struct error *err = create(file);
	if (err)
		recording_file_undo(file);
	return err && !err->hint ? error_hint(err, "name a file in a folder that you may write to") : err;
}

struct error *recording_file_in_memory(struct recording_file *file)
{
	*file = (struct recording_file){ .fd = memfd_create("sonde", MFD_CLOEXEC),
					 .name = "the live recording" };
	return file->fd < 0 ? error_errno(errno, "cannot make a temporary file") : NULL;
}

void recording_file_undo(struct recording_file *file)
{
	SCOPED(writable_drop) struct writable *end = TAKE(file->made);
	SCOPED(memory_drop) char *old = end ? old_name(end) : NULL;
	if (end && file->replaced)
		renameat(end->folder, old, end->folder, end->name);
	else if (end && file->fd >= 0)
		unlinkat(end->folder, end->name, 0);
}

void recording_file_close(struct recording_file *file)
{
	fd_drop(&file->fd);
	writable_drop(&file->made);
	file->fd = -1;
}
