#include "os/perf_event.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/map.h"

enum {
	SLOW_CLOSES_MAX = 4
};

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return perf_open_in_group(attr, tid, cpu, -1);
}

int perf_open_in_group(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	struct perf_event_attr copy = *attr; /* The kernel writes to it on E2BIG. */
	return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static struct error *enable_each(const fd_list *fds)
{
	VEC_EACH(fd, fds)
		if (ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
			return error_errno(errno, "cannot enable a perf event");
	return NULL;
}

/* A fork reads an event's state before it takes the lock that enabling holds. So a thread made at that moment
 * starts with its copy disabled, and can hand that on to all later ones. The second pass reaches them. */
struct error *perf_enable_all(const fd_list *fds)
{
	TRY(enable_each(fds));
	if (fds->count)
		usleep(FORK_TIME / MICROSECOND);
	return enable_each(fds);
}

/* The last close of a tracepoint waits for the kernel's readers, some 40 ms each, and a wildcard names
 * hundreds. So a child holds the descriptors until the returned one is closed, and does that waiting. */
static int hand_to_closer(const fd_list *fds)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return -1;
	if (fork() == 0) {
		SCOPED(map_free) struct map kept = MAP_OF(int, bool);
		int highest = ends[0];
		map_put(&kept, &ends[0], NULL);
		VEC_EACH(fd, fds) {
			map_put(&kept, fd, NULL);
			highest = MAX(highest, *fd);
		}
		close_range(highest + 1, ~0U, 0);
		for (int fd = 0; fd < highest; fd++)
			if (!map_find(&kept, &fd))
				close(fd);
		_exit(TEMP_FAILURE_RETRY(read(ends[0], &highest, 1)) != 0);
	}
	close(ends[0]);
	return ends[1];
}

void perf_close_all(const fd_list *fds, size_t tracepoints)
{
	SCOPED(fd_drop) int closer = fds->count && tracepoints > SLOW_CLOSES_MAX ? hand_to_closer(fds) : -1;
	VEC_EACH(fd, fds)
		fd_drop(fd);
}
