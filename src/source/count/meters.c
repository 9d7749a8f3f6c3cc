/* Opens each counter in each spot, and decides what becomes of those that the kernel refuses. */
#include <errno.h>

#include "os/proc.h"
#include "source/count/internal.h"
#include "source/perf/counter_family.h"

/* A group, or one counter, being opened in one spot. */
struct batch {
	struct counting *counting;
	struct counter *first, *end;
	struct spot spot;
	uint64_t core_type; /* The PMU of one type of core, or 0 if all cores are alike. */
	int leader;
};

static bool is_generic_hardware(const struct counter *counter)
{
	return counter->type == PERF_TYPE_HARDWARE || counter->type == PERF_TYPE_HW_CACHE;
}

static bool is_kernels(const struct counter *counter)
{
	return counter->type != COUNTER_TYPE_TOOL && counter->type != COUNTER_TYPE_PROBE;
}

static void add_meter(const struct batch *batch, const struct counter *counter, enum meter_kind kind, int fd)
{
	const struct counting_config *config = &batch->counting->config;
	VEC_PUSH(&batch->counting->meters,
		 { .kind = kind,
		   .counter = counter - config->counters->each.items,
		   .spot = batch->spot,
		   .fd = fd,
		   .awaits_exec = config->from_exec && batch->spot.tid != PERF_ANY });
}

/* As perf does: time in virtual machines is left out, unless modifiers that do not say so are given. */
static bool leaves_out_guests(const struct counter_modifiers *m)
{
	bool modified = m->kernel || m->hypervisor || m->not_idle || m->pinned || m->exclusive || m->weak;
	return !m->guest && (m->user || m->precision || !modified);
}

static struct perf_event_attr attr_of(const struct batch *batch, const struct counter *counter)
{
	const struct counting_config *config = &batch->counting->config;
	bool leads = batch->leader < 0, waits = leads && !batch->counting->start;
	bool every_thread =
		batch->counting->newcomers || (!config->pids.count && batch->spot.tid != PERF_ANY);
	struct perf_event_attr attr = {
		.size = sizeof attr,
		.sample_type = PERF_SAMPLE_IDENTIFIER,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = waits,
		.inherit = !config->no_inherit && !every_thread,
		.enable_on_exec = waits && config->from_exec && batch->spot.tid != PERF_ANY,
	};
	counter_select(counter, &attr);
	attr.exclude_guest |= leaves_out_guests(&counter->modifiers);
	attr.pinned &= leads;
	attr.exclusive &= leads;
	if (is_generic_hardware(counter))
		attr.config |= batch->core_type << PERF_PMU_TYPE_SHIFT;
	return attr;
}

static int open_attr(const struct batch *batch, const struct perf_event_attr *attr)
{
	struct buffer *log = batch->counting->config.attributes;
	int fd = perf_open_in_group(attr, batch->spot.tid, batch->spot.cpu, batch->leader);
	int code = errno;
	if (log) {
		attr_describe(attr, log);
		buffer_printf(log, "sys_perf_event_open: pid %d  cpu %d  group_fd %d", batch->spot.tid,
			      batch->spot.cpu, batch->leader);
		if (fd < 0)
			buffer_printf(log, " failed: %s\n", strerror(code));
		else
			buffer_printf(log, " = %d\n", fd);
	}
	return fd < 0 ? -code : fd;
}

/* A descriptor, or a negative errno. */
static int try_open(const struct batch *batch, const struct counter *counter)
{
	struct perf_event_attr attr = attr_of(batch, counter);
	int fd = open_attr(batch, &attr);
	if ((fd != -EINVAL && fd != -EOPNOTSUPP) || !attr.exclude_guest || counter->modifiers.host)
		return fd;
	attr.exclude_guest = 0; /* Some PMUs can exclude nothing. */
	return open_attr(batch, &attr);
}

static bool lacks_kernel_access(const struct counter *counter, int fd)
{
	return fd == -EACCES && counter_sees_kernel(counter) && perf_paranoid_level() > 1;
}

/* For an event that would read 0 in user space. */
static void do_without_kernel(const struct batch *batch, const struct counter *counter)
{
	bool gauged = counter_is_software(counter, PERF_COUNT_SW_CONTEXT_SWITCHES) &&
		      batch->counting->config.split <= SPLIT_THREAD;
	add_meter(batch, counter, gauged ? METER_GAUGE : METER_ABSENT, -1);
	if (!gauged)
		note_once(batch->counting->config.notes, "%s happens in the kernel, and needs %s",
			  counter->event, perf_privilege());
}

static int open_in_user_space(const struct batch *batch, struct counter *counter)
{
	const struct counting_config *config = &batch->counting->config;
	counter->modifiers.user = true;
	counter_spell(counter);
	const char *joint = strpbrk(counter->label, ":/") ? "" : ":";
	counter->label = arena_printf(&config->counters->arena, "%s%su", counter->label, joint);
	note_once(config->notes,
		  "events marked :u leave out the kernel, clocks excepted, because "
		  "kernel.perf_event_paranoid is "
		  "%ld; %s would add it",
		  perf_paranoid_level(), perf_privilege());
	return try_open(batch, counter);
}

/* The kernel refuses a member for which the group has no room as it does an event that does not exist. */
static struct error *open_outside_group(const struct batch *batch, const struct counter *counter)
{
	struct batch alone = *batch;
	alone.leader = -1;
	SCOPED(fd_drop) int fd = try_open(&alone, counter);
	if (fd < 0) {
		add_meter(batch, counter, METER_ABSENT, -1);
	} else if (counter->modifiers.weak) {
		TRY(counter_apply_filter(counter, fd));
		add_meter(batch, counter, METER_EVENT, TAKE_FD(fd));
	} else {
		add_meter(batch, counter, METER_UNFIT, -1);
		note_once(batch->counting->config.notes,
			  "%s does not fit in its group; make the group smaller, or let it split with :W",
			  counter->label);
	}
	return NULL;
}

