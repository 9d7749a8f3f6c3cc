#include "os/perf_event.h"

#include <errno.h>
#include <sys/syscall.h>

#include "os/proc.h"

int perf_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	for (;;) {
		struct perf_event_attr copy = *attr; /* The kernel writes to it on E2BIG. */
		int fd = (int)syscall(SYS_perf_event_open, &copy, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EMFILE || !proc_raise_descriptor_limit())
			return fd;
	}
}
