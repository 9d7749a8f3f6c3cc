/* What the parts of the ptrace engine share. */
#pragma once

#include <signal.h>
#include <sys/ptrace.h>

#include "base/map.h"
#include "os/proc.h"
#include "source/copy.h"
#include "source/ptrace/inject.h"
#include "source/tracing.h"

/* A thread that sonde is the tracer of. */
struct tracee {
	pid_t pid, tid;
	pid_t parent; /* Its process, or for the first thread the parent of that. */
	char comm[16];
	uint64_t comm_time; /* When `comm` was read. */
	bool shown;         /* If not, it is held only because it has inherited the filter. */
	bool unborn;        /* It is still sonde's own child, before the exec of the command. */
	bool attaching;     /* The stop that sonde asked for is yet to come. */
	bool stopped;       /* By job control. */
	int32_t found; /* The call that attaching broke off and the kernel is about to restart, or NO_CALL. */

	bool in_call;
	int32_t call;
	uint64_t args[6];
	const struct injection *injection; /* What is being done to this call, or NULL. */
	struct map call_counts;            /* For injections_match. */
	uint64_t held_until;               /* The end of an injected delay, or 0. */
	int held_signal;

	bool entered_late;  /* It entered its call after sonde began to detach. */
	uint64_t code_seen; /* The engine's `code_changes` when its mappings were last emitted. */
};

struct engine {
	struct tracer tracer;
	const struct trace_config *config;
	struct target *target;
	struct trace_sink *sink; /* NULL once nothing more is to be shown. */
	struct error *failure;
	struct map tracees; /* Thread id to struct tracee * */
	uint64_t now;       /* When the current stop was seen. */
	int wait_status;    /* Of the started command once it has ended, else -1. */

	bool filtered;     /* The command gets the seccomp filter, so no tracee may be let go. */
	bool every_call;   /* They are stopped at each call, not only at those that the filter picks. */
	bool no_new_privs; /* The filter needed that. */
	bool leaving;      /* Each tracee is detached at its next stop. */
	uint64_t code_changes;

	struct copying *copying;
	uint8_t *stack;
};

/* ptrace, for the requests whose data is a number. */
static inline long tracee_request(const struct tracee *tracee, enum __ptrace_request request, long data)
{
	return ptrace(request, tracee->tid, NULL, data);
}

/* tracees.c: who is traced, and their events. */
struct tracee *tracee_find(const struct engine *engine, pid_t tid);
/* NULL unless sonde is the thread's tracer. */
struct tracee *tracee_add(struct engine *engine, pid_t tid);
void tracee_remove(struct engine *engine, struct tracee *tracee);
void tracee_read_comm(const struct engine *engine, struct tracee *tracee);
/* Fills in the time and the thread. */
void tracee_emit(struct engine *engine, struct tracee *tracee, struct event event);
void tracee_resume(const struct engine *engine, const struct tracee *tracee, int signal);
void engine_note(struct engine *engine, const char *format, ...) PRINTF_LIKE(2, 3);
/* Keeps the first failure, and shows nothing from then on. Accepts NULL. */
void engine_fail(struct engine *engine, struct error *err);

/* attach.c */
/* The real cause of a refusal. With `tracing`, the remedies include those that only `trace` has. */
struct error *attach_refusal(const struct proc_status *status, pid_t tid, int code, bool tracing) MUST_USE;
struct error *engine_attach(struct engine *engine);
void engine_detach(struct engine *engine);

/* stops.c: handles what waiting has reported, and lets the thread go on. */
void engine_serve(struct engine *engine, siginfo_t news);

/* calls.c */
void tracee_at_call(struct engine *engine, struct tracee *tracee);
/* Takes up the call, if any, that the first stop after attaching has broken off. */
void tracee_find_call(struct engine *engine, struct tracee *tracee);
/* At a signal: lets the call that it broke off start again, unless a handler is to run. */
void tracee_spare_call(struct tracee *tracee);
/* Before detaching. False if the thread must first leave the call that it has just entered. */
bool tracee_settle_call(struct tracee *tracee);

/* stack.c: valid until the next capture. Emits the mappings first if they may have changed. */
bool tracee_capture(struct engine *engine, struct tracee *tracee, struct capture *out);
