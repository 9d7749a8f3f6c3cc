#include "os/writable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "os/rights.h"

enum {
	LINKS_MAX = 40, /* As in the kernel. */
	PROC_ROOT_INODE = 1,
	OPEN_TRIES = 3,
};

struct walk {
	struct writable *end;
	enum folder_flag flags;
	char *rest;
	unsigned links;
};

static struct stat folder_status(const struct writable *end)
{
	struct stat status = { .st_uid = -1, .st_mode = ACCESSPERMS };
	fstat(end->folder, &status);
	return status;
}

/* Whoever can write to a folder can give another's file a second name there. */
static bool may_be_planted(const struct writable *end)
{
	struct stat folder = folder_status(end);
	return end->status.st_nlink > 1 && !S_ISDIR(end->status.st_mode) &&
	       (user_is_stranger(folder.st_uid) || folder.st_mode & (S_IWGRP | S_IWOTH));
}

static struct error *cannot_write(const struct writable *end, int code)
{
	return error_errno(code, "cannot write %s", end->path);
}

static struct error *refuse(const struct writable *end)
{
	struct error *err =
		may_be_planted(end)
			? error_new("cannot write %s: %s is a hard link in a folder that others can write to",
				    end->path, end->name)
			: error_new("cannot write %s: %s is a %s of another user (%u)", end->path, end->name,
				    S_ISLNK(end->status.st_mode) ? "link" : "file", end->status.st_uid);
	return error_hint(err, "it could lead anywhere: remove it, or write elsewhere");
}

