/* What the parts of the watch source share. Events pass two stages: they are gathered, from perf or from
 * polling, and a few milliseconds later, in order of time and with the looks taken meanwhile, they are
 * interpreted. */
#pragma once

#include "base/clock.h"
#include "os/sockets.h"
#include "source/awaited.h"
#include "source/sorter.h"
#include "source/watch/task.h"
#include "source/watch/watch.h"

/* As the result of a call that was not seen to return. */
#define RESULT_UNKNOWN INT64_MAX

/* A counter explains only the running that is near it. */
#define CREDIT_MAX (50 * MILLISECOND)

enum {
	NAME_BYTES = 256,
	PEERS_MAX = 4,
	RETURNS_KEPT = 8,
	RUNNERS_KEPT = 32,
	ROUNDS_KEPT = 16,
	STACK_BYTES = 64 << 10,
};

/* An object that holds its own name. */
struct named {
	struct object object;
	char name[NAME_BYTES];
};

/* The same for a party. */
struct person {
	uint32_t pid, tid;
	char comm[COMM_BYTES];
};

/* And for a user stack. All zeros is none. */
struct kept_stack {
	struct capture capture;
	struct buffer memory, python;
};

/* A descriptor, and the processes that could end a wait on it. */
struct end {
	struct named what;
	struct person peers[PEERS_MAX];
	uint32_t peer_count;            /* 0 if they are unknown, or too many. */
	bool inside;                    /* The first of them is watched. */
	struct socket_facts connection; /* If it is one by TCP; otherwise its family is 0. */
	struct socket_traffic traffic;  /* Of that, when it was looked at. */
};

/* What a look at a blocked thread showed. */
struct sight {
	uint64_t time;
	uint64_t length; /* Of its wait; 0 until that has ended. */
	enum leave_reason reason;
	uint32_t flags, holder;
	int32_t call;
	__u64 args[6];
	bool guessed; /* From the kernel's function alone, so there are no arguments. */
	struct awaited_time timeout;
	struct named what;
	VEC(struct end) ends;
	bool more_ends;
	struct kept_stack stack;
};

/* A sample that fell just after a system call. */
struct call_return {
	uint64_t time, cpu_time;
	int32_t call;
	int64_t result;
	struct named what;
	struct kept_stack stack;
};

struct watched {
	uint32_t pid, tid, parent;
	char comm[COMM_BYTES];

	struct {
		uint64_t born, since;
		bool blocked, looked, ended;
		bool has_run; /* Since its counters were read. */
		uint64_t seen_runnable;
		uint32_t wait_status;
	} gathered;

	struct {
		struct event leave;         /* Its kind is 0 while the thread runs. */
		bool held;                  /* It is not emitted yet. */
		struct sight *sight;        /* Of this wait, or of one like it; or NULL. */
		bool seen;                  /* Of this one. */
		bool noticed, examined;     /* By the search for holders. */
		VEC(struct sight *) sights; /* The oldest first. */
	} wait;

	struct {
		bool running;
		uint32_t cpu;
		uint64_t counted, cpu_time;
		int64_t owed;            /* Running for which no sample has been emitted. */
		uint64_t woken, sampled; /* The `cpu_time` at its last wake-up, and when `stack` was taken. */
		uint64_t sample_time;
		struct kept_stack stack, fault_stack;
		struct call_return *returns; /* RETURNS_KEPT of them, or NULL. */
		uint64_t return_count, turn;
		uint64_t faults;                               /* Not yet told. */
		uint64_t fault_time, kernel_time, moving_time; /* What the counters leave to explain. */
	} run;

	struct {
		struct task_io last, recent, untold;
		uint64_t cpu_time, recent_cpu_time, told;
		bool known;
	} io;

	struct {
		struct task_facts facts;
		struct task_schedule schedule;
		uint64_t queued;    /* Not yet told. */
		uint64_t changed;   /* When it was found, or called exec. */
		uint64_t next_stop; /* When it may be paused again. */
		bool delicate;      /* Never. */
	} polled;
};

/* A thread that has run lately, and so may have woken another. */
struct runner {
	struct person who;
	uint32_t parent;
	uint64_t left;        /* When it last left its CPU; UINT64_MAX while it has one. */
	uint64_t told_parent; /* When it last called exec, or ended. */
};

struct opening {
	uint64_t link;
	pid_t pid;
	int fd;
};

/* Which processes have which descriptors open, by a hash of the link in /proc. */
struct openings {
	VEC(struct opening) all; /* Sorted by link. */
	uint64_t listed, cost;
};

struct rival {
	struct person who;
	uint32_t cpu;
};

struct watch {
	struct source source;
	struct watch_config config;
	uint64_t period;
	struct map threads; /* Thread id to struct watched * */
	struct event_sink gather, interpret;
	struct sorter sorter;
	struct event_sink *out;
	struct error *failure;
	bool started;

	uint64_t interval, last_news, io_read, stack_lent, fault_cost;
	struct {
		uint64_t time;
		uint32_t cpu;
	} rounds[ROUNDS_KEPT];
	uint64_t round_count;
	struct runner runners[RUNNERS_KEPT]; /* The latest first. */
	size_t preempted;

	struct sockets sockets;
	struct map ends; /* Process and descriptor to what was last found */
	struct openings inside, outside;
	VEC(struct rival) rivals;
	struct map rival_times; /* Process id to its CPU time at the last search */
	uint64_t rivals_due, rival_turn;

	struct map mapped; /* Process id to the size of its code when its mappings were listed */
	uint64_t polled_at;
	VEC(struct stop *) stops;
	int stop_fd;
	uint64_t paused_time;
	struct strpool notes;
};

static inline struct object named_object(const struct named *named)
{
	struct object object = named->object;
	object.name = object.kind ? named->name : NULL;
	object.fd = object.kind ? object.fd : -1;
	return object;
}

