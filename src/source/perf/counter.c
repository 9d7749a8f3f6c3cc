#include "source/perf/counter.h"

#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "os/proc.h"

#define CLOCK_PERIOD_MIN (10 * MICROSECOND) /* The kernel's timer goes no faster, whatever it is asked. */

enum {
	PRECISION_MAX = 3
};

struct counter_kind {
	const char *name, *short_name;
	uint32_t type;
	uint64_t config;
};

#define SOFTWARE(what) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what
#define HARDWARE(what) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what

static const struct counter_kind kinds[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
};

static bool is(const struct counter *counter, uint32_t type, uint64_t config)
{
	return counter->kind->type == type && counter->kind->config == config;
}

static bool is_clock(const struct counter *counter)
{
	return is(counter, SOFTWARE(CPU_CLOCK)) || is(counter, SOFTWARE(TASK_CLOCK));
}

static const struct counter_kind *kind_named(const char *name)
{
	for (const struct counter_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
		if (strcmp(name, kind->name) == 0 ||
		    (kind->short_name && strcmp(name, kind->short_name) == 0))
			return kind;
	return NULL;
}

static struct error *unknown_counter(const char *text)
{
	SCOPED(buffer_free) struct buffer names = { 0 };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		buffer_printf(&names, "%s%s", i ? ", " : "", kinds[i].name);
	return error_hint(error_usage("there is no event '%s'", text), "the events are: %s",
			  buffer_text(&names));
}

static void spell_name(struct counter *counter)
{
	bool modified = counter->user || counter->kernel || counter->precision;
	snprintf(counter->name, sizeof counter->name, "%s%s%s%s%.*s", counter->kind->name,
		 modified ? ":" : "", counter->user ? "u" : "", counter->kernel ? "k" : "",
		 (int)counter->precision, "ppp");
}

struct error *counter_parse(const char *text, struct counter *out)
{
	SCOPED(memory_drop) char *name = xstrdup(text);
	char *modifiers = name;
	strsep(&modifiers, ":");
	*out = (struct counter){ .kind = kind_named(name) };
	if (!out->kind)
		return unknown_counter(text);
	for (const char *at = modifiers; at && *at; at++) {
		if (*at == 'u')
			out->user = true;
		else if (*at == 'k')
			out->kernel = true;
		else if (*at == 'p' || *at == 'P')
			out->precision = *at == 'P' ? PRECISION_MAX : MIN(out->precision + 1, PRECISION_MAX);
		else
			return error_hint(error_usage("the event '%s' has an unknown modifier", text),
					  "the modifiers are u (user space), k (kernel) and p (precise)");
	}
	spell_name(out);
	return NULL;
}

struct perf_event_attr counter_attr(const struct counter *counter)
{
	struct perf_event_attr attr = perf_base_attr();
	attr.type = counter->kind->type;
	attr.config = counter->kind->config;
	attr.exclude_user = counter->kernel && !counter->user;
	attr.exclude_kernel = !counter_sees_kernel(counter);
	attr.exclude_hv = counter->user || counter->kernel; /* Some PMUs can exclude nothing. */
	attr.precise_ip = counter->precision;
	attr.freq = !counter->period;
	attr.sample_period = counter->period ? counter->period : counter->hz;
	/* Asked for its period, a software event with a fixed one would sample every occurrence. */
	if (attr.freq)
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	return attr;
}

uint64_t counter_interval(const struct counter *counter)
{
	if (!is_clock(counter))
		return 0;
	return counter->period ? counter->period : SECOND / counter->hz;
}

static PRINTF_LIKE(2, 3) void note_once(struct buffer *notes, const char *format, ...)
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
	if (is_clock(counter) && counter->period && counter->period < CLOCK_PERIOD_MIN) {
		note_once(notes, "the period of %s was raised to %" PRIu64 " ns, the kernel's shortest",
			  counter->kind->name, CLOCK_PERIOD_MIN);
		counter->period = CLOCK_PERIOD_MIN;
	}
}

static struct error *give_up_kernel(struct counter *counter, struct buffer *notes)
{
	long level = perf_paranoid_level();
	const char *privilege = geteuid() ? "sudo" : "CAP_PERFMON";
	if (counter->kernel || is(counter, SOFTWARE(CONTEXT_SWITCHES)) ||
	    is(counter, SOFTWARE(CPU_MIGRATIONS)))
		return error_hint(
			error_new("cannot sample %s in the kernel: kernel.perf_event_paranoid is %ld",
				  counter->kind->name, level),
			"run sonde with %s, or set kernel.perf_event_paranoid to 1", privilege);
	note_once(
		notes,
		"only user space is sampled, because kernel.perf_event_paranoid is %ld; %s would add time in "
		"the kernel",
		level, privilege);
	counter->user = true;
	return NULL;
}

/* Changes the counter so that it is worth another try, or explains why the kernel refused it. */
static struct error *ask_for_less(struct counter *counter, int code, struct buffer *notes)
{
	if (code == EACCES && counter_sees_kernel(counter))
		return give_up_kernel(counter, notes);
	bool unsupported = code == ENOENT || code == ENODEV || code == EOPNOTSUPP || code == EINVAL;
	if (!unsupported || counter->kind->type != PERF_TYPE_HARDWARE)
		return perf_refusal(code, PERF_SELF);
	if (counter->precision) {
		counter->precision--;
		return NULL;
	}
	if (!is(counter, HARDWARE(CPU_CYCLES)))
		return error_hint(error_new("this machine has no hardware counter that can sample %s",
					    counter->kind->name),
				  "virtual machines often have none; use a software event such as cpu-clock");
	note_once(notes, "this machine has no hardware counter for cycles, so the CPU clock is used");
	counter->kind = kind_named("cpu-clock");
	return NULL;
}

struct error *counter_settle(struct counter *counter, struct buffer *notes)
{
	unsigned precision = counter->precision;
	for (;;) {
		limit_rate(counter, notes);
		struct perf_event_attr attr = counter_attr(counter);
		SCOPED(fd_drop) int fd = perf_open(&attr, PERF_SELF, PERF_ANY);
		if (fd >= 0)
			break;
		TRY(ask_for_less(counter, errno, notes));
	}
	if (counter->precision < precision && counter->kind->type == PERF_TYPE_HARDWARE)
		note_once(notes, "the precision of %s was lowered to %u, the most that this processor offers",
			  counter->kind->name, counter->precision);
	spell_name(counter);
	return NULL;
}
