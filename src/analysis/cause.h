/* A cause is a small rule over the critical path, in a file of its own under causes/. */
#pragma once

#include "abi/page.h"
#include "analysis/code.h"
#include "analysis/why.h"
#include "model/runtimes.h"
#include "out/text.h"
#include "syscall/table.h"

/* What rules know beyond the piece in hand. */
struct scene {
	const struct timeline *timeline;
	const struct path *path;
	const char *saved_as;
	struct arena *arena;

	uint64_t brief_processes, brief_threads;
	uint64_t futex_waits;
	struct map contended;   /* Function to its time, in all and in taking a contended lock */
	struct map gil_holders; /* Function to its time, in all and with the path waiting for the GIL */
	/* Each is NULL unless it holds the run back: a cgroup, a list of CPUs, and a cgroup or the machine.
	 */
	const struct readings *quota, *confinement, *thrashing;
	bool refaulting;                  /* Pages are pushed out about as fast as they are faulted in. */
	const struct process *oom_victim; /* The first that the OOM killer ended. */
	uint64_t oom_kills;
	uint64_t cpus; /* That its affinity or cpuset allows. */
	/* On the path: */
	uint64_t fault_time, memory_call_time;
	uint64_t flood_time,
		flood_call_time; /* In floods of calls, and within those in the calls themselves. */
};

struct cause {
	const char *name;
	/* The causes are asked in order, and the first to claim a piece gets it. */
	bool (*claims)(const struct scene *scene, const struct moment *is);
	/* Fills in everything after `pieces`. */
	void (*explain)(const struct scene *scene, struct finding *finding);
	/* Every program does a little of it, and that much counts as computing. */
	bool ordinary;
	/* Fills in the cause's part of the scene before any piece is claimed; or NULL. */
	void (*survey)(struct scene *scene);
	/* Whether it killed a process. It then comes first, however little time it took. Or NULL. */
	bool (*is_fatal)(const struct scene *scene);
};

/* In the order in which they are asked; ends with NULL. */
extern const struct cause *const causes[];
extern const struct cause cause_cpu, cause_idle, cause_disk_read, cause_disk_sync;

#define SAY(scene, ...) arena_printf((scene)->arena, __VA_ARGS__)

static inline bool is_running(const struct moment *is)
{
	return is->state == PIECE_USER || is->state == PIECE_KERNEL;
}

/* Blocked, or woken and on its way to an idle CPU. */
static inline bool is_waiting(const struct moment *is)
{
	return is->state == PIECE_BLOCKED || (is->state == PIECE_RUNNABLE && is->reason != LEAVE_PREEMPTED);
}

static inline bool in_call_that(const struct moment *is, uint32_t traits)
{
	return is->in_call && syscall_traits(is->call) & traits;
}

/* A call that has no cause of its own, as locking and sleeping have. */
static inline bool call_is_plain(int32_t call)
{
	return !(syscall_traits(call) &
		 (CALL_FUTEX | CALL_SLEEPS | CALL_FORKS | CALL_EXECS | CALL_SYNCS | CALL_MEMORY));
}

/* rank.c */
struct ranked {
	const void *key;
	uint64_t time, waits, span, longest, faults;
	const struct piece *top; /* The largest. */
};

typedef VEC(struct ranked) ranking;
/* Gives the key under which a piece is counted, or NULL to leave it out. */
typedef const void *(*piece_key)(const struct piece *piece);

/* Largest first. The memory is the scene's. */
ranking rank(const struct scene *scene, const piece_list *pieces, piece_key key);
/* The pieces that have one key. The memory is the scene's. */
piece_list pieces_with(const struct scene *scene, const piece_list *pieces, piece_key key, const void *value);
const void *key_program(const struct piece *piece);
const void *key_object(const struct piece *piece);
const void *key_other(const struct piece *piece);
const void *key_call(const struct piece *piece);
/* Only the call that the piece is inside. */
const void *key_current_call(const struct piece *piece);
const void *key_own_function(const struct piece *piece);
const void *key_own_frame(const struct piece *piece);
/* The totals of all the pieces. */
struct ranked total_of(const struct scene *scene, const piece_list *pieces);
/* The heaviest stack through the heaviest line of the heaviest function of the user's own. */
const struct stack *telling_stack(const struct scene *scene, const piece_list *pieces);

/* evidence.c. A NULL text adds nothing. */
void fact_text(struct finding *finding, const char *key, const char *text);
void fact_count(struct finding *finding, const char *key, uint64_t count);
void fact_seconds(struct finding *finding, const char *key, uint64_t nanoseconds);
void fact_mark(struct finding *finding, enum fact_type type, const char *key);
/* The function, file and line of the user's own nearest frame. */
void fact_place(struct finding *finding, const char *key, const struct stack *stack);
/* Sets the finding's stack from `pieces`, and adds the process and the caller to its evidence. */
void finding_locate(const struct scene *scene, struct finding *finding, const piece_list *pieces);
/* "14 waits, the longest 100 ms", also as evidence. */
const char *finding_waits(const struct scene *scene, struct finding *finding, const struct ranked *waits);
/* Adds the other end to the evidence, and gives "cat (pid 81)"; or NULL. */
const char *finding_other(const struct scene *scene, struct finding *finding, const piece_list *pieces,
			  const char *key);

