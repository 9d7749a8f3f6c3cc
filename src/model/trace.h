/* Pairs the entries of system calls with their exits, keeps what the filter asks for, and tells a listener.
 * What it tells depends on the events alone, never on the clock, so a replay repeats the live run. */
#pragma once

#include "base/lists.h"
#include "base/map.h"
#include "rec/event.h"
#include "syscall/plans.h"
#include "syscall/print.h"

enum call_status {
	STATUS_SUCCESSFUL,
	STATUS_FAILED,
	STATUS_UNFINISHED,  /* The thread ended in it. */
	STATUS_UNAVAILABLE, /* Its exit was lost. */
	STATUS_DETACHED,    /* Tracing ended in it. */
	STATUS_COUNT
};

enum {
	EVERY_STATUS = (1 << STATUS_COUNT) - 1
};

extern const char *const call_status_names[STATUS_COUNT];

struct trace_filter {
	struct call_set calls;
	uint32_t statuses; /* A bit for each call_status. */
	uint64_t signals;  /* Bit 0 is signal 1. */
	text_list paths;   /* Empty for any. */
	uint64_t slower;   /* Only calls that take at least this long. */
};

/* A thread, and the call that it is in or has just left. */
struct trace_thread {
	uint32_t pid, tid;
	char comm[16];

	struct call call;
	const struct stack *stack; /* At the entry, or NULL. */
	uint64_t start, end;
	enum call_status status;
	bool in_call;
	bool entry_lost; /* Its arguments and its start are unknown. */
	bool found;      /* It began before `start`, when tracing did. */
	bool announced;  /* The listener was told that it began. */
	bool injected, delayed;
	bool mode_changed; /* One of this call and the last is a 32-bit call. */
	struct buffer entry_bytes;
};

static inline bool call_returned(const struct trace_thread *thread)
{
	return thread->status == STATUS_SUCCESSFUL || thread->status == STATUS_FAILED;
}

static inline uint64_t call_duration(const struct trace_thread *thread)
{
	return thread->end - thread->start;
}

struct trace_listener {
	/* A call that has not ended yet. Not every call is announced. */
	void (*began)(struct trace_listener *listener, const struct trace_thread *thread);
	void (*ended)(struct trace_listener *listener, const struct trace_thread *thread);
	/* Every other event that passes the filter. */
	void (*happened)(struct trace_listener *listener, const struct event *event);
};

struct trace {
	const struct trace_filter *filter;
	struct trace_listener *listeners[2]; /* Either may be NULL. */
	/* A call is announced at the first tick after it has lasted this long, or with 0 at its entry. */
	uint64_t patience;
	struct map threads; /* The living, by id */
	struct trace_thread *recent;
	uint64_t now;
};

void trace_init(struct trace *trace, const struct trace_filter *filter, uint64_t patience);
void trace_observe(struct trace *trace, const struct event *event);
/* Ends the calls that are still open, as detached. */
void trace_finish(struct trace *trace);
void trace_free(struct trace *trace);

/* What the call works on: the path of its descriptor, or the path that it names. Empty if neither. */
struct bytes call_subject(const struct call *call);
