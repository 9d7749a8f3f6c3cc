/* What every agent has: a start that leaves no trace, a lane for each thread, and the way through fork and
 * exec. An agent is a shared object that the loader preloads. It uses no libc, no descriptor and no vector
 * register, so it can run at any point of the program. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <string.h>

#include "agent/sys_x86.h"
#include "base/scope.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define SIGNAL_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

enum {
	SEAT_LEVELS = 4
};

/* A thread's use of a lane. A signal handler that interrupts the agent gets the thread's next seat. */
struct seat {
	uintptr_t busy; /* The stack pointer of its user, or 0. */
	uint32_t image; /* For which the rest holds. */
	uint32_t level;
	struct agent_lane *lane; /* NULL if none was free. */
	uint8_t *mail, *ring;
	void *own; /* Zero when the lane is first used; sonde can read it. */
};

struct agent_thread {
	struct seat seats[SEAT_LEVELS];
	/* While a child of vfork borrows the thread: its image, and the seats of the parent. */
	uint32_t borrower;
	struct seat kept[SEAT_LEVELS];
};

/* All zeros in a new child of fork. */
struct agent_process {
	uint32_t image;
	bool unwatched;
	bool locked;
};

struct agent {
	struct agent_area *area; /* NULL until the agent has started. */
	struct agent_layout layout;
	void *settings;
	struct agent_process *process;
	struct r_debug *loader;
	const char *program; /* As it was given to exec; valid at the start. */
	int area_id;
	uint32_t pid, image; /* After a fork, the parent's until the child first takes a seat. */
	bool foreign;
	long errno_offset; /* From the thread pointer. */
	int (*read_clock)(int clock, void *time);
};

extern struct agent agent __attribute__((visibility("hidden")));
extern __thread struct agent_thread agent_thread __attribute__((visibility("hidden")));

/* Each agent defines this. It runs before the constructors of the program and of its libraries. */
void agent_main(void);

/* lane.c */

struct seat *seat_find(uintptr_t stack);

/* NULL if the process is not watched, or if there is no lane, which is counted as a loss. */
static inline struct seat *seat_take(void)
{
	struct seat *seat = agent_thread.seats;
	if (!LIKELY(seat->lane && seat->image == agent.process->image && !seat->busy))
		return seat_find(stack_pointer());
	seat->busy = stack_pointer();
	SIGNAL_FENCE();
	return seat;
}

static inline void seat_leave(struct seat *seat)
{
	SIGNAL_FENCE();
	seat->busy = 0;
}

/* Around the life of a child of vfork, to tell it from its parent. */
void seats_lend(void);
void seats_take_back(void);

/* Room for AGENT_RECORD_MAX bytes. Waits for sonde if the ring is full; NULL if sonde has gone. */
void *record_begin(struct seat *seat);
/* The caller has set the record's kind and time. */
void record_commit(struct seat *seat, struct agent_record *record, size_t size);
/* Sends the first `size` bytes of the seat's mail, and waits for the answer to replace them. Returns its
 * size, which is 0 if sonde has gone. */
size_t agent_ask(struct seat *seat, size_t size);
bool agent_heard(void);
/* Tells the user why a program is not watched. */
void agent_note(enum agent_obstacle obstacle, const char *program);
/* Nanoseconds of CLOCK_MONOTONIC. */
uint64_t agent_now(void);

static inline int *agent_errno(void)
{
	return (int *)(thread_pointer() + agent.errno_offset);
}

/* symbols.c */

/* What an object with this bias and dynamic section defines under `name`, or NULL. */
const Elf64_Sym *symbol_find(uintptr_t bias, const Elf64_Dyn *dynamic, const char *name);
/* The value of a tag, or 0. */
uintptr_t dynamic_value(const Elf64_Dyn *dynamic, int64_t tag);
/* The table whose address a tag holds, or NULL. */
const void *dynamic_table(uintptr_t bias, const Elf64_Dyn *dynamic, int64_t tag);

/* exec.c */

/* Makes every exec through this libc carry the agent into the next program. */
bool exec_follow(const struct link_map *libc);
/* During an exec a process has no agent, and sonde must still wait for it. */
void exec_mark_passage(bool passing);
