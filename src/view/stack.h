/* A snapshot, with equal stacks grouped. docs/stack.md describes the text and the JSON. */
#pragma once

#include "base/buffer.h"
#include "out/output.h"
#include "source/snapshot/snapshot.h"

void stack_write_text(const struct output *out, const struct snapshot *snapshot, bool addresses);
void stack_write_json(FILE *out, const struct snapshot *snapshot);

/* What the two share. */

/* Threads with the same stack. */
struct thread_group {
	VEC(const struct thread_snapshot *) threads;
};

/* From a stack to its group, in the order of their first threads. */
struct map thread_groups(const struct process_snapshot *process);
void thread_groups_free(struct map *groups);
/* Whether the waits for mutexes and threads lead from this thread back to it. */
bool thread_is_deadlocked(const struct process_snapshot *process, const struct thread_snapshot *thread);
/* Appends the reason for the signal: "nothing is mapped at 0x10". */
void word_crash(struct buffer *into, const struct process_snapshot *process);
/* The crashed thread's instruction, or "" if the signal did not come from one or it cannot be read. */
void word_faulting_instruction(struct buffer *into, const struct crash *crash);
