#include "source/count/gauges.h"

#include "base/clock.h"
#include "base/map.h"
#include "os/cgroup.h"
#include "os/proc.h"
#include "os/topology.h"

#define MISSED_MIN (25 * MILLISECOND) /* A process's CPU time is given in ticks. */
#define FREQUENCY_FILE "cpufreq/scaling_cur_freq"

enum {
	MISSED_FRACTION = 20,
	/* Fields of /proc/PID/stat, counted from the one after the name. */
	STAT_USER_TIME = 11,
	STAT_CHILDREN_SYSTEM_TIME = 14,
	STAT_CPU = 36,
	SCHEDSTAT_CPU_DELAY = 8, /* Of a CPU's line in /proc/schedstat, counted from its number. */
};

/* Of a thread or a CPU. */
struct dial {
	uint64_t seen[GAUGES]; /* The kernel's totals at the last look. */
	uint64_t added[GAUGES];
	uint64_t runtime; /* As last seen. */
	uint64_t weight;  /* Of the frequency. */
};

struct gauges {
	const struct counting_config *config;
	unsigned wanted, told; /* A bit for each gauge. */
	struct map threads, cpus;
	struct dial all;
	cpu_list online;
	struct cpu_quota quota;
	uint64_t looked;            /* When; 0 during the first look. */
	uint64_t ran;               /* The CPU time that the looks account for. */
	uint64_t used_before, used; /* The CPU time of the processes and their ended children. */
};

static bool has(unsigned set, enum gauge gauge)
{
	return set & 1U << gauge;
}

static uint64_t field(const char *text, unsigned index)
{
	for (text += strspn(text, " "); index; index--) {
		text += strcspn(text, " ");
		text += strspn(text, " ");
	}
	return strtoull(text, NULL, 10);
}

/* A total that has gone down belongs to a new thread with the same id. */
static uint64_t advance(const struct gauges *gauges, uint64_t *seen, uint64_t total)
{
	uint64_t step = total >= *seen ? total - *seen : total;
	*seen = total;
	return gauges->looked ? step : 0;
}

static void add(struct gauges *gauges, struct dial *dial, enum gauge gauge, uint64_t step)
{
	gauges->told |= 1U << gauge;
	gauges->all.added[gauge] += step;
	if (dial != &gauges->all)
		dial->added[gauge] += step;
}

static void note_total(struct gauges *gauges, struct dial *dial, enum gauge gauge, uint64_t total)
{
	add(gauges, dial, gauge, advance(gauges, &dial->seen[gauge], total));
}

static void note_frequency(struct gauges *gauges, struct dial *dial, int cpu, uint64_t nanoseconds)
{
	long khz = cpu_read_number(cpu, FREQUENCY_FILE);
	if (khz <= 0)
		return;
	add(gauges, dial, GAUGE_FREQUENCY, khz * (nanoseconds / MICROSECOND));
	dial->weight += nanoseconds / MICROSECOND;
	gauges->all.weight += nanoseconds / MICROSECOND;
}

/* The fields after the name, which may itself hold spaces and brackets. */
static const char *read_stat(struct buffer *text, const char *folder)
{
	const char *end =
		error_ignore(file_read(text, "%s/stat", folder)) ? NULL : strrchr(buffer_text(text), ')');
	return end ? end + 1 : "";
}

static void look_at_thread(struct gauges *gauges, pid_t pid, pid_t tid, pid_list *children)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(memory_drop) char *folder = xasprintf("/proc/%d/task/%d", pid, tid);
	if (error_ignore(file_read(&text, "%s/schedstat", folder)))
		return;
	struct dial *dial = map_put(&gauges->threads, &tid, NULL);
	uint64_t ran = advance(gauges, &dial->runtime, field(buffer_text(&text), 0));
	gauges->ran += ran;
	note_total(gauges, dial, GAUGE_RUN_DELAY, field(buffer_text(&text), 1));
	note_total(gauges, dial, GAUGE_SWITCHES, field(buffer_text(&text), 2));
	if (ran && has(gauges->told, GAUGE_FREQUENCY))
		note_frequency(gauges, dial, (int)field(read_stat(&text, folder), STAT_CPU), ran);
	if (!children || error_ignore(file_read(&text, "%s/children", folder)))
		return;
	char *rest = (char *)buffer_text(&text);
	for (long child; (child = strtol(rest, &rest, 10));)
		VEC_PUSH(children, (pid_t)child);
}

static uint64_t cpu_time_of(pid_t pid)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(memory_drop) char *folder = xasprintf("/proc/%d", pid);
	const char *fields = read_stat(&text, folder);
	uint64_t ticks = 0;
	for (unsigned i = STAT_USER_TIME; i <= STAT_CHILDREN_SYSTEM_TIME; i++)
		ticks += field(fields, i);
	return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

