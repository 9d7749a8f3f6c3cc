/* Pairs the entries of library calls with their returns, nests them, and adds them up. As with system calls,
 * what it tells depends on the events alone. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "library/print.h"
#include "rec/event.h"

enum call_fate {
	FATE_OPEN,
	FATE_RETURNED,
	FATE_LEFT,      /* By a jump, an exception, an exec, or the end of the thread. */
	FATE_UNWATCHED, /* Its return cannot be seen. */
	FATE_DETACHED,  /* Tracing ended in it. */
};

/* A call of a function, or with no `symbol` a system call. */
struct nested_call {
	const char *symbol, *callee, *caller, *prototype;
	uint32_t flags; /* enum library_flag */
	int32_t number; /* Of a system call. */
	uint64_t place, start, end;
	uint32_t depth;
	enum call_fate fate;
	bool announced;
	bool entry_unseen; /* It returned a second time, on another stack, or began before tracing. */
	uint32_t words_size, data_size;
	size_t saved_at; /* Where its thread keeps them. */
	/* Valid while a listener has it. */
	struct library_side entry, exit;
};

struct calling_thread {
	uint32_t pid, tid;
	char comm[16];
	VEC(struct nested_call) calls;
	struct buffer saved;
};

struct library_listener {
	/* A call that has made another, or with `slow` has lasted long. Not every call is announced. */
	void (*began)(struct library_listener *listener, const struct calling_thread *thread,
		      const struct nested_call *call, bool slow);
	void (*ended)(struct library_listener *listener, const struct calling_thread *thread,
		      const struct nested_call *call);
	void (*happened)(struct library_listener *listener, const struct event *event);
};

/* The texts are interned. */
struct function_key {
	const char *symbol;
	const char *callee; /* Only for a library's function that is traced at its start. */
	int64_t number;
};

struct function_total {
	uint64_t count;
	uint64_t time; /* Of the calls that returned; a recursion counts once. */
};

struct library_trace {
	struct library_listener *listener; /* Or NULL. */
	bool sums;
	struct map threads, totals;
	struct calling_thread *recent;
	uint64_t now;
};

void library_trace_init(struct library_trace *trace, struct library_listener *listener, bool sums);
void library_trace_observe(struct library_trace *trace, const struct event *event);
/* Ends the calls that are still open, as detached. */
void library_trace_finish(struct library_trace *trace);
void library_trace_free(struct library_trace *trace);

struct function_key function_key_of(const struct nested_call *call);
/* For a system call. */
struct call system_call_of(const struct nested_call *call);
