/* What perf events allow. Every event here is opened on sonde itself, and never enabled. */
#include <errno.h>
#include <linux/capability.h>

#include "analysis/checks.h"
#include "os/proc.h"
#include "out/text.h"
#include "source/perf/counter_family.h"
#include "source/perf/ring.h"

enum {
	TRIAL_HZ = 99
};

/* `hardware` may be NULL. It tells whether a hardware counter was not replaced by a clock. */
static struct error *try_counter(const char *name, bool *hardware)
{
	SCOPED(buffer_free) struct buffer notes = { 0 };
	SCOPED(counters_free) struct counters parsed = { 0 };
	TRY(counters_parse(&(text_list){ &name, 1, 1 }, &parsed));
	struct counter *counter = parsed.each.items;
	counter->hz = TRIAL_HZ;
	TRY(counter_settle(counter, &notes));
	if (hardware)
		*hardware = counter->type == PERF_TYPE_HARDWARE;
	return NULL;
}

struct error *check_sampling(struct buffer *detail)
{
	TRY(try_counter("cpu-clock:u", NULL));
	buffer_printf(detail, "allowed; kernel.perf_event_paranoid is %ld", perf_paranoid_level());
	return NULL;
}

struct error *check_kernel_sampling(struct buffer *detail)
{
	TRY(try_counter("cpu-clock:k", NULL));
	buffer_printf(detail, "allowed");
	return NULL;
}

/* This one follows the kernel's rule instead of trying, as a trial would reach beyond sonde. */
struct error *check_machine_sampling(struct buffer *detail)
{
	bool privileged = !error_ignore(try_counter("cpu-clock:k", NULL)) &&
			  (has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN));
	if (!privileged && perf_paranoid_level() > 0)
		return perf_refusal(EACCES, PERF_ANY);
	TRY(try_counter("cpu-clock:u", NULL));
	buffer_printf(detail, "allowed by %s",
		      privileged ? "sonde's capabilities" : "kernel.perf_event_paranoid");
	return NULL;
}

struct error *check_counters(struct buffer *detail)
{
	bool hardware = false;
	TRY(try_counter("cycles:u", &hardware));
	if (!hardware)
		return error_hint(error_new("this machine has none, so record uses the CPU clock"),
				  "in a virtual machine, have the host pass its PMU through");
	buffer_printf(detail, "cycles can be sampled");
	return NULL;
}

struct error *check_locked_memory(struct buffer *detail)
{
	SCOPED(rings_close) struct rings rings = { .epoll_fd = -1 };
	TRY(rings_open(&rings, (struct ring_plan){ .size = RING_SIZE_MAX }));
	if (rings_are_cramped(&rings))
		return error_hint(error_new("buffers of only %s a CPU fit, so less of each stack is copied",
					    figure_bytes(rings.size).text),
				  "raise ulimit -l or kernel.perf_event_mlock_kb");
	buffer_printf(detail, "buffers of %s a CPU fit", figure_bytes(rings.size).text);
	return NULL;
}

/* `place` is the file of a uprobe, or the function of a kprobe. */
static struct error *try_probe(struct buffer *detail, const char *pmu, const char *place, const char *option)
{
	SCOPED(memory_drop) char *type_path = xasprintf(PMU_FOLDER "/%s/type", pmu);
	long type = file_read_number(type_path, -1);
	if (type < 0)
		return error_hint(error_new("this kernel has none"), "use a kernel built with %s", option);
	struct perf_event_attr attr = {
		.size = sizeof attr, .type = type, .config1 = (uintptr_t)place, .disabled = 1
	};
	SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, PERF_ANY);
	if (fd < 0)
		return hint_privilege(error_errno(errno, "cannot set one"), "CAP_SYS_ADMIN");
	buffer_printf(detail, "one can be set");
	return NULL;
}

/* The probe lies on the ELF header, which is never executed. */
struct error *check_uprobes(struct buffer *detail)
{
	return try_probe(detail, "uprobe", "/proc/self/exe", "CONFIG_UPROBE_EVENTS");
}

/* Nothing that is running calls this function, so the probe costs nobody anything. */
struct error *check_kprobes(struct buffer *detail)
{
	return try_probe(detail, "kprobe", "kernel_restart", "CONFIG_KPROBE_EVENTS");
}
