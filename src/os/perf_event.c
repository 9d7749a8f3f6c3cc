#include "os/perf_event.h"

#include <errno.h>
#include <sys/syscall.h>

#include "os/proc.h"

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	return perf_open_in_group(attr, tid, cpu, -1);
}

int perf_open_in_group(const struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	for (;;) {
		struct perf_event_attr copy = *attr; /* The kernel writes to it on E2BIG. */
		int fd = (int)syscall(SYS_perf_event_open, &copy, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EMFILE || !proc_raise_descriptor_limit())
			return fd;
	}
}