/* estimates.c */
static inline bool scene_is_inferred(const struct scene *scene)
{
	return scene->timeline->run->flags & RUN_INFERRED;
}

/* Adds a count to the evidence, and gives it in words: "1,234,567". Where the recording has only an estimate,
 * the key begins with "estimated_" and the words are "about 1,200,000"; where it has nothing, they are
 * "many". */
const char *finding_count(const struct scene *scene, struct finding *finding, const char *key,
			  uint64_t count);
/* The same for what switches count, such as threads. If those were polled: "least_", and "at least 12". */
const char *finding_count_seen(const struct scene *scene, struct finding *finding, const char *key,
			       uint64_t count);

/* context.c */
/* Says how the path came to the finding: who was waiting for it, and behind which lock. */
void finding_add_context(const struct scene *scene, struct finding *finding);
/* The runtime whose nameless code takes at least `least` of the pieces' time; or NULL. */
const struct runtime *nameless_runtime(const struct scene *scene, const piece_list *pieces, uint64_t least);

/* steps.c */
const void *key_step(const struct piece *piece);
/* "`cc -c a.c` < `make -C lib`", or NULL. */
const char *step_starters(const struct scene *scene, const struct step *step);
/* Names the command that the finding is in, or the longest of them. */
void finding_add_steps(const struct scene *scene, struct finding *finding);

enum breadth {
	BREADTH_UNKNOWN,
	BREADTH_NARROW, /* CPUs were to spare. */
	BREADTH_FULL,
	BREADTH_CROWDED, /* The run queued behind itself. */
};

/* For a run of several processes, says how many CPUs it kept busy. */
enum breadth finding_add_breadth(const struct scene *scene, struct finding *finding);

/* work.c */
/* Says what kind of work computing is. True if that has given the advice. */
bool finding_add_work(const struct scene *scene, struct finding *finding);
/* Where the time goes on calls about one file after another, says so and gives the advice. False otherwise.
 */
bool finding_add_files(const struct scene *scene, struct finding *finding);

/* causes/disk_read.c */
bool is_direct_read(const struct moment *is);

/* phrases.c */
/* A long path loses its folders. */
const char *short_name(const char *name);
/* "a, b and c" of the keys, which are texts; leaves out those of little weight. NULL if there are none. */
const char *list_keys(const struct scene *scene, ranking keys);
const char *thread_label(const struct scene *scene, const struct thread *thread);
/* The user's own nearest function, with its line; or NULL. */
const char *place_label(const struct scene *scene, const struct stack *stack);
/* "the lock cache_mutex", or "a Java monitor". */
const char *lock_label(const struct scene *scene, const char *name);
const char *call_label(const struct scene *scene, int32_t call);
const char *errno_label(int code);
/* A command that shows more: `reader` is what follows "sonde", such as "report --callers malloc". */
const char *next_reading(const struct scene *scene, const char *reader);
/* A command that sums up the system calls. */
const char *next_calls(const struct scene *scene);
/* "-p 812", or the command line. */
const char *target_words(const struct scene *scene);

/* floods.c */
void floods_survey(struct scene *scene);
/* Whether the time is the price of the call that the moment names, in a thread that makes many. */
bool pays_for_call(const struct scene *scene, const struct moment *is);
/* Adds up the calls of the whole run that are like those in `pieces`: same call, outcome and, if
 * `by_object`, object. */
struct call_total calls_like(const struct scene *scene, const piece_list *pieces, bool by_object);
/* Says how the time divides between the calls and the code that makes them. */
void finding_split_flood(const struct scene *scene, struct finding *finding);

/* outside.c */
struct outside_wait {
	const struct moment *is; /* The largest piece. */
	const char *object;      /* For a sentence; NULL if there is none. */
	const char *waits;       /* As from finding_waits. */
	const char *other;       /* As from finding_other. */
};

/* Fills in the evidence, the stack and the next command. */
struct outside_wait finding_outside(const struct scene *scene, struct finding *finding,
				    const char *object_key, const char *other_key);
/* The command that asks why the other end is slow. */
const char *next_other(const struct scene *scene, const piece_list *pieces);

struct storage_wait {
	const struct moment *is;
	const char *calls; /* "212 calls of fsync on orders.log, 6.6 ms each" */
};

/* Fills in the evidence, the stack and the next command. */
struct storage_wait finding_storage(const struct scene *scene, struct finding *finding);
