/* Keeps the host's descriptors from the client, and gives the client its own /proc/self/exe. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "dbt/core/core.h"
#include "os/launch.h"

enum {
	/* The kernel's table of descriptors grows to the highest, so a huge limit must not count. */
	HIGHEST = 1023,
	LINK_NAME_MAX = 40,
};

static _Atomic int kept[KEPT_COUNT]; /* 0 for none. */

int files_kept(enum kept which)
{
	return kept[which];
}

static bool is_kept(uint64_t fd)
{
	return (int)fd && ((int)fd == kept[KEPT_LOG] || (int)fd == kept[KEPT_CHANNEL]);
}

int files_copy_high(int fd)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	for (int wanted = (int)MIN(limit.rlim_cur - 1, HIGHEST); wanted > STDERR_FILENO; wanted--)
		if (fcntl(wanted, F_GETFD) < 0)
			return fcntl(fd, F_DUPFD_CLOEXEC, wanted);
	errno = EMFILE;
	return -1;
}

static bool keep(enum kept which, int fd)
{
	int copy = files_copy_high(fd);
	if (copy < 0)
		return false;
	kept[which] = copy;
	FILE *log = which == KEPT_LOG ? fdopen(copy, "w") : NULL;
	if (log) {
		setvbuf(log, NULL, _IOLBF, 0);
		stderr = log;
	} else if (which == KEPT_LOG) {
		/* sonde was started with no stderr. */
		stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	}
	return true;
}

struct error *files_keep(const int descriptors[KEPT_COUNT])
{
	for (enum kept which = 0; which < KEPT_COUNT; which++) {
		int fd = descriptors[which];
		if (fd && dbt_is_resuming())
			fcntl(fd, F_SETFD, FD_CLOEXEC);
		if (fd && !keep(which, fd))
			return error_errno(errno, "cannot keep a descriptor for sonde's messages");
	}
	launch_become_caller((const int[]){ kept[KEPT_LOG], kept[KEPT_CHANNEL] }, KEPT_COUNT);
	return NULL;
}

int dbt_channel(void)
{
	return kept[KEPT_CHANNEL];
}

long call_close(struct thread *thread, long number, const uint64_t args[6])
{
	return is_kept(args[0]) ? -EBADF : thread_call(thread, number, args);
}

long call_close_range(struct thread *thread, long number, const uint64_t args[6])
{
	(void)thread;
	uint32_t first = args[0], last = args[1];
	uint32_t skipped[] = { MIN(kept[KEPT_LOG], kept[KEPT_CHANNEL]),
			       MAX(kept[KEPT_LOG], kept[KEPT_CHANNEL]) };
	if (first > last)
		return -EINVAL;
	for (size_t i = 0; i < COUNT_OF(skipped); i++) {
		if (!skipped[i] || skipped[i] < first || skipped[i] > last)
			continue;
		long result = skipped[i] > first ? KERNEL(number, first, skipped[i] - 1, args[2]) : 0;
		if (result)
			return result;
		first = skipped[i] + 1;
	}
	return first <= last ? KERNEL(number, first, last, args[2]) : 0;
}

/* dup2 and dup3. A child of vfork has descriptors of its own, so its parent's log must not move. */
long call_dup(struct thread *thread, long number, const uint64_t args[6])
{
	if (is_kept(args[0]))
		return -EBADF;
	for (enum kept which = 0; which < KEPT_COUNT; which++)
		if (kept[which] && kept[which] == (int)args[1] &&
		    (thread->client.pid != dbt.pid || !keep(which, kept[which])))
			return -EBUSY;
	return KERNEL(number, args[0], args[1], args[2]);
}

bool names_own_program(const struct thread *thread, const char *path)
{
	static const char folder[] = "/proc/";
	if (strncmp(path, folder, sizeof folder - 1) != 0)
		return false;
	path += sizeof folder - 1;
	long pid = 0;
	const char *rest = path;
	for (; *rest >= '0' && *rest <= '9' && pid < INT_MAX; rest++)
		pid = pid * 10 + *rest - '0';
	return strcmp(path, "self/exe") == 0 || strcmp(path, "thread-self/exe") == 0 ||
	       (pid == thread->client.pid && strcmp(rest, "/exe") == 0);
}

static bool points_at_own_program(const struct thread *thread, uint64_t address)
{
	char path[LINK_NAME_MAX];
	return dbt_read_text(path, address, sizeof path) && names_own_program(thread, path);
}

/* open, stat and their kin that follow links. */
long call_open(struct thread *thread, long number, const uint64_t args[6])
{
	uint64_t changed[6];
	memcpy(changed, args, sizeof changed);
	uint64_t *path = &changed[number != SYS_open && number != SYS_stat];
	bool follows = number == SYS_newfstatat ? !(args[3] & AT_SYMLINK_NOFOLLOW)
						: number != SYS_statx || !(args[2] & AT_SYMLINK_NOFOLLOW);
	if (follows && points_at_own_program(thread, *path))
		*path = (uintptr_t)dbt.origin.program;
	return thread_call(thread, number, changed);
}

long call_readlink(struct thread *thread, long number, const uint64_t args[6])
{
	const uint64_t *rest = args + (number == SYS_readlinkat);
	if (!points_at_own_program(thread, rest[0]) || (int)rest[2] <= 0)
		return thread_call(thread, number, args);
	size_t size = MIN(strlen(dbt.origin.program), (size_t)(int)rest[2]);
	return dbt_write(rest[1], dbt.origin.program, size) ? (long)size : -EFAULT;
}