static inline struct event event_of(const struct watched *thread, enum event_kind kind, uint64_t time)
{
	return (struct event){ .kind = kind,
			       .time = time,
			       .pid = thread->pid,
			       .tid = thread->tid,
			       .call = NO_CALL,
			       .object.fd = -1 };
}

/* threads.c */
struct watched *watched_find(const struct watch *watch, uint32_t tid);
struct watched *watched_add(struct watch *watch, uint32_t pid, uint32_t tid, uint64_t time);
void watched_remove(struct watch *watch, struct watched *thread);
struct party party_of(const struct watch *watch, const struct person *person);
struct person person_of(uint32_t pid, uint32_t tid, const char *comm);
void stack_keep(struct kept_stack *kept, const struct capture *capture);
void stack_discard(struct kept_stack *kept);
/* `kept` may be NULL; `mark` is a KERNEL_MARK to put on top, or NULL. False if that leaves nothing. */
bool stack_lend(const struct kept_stack *kept, const uint64_t *mark, struct capture *out);
/* Into the first stage, and out of the second. The first failure is kept for the drain to return. */
void watch_gather(struct watch *watch, const struct event *event);
void watch_emit(struct watch *watch, const struct event *event);
/* Once for each text. */
void watch_note(struct watch *watch, const char *format, ...) PRINTF_LIKE(2, 3);

/* sight.c */
void sight_take(struct watch *watch, struct watched *thread);
/* Reads again who could end the wait. */
void sight_refresh(struct watch *watch, const struct watched *thread, struct sight *sight);
/* The one child that the wait is for, or 0. */
uint32_t sight_named_child(const struct sight *sight);
void sight_free(struct sight *sight);

/* objects.c */
/* `link` gets the descriptor's entry in /proc. */
bool object_of_fd(struct watch *watch, pid_t tid, int fd, struct named *out, char link[NAME_BYTES]);
bool descriptor_link(pid_t tid, int fd, char link[NAME_BYTES]);
uint32_t descriptor_open_flags(pid_t tid, int fd);
/* What a call works on. `stack` may be NULL. */
void object_of_call(struct watch *watch, pid_t tid, int32_t call, const __u64 *args,
		    const struct capture *stack, struct named *out);
/* Its family is 0 unless it is a TCP connection. */
struct socket_facts object_connection(struct watch *watch, pid_t tid, const struct object *socket);
/* The inode of the socket at the other end, or 0. */
uint64_t object_peer_socket(struct watch *watch, pid_t tid, const struct object *socket);

/* peers.c */
void peers_init(struct watch *watch);
void peers_free(struct watch *watch);
bool peers_find(struct watch *watch, const struct watched *thread, int fd, bool locking, struct end *out);

/* holders.c */
void holders_emit(struct watch *watch, bool all);

/* waits.c */
void waits_leave(struct watch *watch, struct watched *thread, const struct event *event);
void waits_enter(struct watch *watch, struct watched *thread, const struct event *event);
/* Emits the LEAVE that was held back for a look, if any. The wait ends at `until` or later. */
void waits_settle(struct watch *watch, struct watched *thread, uint64_t until);

/* wakers.c */
struct runner *runners_note(struct watch *watch, const struct watched *thread, uint64_t left);
/* Fills in the waker of an ENTER, its object, and how long it has at least been queued. */
void wakers_find(struct watch *watch, const struct watched *thread, struct event *enter);

/* rivals.c */
/* Somebody outside the tree who wants that CPU, or NULL. */
const struct person *rivals_pick(struct watch *watch, uint32_t cpu);
/* Who most likely had the CPU from `since` to an ENTER. With `certain`, somebody had. */
struct party rivals_blame(struct watch *watch, const struct event *enter, uint64_t since, bool certain);

/* ticks.c */
uint64_t ticks_measure_fault(void);
/* Counts the thread's running up to `time`, and emits the samples that are due for it. */
void ticks_advance(struct watch *watch, struct watched *thread, uint64_t time);
void ticks_sample(struct watch *watch, struct watched *thread, const struct event *event);
void ticks_add_faults(const struct watch *watch, struct watched *thread, uint64_t count);
/* Takes the CALL that precedes a sample. */
void ticks_return(struct watched *thread, const struct event *event);
/* The latest is of age 0. NULL past the last that is recent. */
const struct call_return *ticks_recent_return(const struct watched *thread, size_t age);
/* At an exec, or the thread's end. */
void ticks_forget(struct watched *thread);

/* sums.c */
void sums_read(struct watched *thread);
void sums_emit(struct watch *watch, struct watched *thread, uint64_t time);
/* Whether the thread's counters of reads and writes include the call. */
bool sums_cover(int32_t call);

/* returns_x86.c */
/* The call that a sample fell just after, or NO_CALL. */
int32_t returned_call(pid_t tid, const struct unwind_regs *regs, __u64 args[6], int64_t *result);

/* polling.c */
void polling_start(struct watch *watch, uint64_t start);
void polling_round(struct watch *watch);
/* Before a stack is taken: gathers the process's mappings if they may have changed. */
void polling_map(struct watch *watch, const struct watched *thread, uint64_t time);

/* stops.c */
void stops_open(struct watch *watch);
/* Asks a running thread to pause for a sample, unless that could disturb it or would cost too much. */
void stops_ask(struct watch *watch, struct watched *thread);
/* Samples and releases those that have paused. Waits up to `patience` while any has not, and returns whether
 * one is left. */
bool stops_serve(struct watch *watch, uint64_t patience);
/* The state letter of a thread that /proc shows as stopped by a tracer. */
char stops_true_state(const struct watch *watch, uint32_t tid);
void stops_close(struct watch *watch);
