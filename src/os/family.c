#include "os/family.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>

#include "base/clock.h"
#include "base/map.h"
#include "os/proc.h"

#define GRACE SECOND

enum {
	SEARCHES_MAX = 16,
	STAT_NAME = 2,
	STAT_FLAGS = 9,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	PF_EXITING = 4,
};

/* A family maps pids to pidfds. Signals go only through those, which stay with their process. */

static bool ends_within(int pidfd, uint64_t nanoseconds)
{
	struct pollfd wanted = { .fd = pidfd, .events = POLLIN };
	return TEMP_FAILURE_RETRY(poll(&wanted, 1, (int)(nanoseconds / MILLISECOND))) > 0;
}

static bool is_living_member(const struct map *family, pid_t pid)
{
	const int *pidfd = map_find(family, &pid);
	return pidfd && !ends_within(*pidfd, 0);
}

static void signal_all(const struct map *family, int number)
{
	MAP_EACH(int, pidfd, family)
		pidfd_send_signal(*pidfd, number, NULL, 0);
}

/* The pid may have been reused since it was listed, so its parent is checked once the pidfd is open. */
static bool adopt(struct map *family, pid_t pid)
{
	SCOPED(fd_drop) int pidfd = pidfd_open(pid, 0);
	struct proc_status status;
	if (pidfd < 0 || map_find(family, &pid) || !proc_status(pid, &status) ||
	    !is_living_member(family, status.parent))
		return false;
	*(int *)map_put(family, &pid, NULL) = TAKE_FD(pidfd);
	return true;
}

static bool adopt_descendants(struct map *family)
{
	SCOPED(vec_drop) pid_list pids = { 0 };
	MAP_EACH(int, pidfd, family)
		if (!ends_within(*pidfd, 0))
			VEC_PUSH(&pids, *(const pid_t *)map_key_of(family, pidfd));
	size_t known = pids.count;
	if (known)
		proc_add_descendants(&pids);
	bool grew = false;
	for (size_t i = known; i < pids.count; i++)
		grew |= adopt(family, pids.items[i]);
	return grew;
}

/* A running member could fork after the search and then end, leaving an orphan that nothing leads to. */
static void freeze(struct map *family)
{
	int searches = 0;
	do
		signal_all(family, SIGSTOP);
	while (adopt_descendants(family) && ++searches < SEARCHES_MAX);
}

void family_end(pid_t child)
{
	int first = pidfd_open(child, 0);
	if (first < 0) {
		kill(child, SIGKILL);
		return;
	}
	SCOPED(map_free) struct map family = MAP_OF(pid_t, int);
	*(int *)map_put(&family, &child, NULL) = first;
	freeze(&family);
	signal_all(&family, SIGTERM);
	signal_all(&family, SIGCONT);

	uint64_t deadline = clock_now() + GRACE;
	MAP_EACH(int, pidfd, &family) {
		uint64_t now = clock_now();
		ends_within(*pidfd, now < deadline ? deadline - now : 0);
	}
	freeze(&family);
	signal_all(&family, SIGKILL);
	MAP_EACH(int, pidfd, &family)
		close(*pidfd);
}

/* Fields are numbered as in proc(5). 0 if there is no such process. */
static uint64_t stat_field(pid_t pid, int field)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *at = error_ignore(file_read(&text, "/proc/%d/stat", pid))
				 ? NULL
				 : strrchr(buffer_text(&text), ')');
	for (int i = STAT_NAME; at && i < field; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

uint64_t process_birth(pid_t pid)
{
	return stat_field(pid, STAT_START_TIME);
}

/* The kernel sets the flag before it takes the memory away, and long before the state says zombie. */
static bool process_is_over(pid_t pid)
{
	bool exiting = stat_field(pid, STAT_FLAGS) & PF_EXITING;
	uint64_t threads = stat_field(pid, STAT_THREADS);
	return !threads || (exiting && threads == 1);
}

struct error *unless_over(pid_t pid, struct error *err)
{
	if (!err || !process_is_over(pid))
		return err;
	error_free(err);
	return NULL;
}
