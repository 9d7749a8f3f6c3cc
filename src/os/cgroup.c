#include "os/cgroup.h"

#include <string.h>

#include "base/clock.h"
#include "os/proc.h"

static void add_with_parents(const char *mount, char *name, struct arena *arena, cgroup_list *into)
{
	for (;;) {
		const char *folder = arena_printf(arena, "/sys/fs/cgroup%s%s", mount, name);
		VEC_PUSH(into, { folder, folder + strlen(folder) - strlen(name) });
		if (!name[1])
			return;
		char *slash = strrchr(name, '/');
		slash[slash == name] = 0;
	}
}

/* Version 2 lists no controllers. Version 1 has a folder, or a link to one, for each. */
static const char *mount_of(char *controllers)
{
	static const char *const mounts[] = { "/cpu", "/cpuset", "/memory" };
	if (!*controllers)
		return "";
	for (const char *controller; (controller = strsep(&controllers, ","));)
		for (size_t i = 0; i < COUNT_OF(mounts); i++)
			if (strcmp(controller, mounts[i] + 1) == 0)
				return mounts[i];
	return NULL;
}

void cgroups_of(pid_t tid, struct arena *arena, cgroup_list *into)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (error_ignore(file_read(&text, "/proc/%d/cgroup", tid)))
		return;
	char *rest = arena_printf(arena, "%s", buffer_text(&text));
	for (char *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");
		const char *mount = line ? mount_of(controllers) : NULL;
		/* A name that begins with /.. is outside sonde's cgroup namespace. */
		if (mount && line[0] == '/' && strncmp(line, "/..", 3) != 0)
			add_with_parents(mount, line, arena, into);
	}
}

/* cpu.max holds a quota or "max", and a period. Version 1 has a file for each, and -1 for no quota. */
uint32_t cgroup_millicpus(const char *folder)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	SCOPED(buffer_free) struct buffer beside = { 0 };
	if (error_ignore(file_read(&text, "%s/cpu.max", folder))) {
		if (error_ignore(file_read(&text, "%s/cpu.cfs_quota_us", folder)))
			return 0;
		error_ignore(file_read(&beside, "%s/cpu.cfs_period_us", folder));
	}
	char *rest;
	int64_t quota = strtoll(buffer_text(&text), &rest, 10);
	int64_t period = strtoll(beside.size ? buffer_text(&beside) : rest, NULL, 10);
	return quota > 0 && period > 0 ? MAX(quota * 1000 / period, 1) : 0;
}

struct cpu_quota cpu_quota_find(pid_t pid)
{
	struct cpu_quota tightest = { 0 };
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_drop) cgroup_list cgroups = { 0 };
	cgroups_of(pid, &arena, &cgroups);
	VEC_EACH(cgroup, &cgroups) {
		uint32_t millicpus = cgroup_millicpus(cgroup->folder);
		if (millicpus && (!tightest.folder || millicpus < tightest.millicpus)) {
			free(tightest.folder);
			tightest = (struct cpu_quota){ xstrdup(cgroup->folder), millicpus };
		}
	}
	return tightest;
}

uint64_t cpu_quota_throttled(const struct cpu_quota *quota)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (!quota->folder || error_ignore(file_read(&text, "%s/cpu.stat", quota->folder)))
		return 0;
	/* throttled_usec, or in version 1 throttled_time. */
	const char *line = strstr(buffer_text(&text), "\nthrottled_"),
		   *number = line ? strchr(line, ' ') : NULL;
	return number ? strtoull(number, NULL, 10) * (number[-1] == 'c' ? MICROSECOND : 1) : 0;
}

void cpu_quota_free(struct cpu_quota *quota)
{
	free(TAKE(quota->folder));
}
