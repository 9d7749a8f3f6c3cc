#include "os/cgroup.h"

#include "base/clock.h"
#include "os/proc.h"

#define ROOT "/sys/fs/cgroup"

/* cpu.max holds a quota and a period, or "max" and a period. */
static uint32_t millicpus_of(const char *folder)
{
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (error_ignore(file_read(&text, "%s/cpu.max", folder)))
		return 0;
	char *rest;
	uint64_t quota = strtoull(buffer_text(&text), &rest, 10), period = strtoull(rest, NULL, 10);
	return period ? quota * 1000 / period : 0;
}

struct cpu_quota cpu_quota_find(pid_t pid)
{
	struct cpu_quota tightest = { 0 };
	SCOPED(buffer_free) struct buffer text = { 0 };
	const char *line = error_ignore(file_read(&text, "/proc/%d/cgroup", pid))
				   ? NULL
				   : strstr(buffer_text(&text), "0::/");
	if (!line)
		return tightest;
	line += strlen("0::");
	SCOPED(memory_drop) char *folder = xasprintf(ROOT "%.*s", (int)strcspn(line, "\n"), line);
	for (; strlen(folder) >= strlen(ROOT); *strrchr(folder, '/') = 0) {
		uint32_t millicpus = millicpus_of(folder);
		if (millicpus && (!tightest.folder || millicpus < tightest.millicpus)) {
			free(tightest.folder);
			tightest = (struct cpu_quota){ xstrdup(folder), millicpus };
		}
	}
	return tightest;
}

uint64_t cpu_quota_throttled(const struct cpu_quota *quota)
{
	static const char key[] = "throttled_usec ";
	SCOPED(buffer_free) struct buffer text = { 0 };
	if (!quota->folder || error_ignore(file_read(&text, "%s/cpu.stat", quota->folder)))
		return 0;
	const char *line = strstr(buffer_text(&text), key);
	return line ? strtoull(line + strlen(key), NULL, 10) * MICROSECOND : 0;
}

void cpu_quota_free(struct cpu_quota *quota)
{
	free(TAKE(quota->folder));
}
