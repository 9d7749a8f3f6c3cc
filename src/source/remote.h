/* The memory of a running process, read a page at a time. */
#pragma once

#include "unwind/python.h"

struct remote_memory {
	struct target_memory memory;
	pid_t tid;
	struct remote_page *pages;
};

/* Forgets what was read before. All zeros may be opened. */
struct target_memory *remote_memory_open(struct remote_memory *remote, pid_t tid);
void remote_memory_free(struct remote_memory *remote);
