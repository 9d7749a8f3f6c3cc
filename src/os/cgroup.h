/* Where a process's cgroups are, and the CPU quota that they hold it to. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/vec.h"

struct cgroup {
	const char *folder; /* In /sys/fs/cgroup. */
	const char *name;   /* The end of `folder`: "/system.slice", or "/". */
};

typedef VEC(struct cgroup) cgroup_list;

/* Appends the thread's cgroups that can limit its CPUs or memory, of version 1 or 2, each before its parent.
 */
void cgroups_of(pid_t tid, struct arena *arena, cgroup_list *into);
/* The CPU quota of one, in thousandths of a CPU, or 0. */
uint32_t cgroup_millicpus(const char *folder);

struct cpu_quota {
	char *folder; /* Of the cgroup with the tightest quota, or NULL if there is none. */
	uint32_t millicpus;
};

struct cpu_quota cpu_quota_find(pid_t pid);
/* Nanoseconds for which the cgroup has been throttled, summed over CPUs. */
uint64_t cpu_quota_throttled(const struct cpu_quota *quota);
void cpu_quota_free(struct cpu_quota *quota);