static void look_at_processes(struct gauges *gauges)
{
	const struct counting_config *config = gauges->config;
	SCOPED(vec_drop) pid_list pids = { 0 };
	SCOPED(map_free) struct map visited = MAP_OF(pid_t, bool);
	uint64_t used = 0;
	VEC_EACH(pid, &config->pids)
		VEC_PUSH(&pids, *pid);
	if (!config->pids.count)
		folder_numbers(&pids, "/proc");
	for (size_t i = 0; i < pids.count; i++) {
		SCOPED(vec_drop) pid_list tids = { 0 };
		pid_t pid = pids.items[i];
		bool fresh, whole = !config->threads_alone && !config->no_inherit;
		map_put(&visited, &pid, &fresh);
		if (!fresh || (pid == getpid() && config->pids.count))
			continue;
		if (config->threads_alone || (config->no_inherit && config->started))
			VEC_PUSH(&tids, pid);
		else
			folder_numbers(&tids, "/proc/%d/task", pid);
		used += whole ? cpu_time_of(pid) : 0;
		VEC_EACH(tid, &tids)
			look_at_thread(gauges, pid, *tid, whole ? &pids : NULL);
	}
	gauges->used = MAX(gauges->used, used);
	if (!gauges->looked)
		gauges->used_before = used;
}

static void look_at_queues(struct gauges *gauges)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (error_ignore(file_read(&text, "/proc/schedstat")))
		return;
	for (const char *line = buffer_text(&text); (line = strstr(line, "\ncpu"));) {
		line += strlen("\ncpu");
		int cpu = (int)field(line, 0);
		note_total(gauges, map_put(&gauges->cpus, &cpu, NULL), GAUGE_RUN_DELAY,
			   field(line, SCHEDSTAT_CPU_DELAY));
	}
}

/* Every CPU of a core or a package shows the same count, so only the first one's is taken. */
static void look_at_heat(struct gauges *gauges, int cpu)
{
	long core = cpu_read_number(cpu, "thermal_throttle/core_throttle_count");
	if (core < 0)
		return;
	struct cpu_position position = cpu_position(cpu);
	long package = position.first_of_socket
			       ? cpu_read_number(cpu, "thermal_throttle/package_throttle_count")
			       : 0;
	note_total(gauges, map_put(&gauges->cpus, &cpu, NULL), GAUGE_THERMAL,
		   (position.first_of_core ? core : 0) + MAX(package, 0));
}

static bool follows_threads(const struct counting_config *config)
{
	return config->pids.count || config->split == SPLIT_THREAD;
}

void gauges_look(struct gauges *gauges, bool thorough)
{
	uint64_t now = clock_now();
	unsigned of_threads = 1U << GAUGE_RUN_DELAY | 1U << GAUGE_SWITCHES | 1U << GAUGE_FREQUENCY;
	bool machine = !follows_threads(gauges->config);
	if (!machine && gauges->wanted & of_threads)
		look_at_processes(gauges);
	if (machine && thorough && has(gauges->wanted, GAUGE_RUN_DELAY))
		look_at_queues(gauges);
	VEC_EACH(cpu, &gauges->online) {
		if (machine && gauges->looked && has(gauges->told, GAUGE_FREQUENCY))
			note_frequency(gauges, map_put(&gauges->cpus, cpu, NULL), *cpu, now - gauges->looked);
		if (thorough && has(gauges->wanted, GAUGE_THERMAL))
			look_at_heat(gauges, *cpu);
	}
	if (thorough && gauges->quota.folder)
		note_total(gauges, &gauges->all, GAUGE_QUOTA, cpu_quota_throttled(&gauges->quota));
	gauges->looked = now;
}

bool gauges_need_looks(const struct gauges *gauges)
{
	return gauges->threads.count || has(gauges->told, GAUGE_FREQUENCY);
}

size_t gauges_threads(const struct gauges *gauges)
{
	return gauges->threads.count;
}

struct gauges *gauges_open(const struct counting_config *config, unsigned wanted)
{
	struct gauges *gauges = NEW(struct gauges);
	gauges->config = config;
	gauges->wanted = wanted;
	gauges->threads = gauges->cpus = MAP_OF(int, struct dial);
	if (has(wanted, GAUGE_FREQUENCY) || has(wanted, GAUGE_THERMAL))
		error_ignore(cpus_online(&gauges->online));
	if (has(wanted, GAUGE_FREQUENCY) && gauges->online.count &&
	    cpu_read_number(gauges->online.items[0], FREQUENCY_FILE) > 0)
		gauges->told |= 1U << GAUGE_FREQUENCY;
	if (has(wanted, GAUGE_QUOTA) && config->pids.count)
		gauges->quota = cpu_quota_find(config->pids.items[0]);
	gauges_look(gauges, true);
	return gauges;
}

bool gauges_read(const struct gauges *gauges, enum gauge gauge, pid_t tid, int cpu, struct gauge_reading *out)
{
	const struct dial *dial = &gauges->all;
	*out = (struct gauge_reading){ dial->added[gauge], dial->weight, true };
	if (tid != PERF_ANY || cpu != PERF_ANY) {
		dial = tid != PERF_ANY ? map_find(&gauges->threads, &tid) : map_find(&gauges->cpus, &cpu);
		*out = dial ? (struct gauge_reading){ dial->added[gauge], dial->weight, true }
			    : (struct gauge_reading){ 0 };
	}
	return has(gauges->told, gauge);
}

uint64_t gauges_missed(const struct gauges *gauges)
{
	uint64_t used = gauges->used - gauges->used_before;
	return used > gauges->ran + MAX(MISSED_MIN, used / MISSED_FRACTION) ? used - gauges->ran : 0;
}

void gauges_drop(struct gauges **owner)
{
	SCOPED(memory_drop) struct gauges *gauges = TAKE(*owner);
	if (!gauges)
		return;
	map_free(&gauges->threads);
	map_free(&gauges->cpus);
	VEC_FREE(&gauges->online);
	cpu_quota_free(&gauges->quota);
}
