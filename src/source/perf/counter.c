#include "source/perf/counter.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "os/proc.h"

#define CLOCK_PERIOD_MIN (10 * MICROSECOND) /* The kernel's timer goes no faster, whatever it is asked. */

void counter_spell(struct counter *counter)
{
	const struct counter_modifiers *m = &counter->modifiers;
	char letters[16];
	snprintf(letters, sizeof letters, "%.*s%.*s%.*s%.*s%.*s%.*s%.*s", m->user, "u", m->kernel, "k",
		 m->hypervisor, "h", m->guest, "G", m->host, "H", m->not_idle, "I", (int)m->precision, "ppp");
	snprintf(counter->name, sizeof counter->name, "%s%s%s", counter->event,
		 *letters && !strchr(counter->event, '/') ? ":" : "", letters);
}

void counter_select(const struct counter *counter, struct perf_event_attr *attr)
{
	const struct counter_modifiers *m = &counter->modifiers;
	bool chosen = m->user || m->kernel || m->hypervisor; /* Some PMUs can exclude nothing. */
	attr->type = counter->type;
	attr->config = counter->config;
	attr->config1 = counter->config1;
	attr->config2 = counter->config2;
	attr->bp_type = counter->bp_type;
	attr->exclude_user = chosen && !m->user;
	attr->exclude_kernel = chosen && !m->kernel;
	attr->exclude_hv = chosen && !m->hypervisor;
	attr->exclude_host = m->guest && !m->host;
	attr->exclude_guest = m->host && !m->guest;
	attr->exclude_idle = m->not_idle;
	attr->pinned = m->pinned;
	attr->exclusive = m->exclusive;
	attr->precise_ip = m->precision;
}

struct error *counter_apply_filter(const struct counter *counter, int fd)
{
	if (!counter->filter || ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter) == 0)
		return NULL;
	return error_hint(
		error_usage("the kernel refuses the filter '%s' for %s", counter->filter, counter->event),
		"compare fields as in 'fd == 1 && count > 100'; sonde list -v %s shows them", counter->event);
}

bool counter_is_absent(int code)
{
	return code == ENOENT || code == ENODEV || code == ENXIO || code == EOPNOTSUPP || code == EINVAL;
}

bool counter_needs_kernel(const struct counter *counter)
{
	return counter->modifiers.kernel || counter->type == PERF_TYPE_TRACEPOINT ||
	       counter_is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       counter_is_software(counter, PERF_COUNT_SW_CGROUP_SWITCHES) ||
	       counter_is_software(counter, PERF_COUNT_SW_CPU_MIGRATIONS);
}

struct perf_event_attr counter_attr(const struct counter *counter)
{
	struct perf_event_attr attr = perf_base_attr();
	counter_select(counter, &attr);
	attr.freq = !counter->period;
	attr.sample_period = counter->period ? counter->period : counter->hz;
	/* Asked for its period, a software event with a fixed one would sample every occurrence. */
	if (attr.freq)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	return attr;
}

uint64_t counter_interval(const struct counter *counter)
{
	if (!counter_is_clock(counter))
		return 0;
	return counter->period ? counter->period : SECOND / counter->hz;
}

void note_once(struct buffer *notes, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	SCOPED(memory_drop) char *line = xvasprintf(format, args);
	va_end(args);
	if (!strstr(buffer_text(notes), line))
		buffer_printf(notes, "%s\n", line);
}

static void limit_rate(struct counter *counter, struct buffer *notes)
{
	long limit = file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", counter->hz);
	if (!counter->period && counter->hz > limit) {
		note_once(notes,
			  "the rate was lowered to %ld Hz, the limit in kernel.perf_event_max_sample_rate",
			  limit);
		counter->hz = limit;
	}
	if (counter_is_clock(counter) && counter->period && counter->period < CLOCK_PERIOD_MIN) {
		note_once(notes, "the period of %s was raised to %" PRIu64 " ns, the kernel's shortest",
			  counter->event, CLOCK_PERIOD_MIN);
		counter->period = CLOCK_PERIOD_MIN;
	}
}

struct error *counter_kernel_denied(const struct counter *counter, const char *verb)
{
	return error_hint(error_new("cannot %s %s in the kernel: kernel.perf_event_paranoid is %ld", verb,
				    counter->event, perf_paranoid_level()),
			  "run sonde with %s, or set kernel.perf_event_paranoid to 1", perf_privilege());
}

static struct error *give_up_kernel(struct counter *counter, struct buffer *notes)
{
	if (counter_needs_kernel(counter))
		return counter_kernel_denied(counter, "sample");
	note_once(
		notes,
		"only user space is sampled, because kernel.perf_event_paranoid is %ld; %s would add time in "
		"the kernel",
		perf_paranoid_level(), perf_privilege());
	counter->modifiers.user = true;
	return NULL;
}

/* Changes the counter so that it is worth another try, or explains why the kernel refused it. */
static struct error *ask_for_less(struct counter *counter, int code, struct buffer *notes)
{
	if (code == EACCES && counter_sees_kernel(counter))
		return give_up_kernel(counter, notes);
	if (!counter_is_absent(code) || counter->type == PERF_TYPE_SOFTWARE)
		return perf_refusal(code, PERF_SELF);
	if (counter->modifiers.precision) {
		counter->modifiers.precision--;
		return NULL;
	}
	if (counter->type != PERF_TYPE_HARDWARE || counter->config != PERF_COUNT_HW_CPU_CYCLES)
		return error_hint(
			error_new("this machine has no hardware counter that can sample %s", counter->event),
			"virtual machines often have none; use a software event such as cpu-clock");
	note_once(notes, "this machine has no hardware counter for cycles, so the CPU clock is used");
	counter->event = "cpu-clock";
	counter->type = PERF_TYPE_SOFTWARE;
	counter->config = PERF_COUNT_SW_CPU_CLOCK;
	return NULL;
}

struct error *counter_settle(struct counter *counter, struct buffer *notes)
{
	if (counter->type == COUNTER_TYPE_TOOL || counter->shared)
		return error_hint(error_usage("%s can be counted, but not sampled", counter->event),
				  "use sonde stat");
	if (counter->group)
		note_once(notes, "the events of a group are sampled each by itself");
	unsigned precision = counter->modifiers.precision;
	for (;;) {
		limit_rate(counter, notes);
		struct perf_event_attr attr = counter_attr(counter);
		SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, PERF_ANY);
		if (fd >= 0)
			break;
		TRY(ask_for_less(counter, errno, notes));
	}
	if (counter->modifiers.precision < precision && counter->type != PERF_TYPE_SOFTWARE)
		note_once(notes, "the precision of %s was lowered to %u, the most that this processor offers",
			  counter->event, counter->modifiers.precision);
	counter_spell(counter);
	return NULL;
}
