/* What every watched thread did, from moment to moment: the ground that the critical path is found on. */
#pragma once

#include "base/map.h"
#include "model/idiom.h"
#include "model/readings.h"
#include "model/spill.h"
#include "model/steps.h"
#include "rec/reader.h"

/* Of something that had not happened when watching stopped. */
#define NEVER UINT64_MAX

enum {
	REMOVE_UNKNOWN = 100
};

struct process {
	uint32_t pid;
	const char *name; /* Of its last program. */
	/* Its last command, and that of its parent when it was born, which is its own until an exec. Or NULL.
	 */
	const struct step *step, *inherited;
	struct process *parent;
	struct process *first_child, *next_sibling;
	struct thread *first_thread; /* The main one; the others follow through `next`. */
	uint32_t thread_count, living;
	uint64_t cpu_time;
	uint64_t peak;       /* If `out_of_memory`, the most bytes that it had resident. */
	uint64_t owes_since; /* At the end, a client had waited for its reply since then; or NEVER. */
	bool killed;         /* By a signal. */
	bool out_of_memory;  /* By the OOM killer. */
	bool found;          /* It was there before watching began. */
};

struct thread {
	uint32_t id; /* Counts from 0. */
	uint32_t tid;
	const char *name;
	struct process *process;
	struct thread *creator, *next;
	uint64_t born, ended;
	uint64_t cpu_time;
	uint64_t busy_time; /* Running, runnable or waiting for storage. */
	uint64_t timeouts, timeout_time;
	/* 0 if it talks to clients, 1 if such a thread wakes it, and so on; or REMOVE_UNKNOWN. */
	int32_t remove;
	int32_t client_epoll;  /* The set through which clients woke it, or -1. */
	uint64_t counted_wait; /* The start of the wait that the path last counted. */

	/* The newest of each; the walk moves these back in time. */
	uint64_t turn, tick;

	/* While the timeline is built. */
	uint64_t last_wait;     /* The newest turn that began by blocking. */
	uint64_t returned_wait; /* The newest whose call has returned. */
	uint64_t cpu_at_last_wait;
	uint64_t open_ticks; /* How many of the newest ticks still await the result of a call. */
};

/* Somebody who could end a wait. */
struct holder {
	enum holder_tie tie;
	struct party party;
	struct thread *thread; /* If it is watched. */
	bool own;              /* It is in the waiter's own process. */
	struct object object;
	uint64_t time;
	const struct holder *next;
};

enum wait_ending {
	WAIT_OPEN,        /* Still going on when watching stopped. */
	WAIT_ANSWERED,    /* What it waited for came. */
	WAIT_TIMED_OUT,   /* Which is how a sleep ends. */
	WAIT_INTERRUPTED, /* By a signal. */
};

struct wait {
	enum leave_reason reason;
	enum wait_ending ending;
	uint32_t flags; /* enum wait_flag */
	int32_t call;
	enum idiom idiom;
	int32_t epoll; /* For a poll: the descriptor of its epoll set, or -1. */
	const struct stack *stack;
	struct object object;
	struct party waker;
	struct thread *waking_thread; /* If the waker is watched. */
	struct thread *owner;         /* Of the mutex, or the thread to be joined. */
	struct holder *holders;
	/* A loop that times out and at once waits again in the same place is one long wait. */
	uint64_t series_start;
	uint32_t series_count;
	/* For the last wait of such a loop: the thread whose finishing let it stop, or which gave way to it.
	 */
	struct thread *polled;
	uint64_t polled_until;
	/* For a poll: the same loop's last, and a peer whose reply had been due since `peer_asked`. */
	uint64_t previous_poll, peer_asked;
	const char *peer;
};

/* One round of a thread: blocked from `start`, runnable from `woken`, running from `entered` to `end`.
 * Any of the three may be empty, and the times after `start` may be NEVER. */
struct turn {
	uint64_t start, woken, entered, end;
	struct thread *thread;
	uint64_t previous, previous_on_cpu;
	uint32_t cpu;
	bool lost;              /* The record of its getting a CPU is missing. */
	struct party displaced; /* Who had the CPU until `entered`. */
	struct wait wait;
};

/* A sample. */
struct tick {
	uint64_t time, previous;
	const struct stack *stack;
	uint32_t calls, faults; /* Since the thread's previous one. */
	bool in_call;
	/* The call that it fell in; or else the next that the thread made, which shows what a loop is doing.
	 */
	int32_t call;
	bool returned;
	int64_t result;
	struct object object;
};

/* Reads and writes below this size are tiny. */
enum {
	TINY_BYTES = 1024
};

enum call_outcome {
	OUTCOME_UNKNOWN,
	OUTCOME_DONE,
	OUTCOME_NOTHING,
	OUTCOME_TINY,
	OUTCOME_FAILED
};

struct call_key {
	const char *object; /* Or NULL. */
	int32_t call;
	uint16_t outcome, error;
};

struct call_total {
	struct call_key key;
	uint64_t count, bytes;
};

/* All the waits for one futex that did not time out. */
struct futex_total {
	const char *name;
	bool mutex;
	uint64_t waits, time;
	const struct stack *waiter_stack; /* Of the longest wait. */
	const struct thread *waiter, *holder;
	uint64_t longest;
	/* Of a lock: the last whose wait was answered, and when that wait began and ended. */
	struct thread *taker;
	uint64_t taker_came, taken;
};

struct clients {
	struct object door; /* A listener, or else a client's connection; nameless if there is neither. */
	bool main_listens, came_from_inside, came_from_outside;
	uint64_t replies, reply_time; /* A sample of those over TCP, each from the end of its request. */
	uint64_t unanswered, unanswered_time; /* How many at the end, and the longest. */
};

struct timeline {
	const struct run_info *run;
	uint64_t start, end;
	struct event ending; /* The END event; all zeros if the recording lacks one. */
	uint64_t sample_period;
	VEC(struct thread *) threads;
	VEC(struct thread *) workers; /* Those that were busy for a tenth of the run or more. */
	VEC(struct process *) processes;
	struct clients clients;
	struct spill turns, ticks;
	struct map cpus;     /* CPU number to its newest turn; the walk moves these back in time */
	struct map calls;    /* struct call_key to struct call_total */
	struct map futexes;  /* Process and address to struct futex_total */
	struct map debts;    /* Two thread ids to how long the first waited for the second */
	struct map readings; /* See readings.h */
	struct step_set steps;
	struct arena arena;
};

/* The timeline refers to the recording's names and stacks. */
struct error *timeline_build(struct recording *rec, struct timeline **out);
void timeline_drop(struct timeline **owner);

static inline struct turn timeline_turn(struct timeline *timeline, uint64_t number)
{
	return *(const struct turn *)spill_at(&timeline->turns, number);
}

/* The thread's last turn that began before `time`. Times asked about one thread must not increase. */
bool timeline_seek(struct timeline *timeline, struct thread *thread, uint64_t time, struct turn *out);
uint64_t timeline_debt(const struct timeline *timeline, const struct thread *waiter,
		       const struct thread *waker);
enum call_outcome call_outcome_of(int32_t call, int64_t result);

static inline bool thread_alive_at(const struct thread *thread, uint64_t time)
{
	return thread->born < time && time <= thread->ended;
}
