#include "source/pressure.h"

#include <ctype.h>

#include "abi/page.h"
#include "base/clock.h"
#include "os/cgroup.h"
#include "os/cpus.h"
#include "os/proc.h"

enum {
	SUBJECTS_MAX = 256,
	KIB = 1024
};

static const uint64_t look_interval = 10 * MILLISECOND;
static const uint64_t clock_tick = 10 * MILLISECOND;
/* Version 1 spells "no limit" as a huge number. */
static const uint64_t unlimited = 1ULL << 62;

enum form {
	SETTING,
	QUOTA, /* A setting: a time for each period. */
	CPUS,  /* A setting: a list. */
	PEAK,
	GROWTH,
};

/* Where a reading is taken. Rows of GROWTH for one kind add up. */
struct dial {
	enum reading_kind kind;
	enum form form;
	const char *file;
	const char *key; /* That begins the line, or NULL. */
	uint64_t unit;
	unsigned skipped; /* Numbers before it on the line. */
};

/* The files of both versions; a cgroup has one kind. Settings come first. */
static const struct dial cgroup_dials[] = {
	{ READING_CPU_QUOTA, QUOTA, "cpu.max", .unit = 1 },
	{ READING_CPU_QUOTA, QUOTA, "cpu.cfs_quota_us", .unit = 1 },
	{ READING_CPUS, CPUS, "cpuset.cpus.effective", .unit = 1 },
	{ READING_CPUS, CPUS, "cpuset.effective_cpus", .unit = 1 },
	{ READING_MEMORY_MAX, SETTING, "memory.max", .unit = 1 },
	{ READING_MEMORY_MAX, SETTING, "memory.limit_in_bytes", .unit = 1 },
	{ READING_MEMORY_HIGH, SETTING, "memory.high", .unit = 1 },
	{ READING_MEMORY_USED, PEAK, "memory.current", .unit = 1 },
	{ READING_MEMORY_USED, PEAK, "memory.usage_in_bytes", .unit = 1 },
	{ READING_PERIODS, GROWTH, "cpu.stat", "nr_periods ", .unit = 1 },
	{ READING_THROTTLED_PERIODS, GROWTH, "cpu.stat", "nr_throttled ", .unit = 1 },
	{ READING_THROTTLED, GROWTH, "cpu.stat", "throttled_usec ", .unit = MICROSECOND },
	{ READING_THROTTLED, GROWTH, "cpu.stat", "throttled_time ", .unit = 1 },
	{ READING_HIGH_HITS, GROWTH, "memory.events.local", "high ", .unit = 1 },
	{ READING_MAX_HITS, GROWTH, "memory.events.local", "max ", .unit = 1 },
	{ READING_OUT_OF_MEMORY, GROWTH, "memory.events.local", "oom ", .unit = 1 },
	{ READING_MAX_HITS, GROWTH, "memory.failcnt", .unit = 1 },
	{ READING_REFAULTED, GROWTH, "memory.stat", "workingset_refault_file ", .unit = PAGE_BYTES },
	{ READING_RECLAIMED, GROWTH, "memory.stat", "pgsteal ", .unit = PAGE_BYTES },
	{ READING_RECLAIMED, GROWTH, "memory.stat", "total_pgpgout ", .unit = PAGE_BYTES },
	{ 0 },
};

static const struct dial machine_dials[] = {
	{ READING_MEMORY_MAX, SETTING, "meminfo", "MemTotal:", .unit = KIB },
	{ READING_IDLE, GROWTH, "stat", "cpu ", clock_tick, .skipped = 3 },
	{ READING_IDLE, GROWTH, "stat", "cpu ", clock_tick, .skipped = 4 },
	{ READING_SWAPPED_IN, GROWTH, "vmstat", "pswpin ", .unit = PAGE_BYTES },
	{ READING_SWAPPED_OUT, GROWTH, "vmstat", "pswpout ", .unit = PAGE_BYTES },
	{ READING_REFAULTED, GROWTH, "vmstat", "workingset_refault_file ", .unit = PAGE_BYTES },
	{ READING_RECLAIMED, GROWTH, "vmstat", "pgsteal_kswapd ", .unit = PAGE_BYTES },
	{ READING_RECLAIMED, GROWTH, "vmstat", "pgsteal_direct ", .unit = PAGE_BYTES },
	{ 0 },
};

struct subject {
	const char *name;                      /* As in a READING. */
	const char *folder;                    /* NULL for a list of CPUs. */
	const struct dial *dials;              /* The same. */
	uint64_t last[COUNT_OF(cgroup_dials)]; /* Of each GROWTH: one more than its last value, or 0. */
	uint64_t values[READING_KINDS], sent[READING_KINDS];
};

/* What follows `key` on the line that begins with it, or NULL. */
static const char *after_key(const char *text, const char *key)
{
	size_t length = strlen(key);
	while (strncmp(text, key, length) != 0) {
		text = strchr(text, '\n');
		if (!text++)
			return NULL;
	}
	return text + length + strspn(text + length, " \t");
}

