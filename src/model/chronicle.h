/* A profile that keeps its times: what each thread did when, in slots as fine as a bounded size allows. */
#pragma once

#include "model/profile.h"

enum stretch_kind {
	STRETCH_WAITING,
	STRETCH_PREEMPTED,
	STRETCH_QUEUED,   /* The end of a wait: woken, and not yet on a CPU. */
	STRETCH_STARTING, /* From its birth to its first CPU, which no measure counts. */
	STRETCH_SAMPLES,  /* Plus the counter's place in the profile's list. */
};

/* Like samples or waits. Their cost is taken as spread evenly over their slots. */
struct stretch {
	const struct stack *stack; /* Or NULL. A wait's ends at its last user frame. */
	uint32_t first, last;      /* Slots. */
	uint32_t thread, kind, use, unused;
};

/* A system call and what it works on. */
struct use {
	const char *object; /* Or NULL. */
	int32_t call;
	uint32_t object_kind;
};

struct chronicled_thread {
	uint32_t pid, tid;
	const char *name;
	uint32_t first, last; /* The slots of its life. */
	uint64_t born;        /* When, until its next event. */
	uint32_t waits_in;    /* The use of its latest wait. */
};

struct wake_up {
	uint32_t slot, waker, woken;
};

struct call_count {
	uint32_t first, last, thread, use;
	uint64_t calls, failures, total;
};

/* Threads and uses are referred to by their places here. Use 0 is no call. */
struct chronicle {
	uint64_t start, grain; /* The time of slot 0, and the nanoseconds of each. */
	uint32_t slots;
	VEC(struct chronicled_thread) threads;
	struct map uses;      /* struct use to its place */
	struct map stretches; /* struct stretch to struct cost */
	struct map wake_ups;  /* struct wake_up to bool */
	VEC(struct call_count) calls;

	struct map by_tid;
	const struct profile *profile;
	struct profile_observer observer;
};

/* `profile` is loaded, and gives the recording and the filter. */
struct error *chronicle_build(struct chronicle *chronicle, const struct profile *profile);
void chronicle_free(struct chronicle *chronicle);
/* The place of the latest thread with that id, or -1. */
int64_t chronicle_thread(const struct chronicle *chronicle, uint32_t tid);
