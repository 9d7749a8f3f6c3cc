/* The process that a snapshot is being taken of, alive or dumped. */
#pragma once

#include "source/snapshot/snapshot.h"

struct subject {
	struct snapshot *snapshot;
	struct process_snapshot *process;
	uint32_t tracked_pid; /* 0 for a core, whose number may by now be another process's. */
	/* Reads as much as there is from `address` on, and returns its size. */
	size_t (*read)(struct subject *subject, uint64_t address, void *into, size_t size);
	struct target_memory memory; /* The same, for the reader of Python frames. */
};

/* Appends a process to the snapshot. */
struct subject subject_new(struct snapshot *snapshot, uint32_t pid, uint32_t tracked_pid);
/* The subject's code, as the tracker knows it. */
struct process *subject_code(const struct subject *subject);
/* Once its code is known. */
void subject_find_python(struct subject *subject);
/* The Python frames of a thread that stands still; none if it runs no Python. `fs_base` may be 0 in a live
 * process. They last as long as the snapshot. */
struct python_capture subject_python_frames(struct subject *subject, const struct thread_snapshot *thread,
					    uint64_t fs_base);
/* Finishes and names a stack. */
const struct stack *subject_stack(struct subject *subject, const struct thread_snapshot *thread,
				  const struct capture *capture);
/* Tells what each thread that waits on a futex is waiting for. */
void subject_name_futexes(struct subject *subject);