static bool is_in_proc(const struct writable *end)
{
	struct statfs system;
	return fstatfs(end->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool may_follow(const struct walk *walk)
{
	const struct writable *end = walk->end;
	if (is_in_proc(end) && folder_status(end).st_ino == PROC_ROOT_INODE)
		return true;
	uid_t owner = end->status.st_uid;
	return !may_be_planted(end) &&
	       (walk->flags & FOLDER_OWN ? user_is_self_or_system(owner) : !user_is_stranger(owner));
}

static void enter(struct writable *end, int folder)
{
	fd_drop(&end->folder);
	end->folder = folder;
}

static void take_name(struct walk *walk)
{
	const char *start = walk->rest + strspn(walk->rest, "/");
	size_t length = strcspn(start, "/");
	free(walk->end->name);
	walk->end->name = length ? xasprintf("%.*s", (int)length, start) : xstrdup(".");
	memmove(walk->rest, start + length, strlen(start + length) + 1);
}

/* Opens the name itself. Only O_DIRECTORY makes an automounter mount. */
static int open_name(const struct walk *walk)
{
	const struct writable *end = walk->end;
	if (walk->flags & FOLDER_MAKE && user_is_self_or_system(folder_status(end).st_uid))
		mkdirat(end->folder, end->name, S_IRWXU);
	int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, fd = openat(end->folder, end->name, flags | O_DIRECTORY);
	return fd < 0 && errno == ENOTDIR ? openat(end->folder, end->name, flags) : fd;
}

static struct error *follow(struct walk *walk, int link)
{
	char target[PATH_MAX] = "";
	if (++walk->links > LINKS_MAX)
		return cannot_write(walk->end, ELOOP);
	if (readlinkat(link, "", target, sizeof target - 1) < 0)
		return cannot_write(walk->end, errno);
	SCOPED(memory_drop) char *rest = walk->rest;
	walk->rest = xasprintf("%s%s", target, rest);
	if (*target == '/')
		enter(walk->end, open("/", O_PATH | O_CLOEXEC));
	return NULL;
}

static struct error *step(struct walk *walk, bool *done)
{
	struct writable *end = walk->end;
	take_name(walk);
	*done = !*walk->rest;
	end->status = (struct stat){ 0 };
	SCOPED(fd_drop) int fd = open_name(walk);
	if (fd < 0 || fstat(fd, &end->status) != 0)
		return *done && errno == ENOENT ? NULL : cannot_write(end, errno);
	if (S_ISLNK(end->status.st_mode)) {
		if (!may_follow(walk))
			return *done ? NULL : refuse(end);
		if (!is_in_proc(end)) {
			*done = false;
			return follow(walk, fd);
		}
		/* The text of such a link is no path: only the kernel can follow it. */
		close(fd);
		fd = openat(end->folder, end->name, O_PATH | O_CLOEXEC);
		if (fd < 0 || fstat(fd, &end->status) != 0)
			return cannot_write(end, errno);
		end->open_already = *done;
	}
	if (walk->flags & FOLDER_OWN && geteuid() == 0 && !user_is_self_or_system(end->status.st_uid))
		return refuse(end);
	if (!*done)
		enter(end, TAKE_FD(fd));
	return NULL;
}

static struct error *find(const char *path, enum folder_flag flags, struct writable **out)
{
	struct writable *end = *out = NEW(struct writable);
	*end = (struct writable){ path, open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC),
				  .name = xstrdup("") };
	if (end->folder < 0 || !*path)
		return cannot_write(end, *path ? errno : ENOENT);
	struct walk walk = { end, flags, xstrdup(path), 0 };
	struct error *err = NULL;
	for (bool done = false; !done && !err;)
		err = step(&walk, &done);
	free(walk.rest);
	return err;
}

struct error *writable_find(const char *path, struct writable **out)
{
	return find(path, 0, out);
}

void writable_drop(struct writable **owner)
{
	struct writable *end = TAKE(*owner);
	if (!end)
		return;
	fd_drop(&end->folder);
	free(end->name);
	free(end);
}

bool writable_is_foreign(const struct writable *end)
{
	return !end->open_already && user_is_stranger(end->status.st_uid);
}

struct error *writable_check(const struct writable *end)
{
	mode_t kind = end->status.st_mode;
	if (S_ISDIR(kind))
		return cannot_write(end, EISDIR);
	if (end->open_already || S_ISCHR(kind))
		return NULL;
	struct stat folder = folder_status(end);
	bool lies_in_wait =
		writable_is_foreign(end) && folder.st_mode & S_IWOTH && folder.st_uid != end->status.st_uid;
	return S_ISLNK(kind) || may_be_planted(end) || lies_in_wait ? refuse(end) : NULL;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_nlink == b->st_nlink &&
	       a->st_uid == b->st_uid;
}

/* The name is looked up again, since a hard link that is removed in time leaves no trace on its file. */
static bool is_what_was_found(const struct writable *end, int fd)
{
	struct stat opened, named;
	return fstat(fd, &opened) == 0 && is_same(&opened, &end->status) &&
	       fstatat(end->folder, end->name, &named, AT_SYMLINK_NOFOLLOW) == 0 && is_same(&named, &opened);
}

struct error *writable_open_found(const struct writable *end, int flags, mode_t mode, int *fd)
{
	TRY(writable_check(end));
	int care = !end->status.st_mode ? O_CREAT | O_EXCL : end->open_already ? 0 : O_NOFOLLOW;
	SCOPED(fd_drop)
	int opened = openat(end->folder, end->name, (flags & ~O_TRUNC) | care | O_CLOEXEC | O_NOCTTY, mode);
	if (opened < 0)
		return cannot_write(end, errno);
	if (care == O_NOFOLLOW && !is_what_was_found(end, opened))
		return cannot_write(end, EEXIST);
	if (flags & O_TRUNC && S_ISREG(end->status.st_mode) && ftruncate(opened, 0) != 0)
		return cannot_write(end, errno);
	*fd = TAKE_FD(opened);
	return NULL;
}

/* Another process may make the file between the finding and the opening. */
struct error *writable_open(const char *path, int flags, int *fd)
{
	for (int tries = 1;; tries++) {
		SCOPED(writable_drop) struct writable *end = NULL;
		TRY(writable_find(path, &end));
		struct error *err = writable_open_found(end, O_WRONLY | flags, DEFFILEMODE, fd);
		if (!err || err->code != EEXIST || tries == OPEN_TRIES)
			return err;
		error_free(err);
	}
}

int writable_folder(const char *path, enum folder_flag flags)
{
	SCOPED(memory_drop) char *inside = xasprintf("%s/", path);
	SCOPED(writable_drop) struct writable *end = NULL;
	return !*path || error_ignore(find(inside, flags, &end)) ? -1 : TAKE_FD(end->folder);
}
