/* The watched processes as they are at the time of the current event: their threads and their code. */
#pragma once

#include "source/binaries.h"
#include "source/space.h"
#include "unwind/python.h"

enum {
	ANCESTORS_KEPT = 8
};

struct process {
	uint32_t pid;
	pid_t ancestors[ANCESTORS_KEPT + 1]; /* Its parent first, and a 0 last. */
	uint32_t thread_count;
	address_space space;
	struct code_file *jit;
	struct map variables;         /* Address to name, or to NULL if it is in no variable */
	uint64_t rescanned;           /* When /proc was last asked about a missing mapping. */
	struct python_process python; /* Its image is NULL until a stack has shown one. */
	const struct module *python_module;
};

struct processes {
	struct binaries binaries;
	struct map processes, threads;
	/* Told when another file has taken a path. One that was rewritten in place can look the same to the
	 * kernel. */
	void (*table_outdated)(struct processes *processes, const struct unwind_table *table);
};

void processes_init(struct processes *processes);
/* Forgets every process and thread, and keeps their files. */
void processes_forget(struct processes *processes);
void processes_free(struct processes *processes);
/* Applies an event, and returns the name that its thread has in it. */
const char *processes_follow(struct processes *processes, const struct event *event);
/* Or NULL. */
struct process *processes_find(const struct processes *processes, uint32_t pid);
/* What reading a thread's Python frames needs; NULL if it has ended. */
struct python_thread *processes_python_thread(struct processes *processes, uint32_t tid);
/* Made if it is new. */
struct process *processes_get(struct processes *processes, uint32_t pid);
/* For an address that is known to be code: if no record of its mapping came, asks /proc. */
const struct mapping *processes_find_code(struct processes *processes, struct process *process,
					  struct run_addr address);
/* Otherwise it holds generated code. */
bool mapping_is_of_file(const struct mapping *mapping);
/* The variable at an address, or NULL. */
const char *processes_variable(struct processes *processes, struct process *process, struct run_addr address);
