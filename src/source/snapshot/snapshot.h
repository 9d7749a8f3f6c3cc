/* Every thread's stack at one moment, from running processes or from a core file. */
#pragma once

#include "base/lists.h"
#include "source/tracker.h"

enum thread_state {
	THREAD_RUNNING, /* Or ready to. */
	THREAD_BLOCKED,
	THREAD_UNINTERRUPTIBLE,
	THREAD_STOPPED, /* By a signal or a debugger. */
	THREAD_CRASHED,
	THREAD_DUMPED, /* Any other thread of a core. */
};

struct thread_snapshot {
	uint32_t tid, inner_tid; /* The second is in its own pid namespace. */
	const char *comm;        /* NULL in a core, which does not keep it. */
	enum thread_state state;
	const struct stack *stack; /* NULL if it could not be taken. */

	int32_t call; /* Or NO_CALL. */
	uint64_t args[6];
	const char *arguments;   /* As strace -yy shows them on entry, or NULL. */
	const char *kernel_wait; /* The kernel function that an uninterruptible thread is in, or NULL. */
	text_list watched;       /* The descriptors in the epoll set that it waits on. */
	const char *futex;       /* A variable's name or an address, or NULL. */
	uint32_t wait_flag;      /* WAIT_MUTEX, WAIT_JOIN or 0. */
	uint32_t holder;         /* The thread that owns that mutex or is being joined, or 0. */
};

struct crash {
	int signal; /* 0 for a core that was taken from a running process. */
	int code;
	bool has_address;
	uint64_t address;
	pid_t sender; /* Or 0. */
	uint64_t pc, sp;
	struct bytes code_at_pc; /* Empty if there is none. */
};

struct process_snapshot {
	uint32_t pid;
	const char *command;
	VEC(struct thread_snapshot) threads;
	bool from_core;
	struct crash crash;
	uint32_t paused; /* How many threads were. */
	uint64_t longest_pause;
};

struct snapshot {
	VEC(struct process_snapshot) processes;
	text_list warnings;

	bool interpreter_frames;
	struct tracker *tracker;
	struct tracker_output output;
	struct trail trail; /* The tracker's latest. */
	struct symbolizer *symbolizer;
	struct naming *naming;
	struct arena arena;
};

/* With `interpreter_frames`, Python stacks keep the interpreter's own C functions. */
struct snapshot *snapshot_new(bool interpreter_frames);
void snapshot_drop(struct snapshot **owner);

/* With `interrupt`, a thread whose stack needs it is paused even in a call that may notice. */
struct error *snapshot_add_process(struct snapshot *snapshot, pid_t pid, bool interrupt);
/* `program` stands in for the one that the core names, and may be NULL. */
struct error *snapshot_add_core(struct snapshot *snapshot, const char *path, const char *program);
/* Adds what went wrong with names to the warnings. */
void snapshot_finish(struct snapshot *snapshot);
void snapshot_warn(struct snapshot *snapshot, const char *format, ...) PRINTF_LIKE(2, 3);
