/* The critical path: from the end of the run backwards, through whichever thread each wait was ended by.
 * It covers the wall time exactly once. Like moments of it are added up into pieces. */
#pragma once

#include "model/timeline.h"

enum piece_state {
	PIECE_USER,
	PIECE_KERNEL,
	PIECE_UNSAMPLED, /* Running, with no sample to say at what. */
	PIECE_RUNNABLE,
	PIECE_BLOCKED,
	PIECE_UNKNOWN, /* Records are missing. */
};

/* How fast a thread was making calls: brisk is one in 100 us of CPU time, a flood one in 20 us. */
enum call_pace {
	PACE_SLOW,
	PACE_BRISK,
	PACE_FLOOD
};

/* What the moments of one piece have in common. Compared as bytes: keep it free of padding. */
struct moment {
	const char *program;
	const struct step
		*step; /* NULL if unknown, and for the running of brief processes, which are many. */
	const struct stack *stack; /* Or NULL. */
	const char *object_name;
	/* Outside the tree: who ended the wait or could end it, or who had the CPU. */
	const char *other_name;
	/* The lock that the path was waiting for while its holder did this, and where. */
	const char *held_lock;
	const struct stack *lock_waiter;
	const struct stack *main_waiter; /* Where the main thread waited for this, if it is another's. */
	uint32_t other_pid;
	uint32_t object_flags;
	int32_t call;
	uint32_t wait_flags;
	uint16_t error;
	uint8_t state;       /* enum piece_state */
	uint8_t object_kind; /* enum object_kind */
	uint8_t outcome;     /* enum call_outcome */
	uint8_t pace;        /* enum call_pace */
	uint8_t reason;      /* enum leave_reason */
	uint8_t ending;      /* enum wait_ending */
	bool in_call;        /* If not, `call` is the next one that the thread made. */
	bool brief;          /* In a process or thread that did almost nothing but start and end. */
	bool borrowed;       /* The path was runnable, and waiting for the CPU on which this ran. */
	bool deadlocked;
	bool inside;       /* A thread of the tree ended the wait. */
	bool main_guessed; /* Nothing showed that the main thread was waiting for this in particular. */
	bool own_plumbing; /* It polls only descriptors whose other ends are its own. */
	bool idle;         /* No thread of a service had work in hand. */
	bool in_gc_thread; /* By its name. */
	uint8_t idiom;     /* enum idiom */
	uint8_t unused[6];
};

struct piece {
	struct moment is;
	uint64_t time;
	uint64_t count; /* Waits, or samples. */
	uint64_t span;  /* The lengths of those waits, of which a service's path may cover only parts. */
	uint64_t longest, faults;
	const struct thread *thread; /* One that took part. */
	int32_t fd;
	const struct stack *own; /* The user's own part of the stack; the analysis fills it in. */
};

/* A thread that can never go on. */
struct stuck {
	const struct thread *thread;
	struct wait wait;
	uint64_t since;
	const struct thread *awaited; /* The one that could release it, or the first of several, or NULL. */
	uint32_t awaited_count;
};

typedef VEC(struct stuck) stuck_list;

/* A time for which the path stays in one thread. */
struct leg {
	const struct thread *thread;
	uint64_t from, to;
};

struct path {
	uint64_t wall;
	VEC(struct piece) pieces; /* Their times sum to `wall`. */
	VEC(struct leg)
	legs; /* The latest first. Very short ones go to a neighbour, which bounds their number. */
	stuck_list deadlock; /* The latest on the path, in the order of who waits for whom. */
	bool deadlock_aside; /* It is not on the path, since other threads were still at work. */
	const struct process *root;
	bool root_ended;
	bool of_service; /* It takes turns among the threads; see service.h. */
};

/* Uses up the timeline's positions: one walk for each build. */
struct error *path_find(struct timeline *timeline, struct path *path);
void path_free(struct path *path);
/* Before all that have been added. */
void path_add_leg(struct path *path, const struct thread *thread, uint64_t from, uint64_t to);
bool process_is_brief(const struct process *process);
bool thread_is_brief(const struct thread *thread);