static struct error *take_refusal(const struct batch *batch, const struct counter *counter, int code)
{
	/* A thread that comes later may have become another user's, which is no reason to stop. */
	if (code == ESRCH || (code == EACCES && batch->counting->start)) {
		add_meter(batch, counter, METER_FIXED, -1);
		return NULL;
	}
	if (code == ENOSPC && counter->type == PERF_TYPE_BREAKPOINT)
		return error_new("the processor has no breakpoint left for %s", counter->label);
	if (!counter_is_absent(code))
		return error_context(perf_refusal(code, batch->spot.tid), "%s", counter->event);
	if (batch->leader >= 0 && code == EINVAL)
		return open_outside_group(batch, counter);
	add_meter(batch, counter, METER_ABSENT, -1);
	return NULL;
}

static struct error *open_member(struct batch *batch, struct counter *counter)
{
	if (!is_kernels(counter)) {
		add_meter(batch, counter, counter->type == COUNTER_TYPE_TOOL ? METER_GAUGE : METER_PROBE, -1);
		return NULL;
	}
	int fd = try_open(batch, counter);
	if (lacks_kernel_access(counter, fd) && batch->spot.tid != PERF_ANY) {
		if (counter->modifiers.kernel)
			return counter_kernel_denied(counter, "count");
		if (counter_needs_kernel(counter)) {
			do_without_kernel(batch, counter);
			return NULL;
		}
		fd = open_in_user_space(batch, counter);
	}
	if (fd < 0)
		return take_refusal(batch, counter, -fd);
	add_meter(batch, counter, METER_EVENT, fd);
	if (counter->group && batch->leader < 0)
		batch->leader = fd;
	return counter_apply_filter(counter, fd);
}

/* On a hybrid processor a generic event belongs to one type of core, so it is opened for each. */
static struct error *open_batch(struct batch batch, const pid_list *core_types)
{
	bool per_type = false;
	for (const struct counter *counter = batch.first; counter < batch.end; counter++)
		per_type |= is_generic_hardware(counter) && core_types->count;
	for (size_t i = 0; i < (per_type ? core_types->count : 1); i++) {
		batch.core_type = per_type ? core_types->items[i] : 0;
		batch.leader = -1;
		for (struct counter *counter = batch.first; counter < batch.end; counter++)
			if (!i || is_kernels(counter))
				TRY(open_member(&batch, counter));
	}
	return NULL;
}

/* A memory controller or a power meter is read on one CPU of its socket, whatever the target. */
static struct error *open_shared(struct batch batch)
{
	const struct counting_config *config = &batch.counting->config;
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	TRY(cpus_parse(batch.first->cpus, &cpus));
	if (!config->pids.count && config->split != SPLIT_THREAD) {
		VEC_EACH(spot, &batch.counting->spots) {
			batch.spot = *spot;
			if (cpus_have(&cpus, spot->cpu))
				TRY(open_batch(batch, &(pid_list){ 0 }));
		}
		return NULL;
	}
	if (config->split != SPLIT_NONE)
		return error_usage("%s cannot be divided among a process's threads or CPUs",
				   batch.first->label);
	note_once(config->notes, "%s counts for the whole machine", batch.first->label);
	VEC_EACH(cpu, &cpus) {
		batch.spot = (struct spot){ PERF_ANY, *cpu, 0, cpu - cpus.items };
		TRY(open_batch(batch, &(pid_list){ 0 }));
	}
	return NULL;
}

static void list_core_types(pid_list *types)
{
	long big = file_read_number(PMU_FOLDER "/cpu_core/type", -1);
	long small = big < 0 ? -1 : file_read_number(PMU_FOLDER "/cpu_atom/type", -1);
	if (small >= 0) {
		VEC_PUSH(types, (int)big);
		VEC_PUSH(types, (int)small);
	}
}

struct error *meters_open(struct counting *counting, size_t first_spot)
{
	SCOPED(vec_drop) pid_list core_types = { 0 };
	list_core_types(&core_types);
	struct counters *counters = counting->config.counters;
	struct batch batch = { .counting = counting };
	for (size_t next = 0; next < counters->each.count;) {
		batch.first = &counters->each.items[next++];
		while (batch.first->group && next < counters->each.count &&
		       counters->each.items[next].group == batch.first->group)
			next++;
		batch.end = counters->each.items + next;
		if (batch.first->shared) {
			TRY(open_shared(batch));
			continue;
		}
		for (size_t i = first_spot; i < counting->spots.count; i++) {
			batch.spot = counting->spots.items[i];
			TRY(open_batch(batch, &core_types));
		}
	}
	return NULL;
}

bool meter_read(int fd, struct raw_count *into)
{
	return read(fd, into, sizeof *into) == sizeof *into;
}

void meters_close(struct counting *counting)
{
	SCOPED(vec_drop) fd_list fds = { 0 };
	size_t tracepoints = 0;
	VEC_EACH(counter, &counting->config.counters->each)
		tracepoints += counter->type == PERF_TYPE_TRACEPOINT;
	VEC_EACH(meter, &counting->meters)
		VEC_PUSH(&fds, meter->fd);
	perf_close_all(&fds, tracepoints);
	VEC_FREE(&counting->meters);
}
