/* The two engines that trace system calls. For the same program both emit the same events:
 * SYSCALL_ENTER and SYSCALL_EXIT, SIGNAL, STOP, TASK, EXEC, EXIT and LOSS, each with its `comm`, in order of
 * time within each thread, and in the order of cause and effect between threads. */
#pragma once

#include "rec/event.h"
#include "source/target.h"
#include "syscall/plans.h"

struct trace_config {
	struct call_set calls;
	text_list
		points;  /* Tracepoints and probes, as counters_parse takes them. The session serves these. */
	bool follow;     /* Threads and children too, as with strace -f. */
	bool one_thread; /* Without `follow`: the named ids are threads. */
	bool counts_only; /* Nothing is copied, and the engine may give SYSCALL_TOTAL in place of each call.
			   */
	bool stacks;      /* Give each SYSCALL_ENTER a `capture`, and emit MAP events. */
	bool minor_faults, major_faults;
	uint8_t fd_detail;     /* 1 for COPIED_FD, 2 for COPIED_FD_DETAIL as well. */
	uint32_t string_limit; /* For COPY_TEXT and COPY_DATA, and for the length of arrays unless `verbose`.
				*/
	bool verbose;
	bool whole_data;                     /* COPY_DATA ignores the limit, for -e read= and write=. */
	uint64_t duration;                   /* 0 for no limit. */
	const struct injections *injections; /* Or NULL; needs ptrace. */
};

struct trace_sink {
	struct event_sink events;
	/* Nothing more is ready for now: show what is pending, also a call that has not returned. */
	struct error *(*idle)(struct trace_sink *sink);
};

struct tracer;

struct tracer_ops {
	/* Releases the target and traces it until it is over, then detaches. Sets the wait status of a
	 * started command that has ended. An error from the sink detaches too, and leaves the target running.
	 */
	struct error *(*run)(struct tracer *tracer, struct trace_sink *sink, int *wait_status);
	void (*close)(struct tracer *tracer);
};

struct tracer {
	const struct tracer_ops *ops;
};

/* Each attaches; if that fails, the target is as it was. Both arguments must outlive the tracer. */
struct error *ptrace_tracer_open(const struct trace_config *config, struct target *target,
				 struct tracer **out);
struct error *ebpf_tracer_open(const struct trace_config *config, struct target *target, struct tracer **out);

/* Adds what follows "inject=" or, with `fault`, "fault=", to `*injections`, which starts as NULL. */
struct error *injections_parse(const char *text, bool fault, struct injections **injections);
void injections_drop(struct injections **injections);

static inline void tracer_drop(struct tracer **tracer)
{
	if (*tracer)
		(*tracer)->ops->close(TAKE(*tracer));
}
