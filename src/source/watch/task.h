/* The counters that /proc keeps for each thread. Each reader is false if the thread has gone. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	COMM_BYTES = 16
};

struct task_facts {
	char comm[COMM_BYTES];
	char state;
	uint32_t parent, threads, cpu, wait_status;
	uint64_t faults, user_time, kernel_time;
	uint64_t start_time;  /* Tells it from an earlier thread with its id. */
	uint64_t stack_start; /* Changes at an exec. */
};

struct task_schedule {
	uint64_t running, queued, turns;
};

/* Of read, write and their kin, but not of send and recv. The first of each pair is for reads. */
struct task_io {
	uint64_t calls[2], bytes[2];
};

/* A `tid` of 0 gives the totals of the process. */
bool task_facts(uint32_t pid, uint32_t tid, struct task_facts *out);
bool task_schedule(uint32_t pid, uint32_t tid, struct task_schedule *out);
bool task_io(uint32_t pid, uint32_t tid, struct task_io *out);
/* Of all its executable mappings, in KiB; 0 if it has gone. */
uint64_t task_code_size(uint32_t pid, uint32_t tid);

static inline bool task_has_ended(const struct task_facts *facts)
{
	return facts->state == 'Z' || facts->state == 'X';
}
