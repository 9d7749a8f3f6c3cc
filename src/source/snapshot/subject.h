/* The process that a snapshot is being taken of, alive or dumped. */
#pragma once

#include "source/snapshot/snapshot.h"

struct subject {
	struct snapshot *snapshot;
	struct process_snapshot *process;
	uint32_t tracked_pid; /* 0 for a core, whose number may by now be another process's. */
	/* Reads as much as there is from `address` on, and returns its size. */
	size_t (*read)(struct subject *subject, uint64_t address, void *into, size_t size);
};

/* Appends a process to the snapshot. */
struct subject subject_new(struct snapshot *snapshot, uint32_t pid, uint32_t tracked_pid);
/* The subject's code, as the tracker knows it. */
struct process *subject_code(const struct subject *subject);
/* Finishes and names a stack. */
const struct stack *subject_stack(struct subject *subject, const struct thread_snapshot *thread,
				  const struct capture *capture);
/* Tells what each thread that waits on a futex is waiting for. */
void subject_name_futexes(struct subject *subject);
