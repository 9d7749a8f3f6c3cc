/* The CPU quota that a process is held to, from cgroup v2. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct cpu_quota {
	char *folder; /* Of the cgroup with the tightest quota, or NULL if there is none. */
	uint32_t millicpus;
};

struct cpu_quota cpu_quota_find(pid_t pid);
/* Nanoseconds for which the cgroup has been throttled, summed over CPUs. */
uint64_t cpu_quota_throttled(const struct cpu_quota *quota);
void cpu_quota_free(struct cpu_quota *quota);
