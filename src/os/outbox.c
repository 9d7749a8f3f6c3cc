/* A message is a file named DATE-THINGS-HASH.message, where the hash is of its contents. */
#include "os/outbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/vec.h"

struct entry {
	char name[NAME_MAX + 1];
	uint64_t size, things, hash;
};

typedef VEC(struct entry) entry_list;

static int is_message(const struct dirent *file)
{
	return fnmatch("[0-9]*-*-*.message", file->d_name, 0) == 0;
}

/* The oldest first. */
static entry_list list_messages(const struct outbox *outbox)
{
	entry_list entries = { 0 };
	struct dirent **files = NULL;
	int count = scandirat(outbox->folder, ".", &files, is_message, versionsort);
	for (int i = 0; i < count; free(files[i++])) {
		struct stat status;
		char *at = strchr(files[i]->d_name, '-');
		if (fstatat(outbox->folder, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		struct entry entry = { .size = status.st_size, .things = strtoull(at + 1, &at, 10) };
		entry.hash = strtoull(at + 1, NULL, 16);
		snprintf(entry.name, sizeof entry.name, "%s", files[i]->d_name);
		VEC_PUSH(&entries, entry);
	}
	free(files);
	return entries;
}

/* -1 if it is gone, or being sent. */
static int claim(const struct outbox *outbox, const char *name)
{
	struct stat status;
	SCOPED(fd_drop) int fd = openat(outbox->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_nlink
		       ? TAKE_FD(fd)
		       : -1;
}

static void make_room(const struct outbox *outbox, uint64_t needed, struct outbox_count *dropped)
{
	SCOPED(vec_drop) entry_list entries = list_messages(outbox);
	VEC_EACH(entry, &entries)
		needed += entry->size;
	VEC_EACH(entry, &entries) {
		SCOPED(fd_drop) int fd = needed > outbox->bytes_max ? claim(outbox, entry->name) : -1;
		if (fd >= 0 && unlinkat(outbox->folder, entry->name, 0) == 0) {
			needed -= entry->size;
			*dropped = (struct outbox_count){ dropped->messages + 1,
							  dropped->things + entry->things };
		}
	}
}

static struct error *store(const struct outbox *outbox, const char *name, struct bytes message)
{
	SCOPED(memory_drop) char *draft = xasprintf("draft.%d", getpid());
	unlinkat(outbox->folder, draft, 0);
	SCOPED(fd_drop)
	int fd = openat(outbox->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd >= 0) {
		errno = ENOSPC; /* For a short write. */
		if (write(fd, message.data, message.size) == (ssize_t)message.size &&
		    renameat(outbox->folder, draft, outbox->folder, name) == 0)
			return NULL;
	}
	struct error *err = error_errno(errno, "cannot write to the spool");
	unlinkat(outbox->folder, draft, 0);
	return err;
}

struct error *outbox_put(const struct outbox *outbox, uint64_t date, uint64_t things, struct bytes message,
			 struct outbox_count *dropped)
{
	SCOPED(memory_drop)
	char *name = xasprintf("%" PRIu64 "-%" PRIu64 "-%016" PRIx64 ".message", date, things,
			       hash_bytes(message.data, message.size));
	if (faccessat(outbox->folder, name, F_OK, 0) == 0)
		return NULL;
	struct error *err = message.size > outbox->bytes_max
				    ? error_new("a profile is larger than the spool's limit")
				    : NULL;
	if (!err) {
		make_room(outbox, message.size, dropped);
		err = store(outbox, name, message);
	}
	if (err)
		*dropped = (struct outbox_count){ dropped->messages + 1, dropped->things + things };
	return err;
}

bool outbox_take(const struct outbox *outbox, struct outbox_message *out)
{
	SCOPED(vec_drop) entry_list entries = list_messages(outbox);
	VEC_EACH(entry, &entries) {
		*out = (struct outbox_message){ claim(outbox, entry->name), .things = entry->things };
		if (out->fd < 0)
			continue;
		memcpy(out->name, entry->name, sizeof out->name);
		size_t size = MIN(entry->size, outbox->bytes_max);
		bool whole = read(out->fd, buffer_extend(&out->bytes, size), size) == (ssize_t)size &&
			     hash_bytes(out->bytes.data, size) == entry->hash;
		out->bytes.size = whole ? size : 0;
		return true;
	}
	return false;
}

void outbox_release(const struct outbox *outbox, struct outbox_message *message, bool done)
{
	if (done)
		unlinkat(outbox->folder, message->name, 0);
	fd_drop(&message->fd);
	buffer_free(&message->bytes);
}

struct outbox_count outbox_count(const struct outbox *outbox)
{
	SCOPED(vec_drop) entry_list entries = list_messages(outbox);
	struct outbox_count count = { entries.count, 0 };
	VEC_EACH(entry, &entries)
		count.things += entry->things;
	return count;
}
