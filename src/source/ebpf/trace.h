/* What the files of the eBPF tracing engine share. One thread moves the ring's records to a spool; the
 * caller's thread turns them into events, as slowly as the sink wants. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "abi/trace.h"
#include "os/spool.h"
#include "source/ebpf/loader.h"
#include "source/ebpf/unwinder.h"
#include "source/pieces.h"
#include "source/processes.h"
#include "source/tracing.h"

/* The draining thread's own, while it runs. */
struct drain {
	pthread_t thread;
	_Atomic uint64_t *consumed;
	const _Atomic uint64_t *produced;
	const uint8_t *records; /* Mapped twice in a row, so that none wraps. */
	int ready_fd;
	uint64_t deadline;
	atomic_bool abandoned; /* Nobody reads the spool any more. */
};

struct traced_thread {
	uint32_t pid, tid;
	char comm[PROBE_COMM_BYTES + 1];
	uint64_t latest; /* The time of its latest event. */
	bool in_call;
	bool has_gaps; /* Its entry was reported with memory missing. */

	/* What has come ahead of the record that it belongs to. */
	struct buffer parts, retried, stack;
	struct buffer fds[TRACE_KNOWN_FDS]; /* Each as last spelled. */
	struct trace_map faulted;
	struct buffer faulted_path;

	VEC(struct trace_note) signals; /* Sent during its call, and shown after it. */
	struct trace_exit killed;       /* Shown only if it turns out that a signal caused it. */
};

struct engine {
	struct tracer tracer;
	const struct trace_config *config;
	struct target *target;
	struct tracer_bpf *programs;
	VEC(struct bpf_link *) fault_links;
	struct drain drain;
	struct spool *spool;

	struct trace_sink *sink;
	struct error *failure;
	struct map threads; /* Thread id to a pointer to `struct traced_thread` */
	struct map groups;  /* Process id to `struct group` */
	struct traced_thread *recent;
	struct buffer data, repair, merged; /* Series of `struct copied`. */
	struct copying *copying;
	uint64_t losses_reported;

	/* With stacks: */
	struct unwinder unwinder;
	struct processes processes;
};

struct group {
	uint32_t threads;
	bool leader_ended;
};

/* Takes the next record off the spool's bytes, with the ring's header and padding. Empty if it is not whole
 * yet. */
struct bytes record_next(struct bytes *records);

/* trace_load.c */
struct error *programs_load(struct engine *engine);
struct error *programs_attach(struct engine *engine);
void programs_detach(struct engine *engine);

/* trace_drain.c */
struct error *drain_open(struct engine *engine);
/* The thread ends by itself when tracing is over: it detaches the programs and closes the spool. */
struct error *drain_start(struct engine *engine);
void drain_join(struct engine *engine);
void drain_close(struct drain *drain);

/* trace_found.c */
/* Traces the named processes, and replaces `census` with a `struct trace_census` for each thread. */
struct error *found_adopt(struct engine *engine, struct buffer *census);
void found_report(struct engine *engine, struct bytes census);

/* trace_records.c */
/* What is known of the records that follow those at hand. */
enum outlook {
	MORE_READY,
	CAUGHT_UP,
	NO_MORE
};

/* Emits the events of as many records as it can, and takes those off `records`. */
void records_translate(struct engine *engine, struct bytes *records, enum outlook outlook);

/* trace_calls.c */
/* The pieces that came for this record, as a series of `struct copied`; valid until the next call. */
struct bytes pieces_collect(struct engine *engine, struct traced_thread *thread,
			    const struct trace_head *head, struct bytes pieces);
void pieces_convert(struct engine *engine, struct traced_thread *thread, struct bytes pieces,
		    struct buffer *into);
/* `repair` is a second copy of the entry's memory, or empty. */
void call_entered(struct engine *engine, struct traced_thread *thread, struct bytes record,
		  struct bytes repair);
void call_left(struct engine *engine, struct traced_thread *thread, struct bytes record);

/* trace_gaps.c */
/* Makes `engine->repair` a second copy of the memory of an entry with TRACE_UNREAD, if there is one. False if
 * it is better to wait for more records. */
bool gaps_seek_repair(struct engine *engine, struct bytes entry, struct bytes later, enum outlook outlook);
/* Appends `first`, and the memory of `second` that it lacks. */
void gaps_merge(struct bytes first, struct bytes second, struct buffer *into);

/* trace_fds.c */
void fd_spell_path(const struct trace_fd *fd, struct buffer *into);
/* Appends COPIED_FD, and COPIED_FD_DETAIL if it is wanted and there is any. */
void fd_spell(const struct trace_fd *fd, bool detail, struct buffer *series);

/* trace_threads.c */
struct traced_thread *thread_for(struct engine *engine, uint32_t tid);
/* Fills in who the event is about, and passes it on unless the sink has failed. */
void thread_emit(struct engine *engine, struct traced_thread *thread, struct event *event);
void engine_emit(struct engine *engine, const struct event *event);
void thread_noted(struct engine *engine, const struct trace_note *note);
void thread_show_signals(struct engine *engine, struct traced_thread *thread);
/* Shows the signals that have waited too long for a call to end. */
void threads_show_signals(struct engine *engine, uint64_t sent_before);
void threads_free(struct engine *engine);

static inline bool needs_mappings(const struct trace_config *config)
{
	return config->stacks || config->minor_faults || config->major_faults;
}

static inline int32_t trace_call(const struct trace_head *head)
{
	return head->call | (head->flags & TRACE_COMPAT ? CALL_COMPAT : 0);
}
