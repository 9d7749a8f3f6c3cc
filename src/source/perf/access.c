#include "source/perf/access.h"

#include <errno.h>
#include <time.h>

#include "os/proc.h"

enum {
	PARANOID_MACHINE = 0, /* The highest level at which any user may watch all CPUs. */
	PARANOID_OWN = 2,     /* And their own processes. */
};

struct perf_event_attr perf_base_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

long perf_paranoid_level(void)
{
	return file_read_number("/proc/sys/kernel/perf_event_paranoid", PARANOID_OWN);
}

const char *perf_privilege(void)
{
	return geteuid() ? "sudo" : "CAP_PERFMON";
}

static struct error *explain_denial(int code, pid_t tid)
{
	long level = perf_paranoid_level();
	long needed = tid == PERF_ANY ? PARANOID_MACHINE : PARANOID_OWN;
	const char *privilege = geteuid() ? "run sonde with sudo" : "give sonde CAP_PERFMON";
	if (code == EACCES && level > needed)
		return error_hint(error_new("cannot watch %s: kernel.perf_event_paranoid is %ld",
					    tid == PERF_ANY ? "the whole machine" : "any process", level),
				  "%s, or set kernel.perf_event_paranoid to %ld", privilege, needed);
	if (code == EACCES && tid > 0)
		return error_hint(error_errno(code, "cannot watch thread %d", tid), "%s", privilege);
	return error_hint(error_errno(code, "a container or security policy forbids perf_event_open"),
			  "allow the call in the seccomp profile, or give the container CAP_PERFMON");
}

struct error *perf_refusal(int code, pid_t tid)
{
	if (code == EACCES || code == EPERM)
		return explain_denial(code, tid);
	struct error *err = error_errno(code, "cannot open a perf event");
	switch (code) {
	case EMFILE:
		return error_hint(err, "each thread needs a few descriptors on each CPU: raise ulimit -Hn");
	case ENOSYS:
		return error_hint(
			err, "this kernel or sandbox has no perf events; sonde needs CONFIG_PERF_EVENTS");
	case EINVAL:
	case E2BIG:
		return error_hint(err, "sonde needs Linux 6.1 or later; see sonde doctor");
	default:
		return err;
	}
}