static uint64_t count_cpus(const char *list)
{
	SCOPED(vec_drop) cpu_list cpus = { 0 };
	return error_ignore(cpus_parse(list, &cpus)) ? 0 : cpus.count;
}

/* 0 for "max" and -1. */
static uint64_t number_of(const struct subject *subject, const struct dial *dial, const char *text)
{
	if (!isdigit((unsigned char)*text))
		return 0;
	if (dial->form == CPUS)
		return count_cpus(text);
	if (dial->form == QUOTA)
		return cgroup_millicpus(subject->folder);
	char *rest;
	uint64_t number = strtoull(text, &rest, 10);
	for (unsigned left = dial->skipped; left; left--)
		number = strtoull(rest, &rest, 10);
	return number < unlimited ? number * dial->unit : 0;
}

static void take_value(struct subject *subject, const struct dial *dial, uint64_t number)
{
	uint64_t *value = &subject->values[dial->kind], *last = &subject->last[dial - subject->dials];
	if (dial->form != GROWTH) {
		*value = dial->form == PEAK ? MAX(*value, number) : number;
		return;
	}
	*value += *last && number >= *last ? number + 1 - *last : 0;
	*last = number + 1;
}

/* A cgroup that has been removed keeps its last values. */
static void read_subject(struct subject *subject)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *held = "";
	for (const struct dial *dial = subject->dials; dial && dial->file; dial++) {
		const uint64_t *values = subject->values;
		/* Counting a large cgroup's memory is work for the kernel, and is of no use without a limit.
		 */
		if (dial->form >= PEAK &&
		    !(values[READING_CPU_QUOTA] | values[READING_MEMORY_MAX] | values[READING_MEMORY_HIGH]))
			return;
		if (strcmp(held, dial->file) != 0)
			error_ignore(file_read(&text, "%s/%s", subject->folder, dial->file));
		held = dial->file;
		const char *found = text.size ? after_key(buffer_text(&text), dial->key ?: "") : NULL;
		if (found)
			take_value(subject, dial, number_of(subject, dial, found));
	}
}

/* NULL if there are too many. */
static struct subject *subject_for(struct pressure *pressure, struct subject wanted)
{
	VEC_EACH(subject, &pressure->subjects)
		if (strcmp(subject->folder ?: subject->name, wanted.folder ?: wanted.name) == 0)
			return subject;
	if (pressure->subjects.count == SUBJECTS_MAX)
		return NULL;
	wanted.name = wanted.name ? arena_printf(&pressure->arena, "%s", wanted.name) : NULL;
	wanted.folder = wanted.folder ? arena_printf(&pressure->arena, "%s", wanted.folder) : NULL;
	read_subject(&wanted);
	VEC_PUSH(&pressure->subjects, wanted);
	return VEC_LAST(&pressure->subjects);
}

static void find_cgroups(struct pressure *pressure, pid_t tid)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) cgroup_list cgroups = { 0 };
	cgroups_of(tid, &arena, &cgroups);
	VEC_EACH(cgroup, &cgroups)
		subject_for(pressure,
			    (struct subject){ cgroup->name, cgroup->folder, .dials = cgroup_dials });
}

static void find_cpus(struct pressure *pressure, pid_t tid)
{
	SCOPED(buffer_free) struct buffer status = { 0 };
	const char *line = error_ignore(file_read(&status, "/proc/%d/status", tid))
				   ? NULL
				   : after_key(buffer_text(&status), "Cpus_allowed_list:");
	if (!line)
		return;
	SCOPED(memory_drop) char *list = xasprintf("%.*s", (int)strcspn(line, "\n"), line);
	struct subject *subject = subject_for(pressure, (struct subject){ .name = list });
	if (subject) {
		subject->values[READING_CPUS] = count_cpus(list);
		subject->values[READING_LOOKS]++;
	}
}

void pressure_begin(struct pressure *pressure, pid_t pid)
{
	subject_for(pressure, (struct subject){ .folder = "/proc", .dials = machine_dials });
	find_cgroups(pressure, pid);
	find_cpus(pressure, pid);
}

void pressure_look(struct pressure *pressure, uint64_t now)
{
	if (!pressure->subjects.count || !pressure->running || now - pressure->looked < look_interval)
		return;
	find_cgroups(pressure, (pid_t)pressure->running);
	find_cpus(pressure, (pid_t)pressure->running);
	pressure->running = 0;
	pressure->looked = now;
}

struct error *pressure_read(struct pressure *pressure, uint64_t time, struct event_sink *sink)
{
	VEC_EACH(subject, &pressure->subjects) {
		read_subject(subject);
		for (enum reading_kind kind = 0; kind < READING_KINDS; kind++) {
			struct event event = { .kind = EVENT_READING,
					       .time = time,
					       .comm = "",
					       .reading = { subject->name, kind, subject->values[kind] } };
			if (subject->sent[kind] != subject->values[kind])
				TRY(sink->accept(sink, &event));
			subject->sent[kind] = subject->values[kind];
		}
	}
	return NULL;
}

void pressure_free(struct pressure *pressure)
{
	VEC_FREE(&pressure->subjects);
	arena_free(&pressure->arena);
}
