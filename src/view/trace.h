/* Shows a trace: as strace's lines, as perf trace's, or as JSON; and its summaries. */
#pragma once

#include "model/trace_fold.h"
#include "model/trace_totals.h"
#include "out/json.h"
#include "probe/hits.h"
#include "view/trace_stream.h"

enum trace_dialect {
	DIALECT_SONDE,
	DIALECT_STRACE,
	DIALECT_PERF,
	DIALECT_JSON
};

enum trace_message {
	MESSAGE_ATTACH = 1,
	MESSAGE_EXIT = 2,
	MESSAGE_PERSONALITY = 4,
	MESSAGE_THREAD_EXEC = 8,
	MESSAGE_PATH = 16
};

struct fd_set_spec {
	bool inverted;
	pid_list listed;
};

struct trace_display {
	enum trace_dialect dialect;
	struct print_options print;
	uint8_t clock; /* 1 the time of day, 2 with microseconds, 3 since 1970. For perf, any: since the boot.
			*/
	bool relative, durations, stacks;
	bool to_file;   /* strace words its prefix differently then. */
	bool always_id; /* Even while there is one thread. */
	bool bracketed_id;
	uint32_t quiet; /* enum trace_message */
	size_t column;  /* Of the "=". */
	struct fd_set_spec dump_reads, dump_writes;
};

struct trace_view {
	struct trace_listener listener;
	void (*folded)(struct trace_listener *listener, const struct folded_run *run);
	const struct trace_display *display;
	const struct run_info *run;
	const struct trace *trace;
	struct trace_stream *stream;

	uint32_t open_tid; /* Whose line has no end yet, or 0. */
	uint64_t previous; /* The time of the last line. */
	struct {
		time_t second;
		char text[16];
	} day;
	struct buffer scratch;
	struct hit_reader hits;
};

/* Each fills in the functions of a view whose other members are set. */
void trace_view_as_text(struct trace_view *view);
void trace_view_as_perf(struct trace_view *view);
void trace_view_as_json(struct trace_view *view);

static inline struct trace_view *view_of(struct trace_listener *listener)
{
	return CONTAINER_OF(listener, struct trace_view, listener);
}

/* Ends an open line as unfinished, and begins the next with the id and the time that were asked for. */
void trace_begin_line(struct trace_view *view, uint32_t tid, uint64_t time);
/* Closes the arguments, and goes to where the result is to stand. */
void trace_put_equals(const struct trace_view *view);

/* Begins an object that tells when and in which thread `about` happened. */
struct json trace_json_line(const struct trace_view *view, const char *type, const struct event *about);
/* Passes on what a decoder has written into `scratch`. */
void trace_json_scratch(struct trace_view *view);

/* trace_details.c: what follows a call's line. */
void trace_put_dump(const struct trace_view *view, const struct call *call);
void trace_put_stack(const struct trace_view *view, const struct stack *stack);
/* "[function+0x12] => /file@0x400" */
void trace_put_fault(const struct trace_view *view, const struct event *event);
/* sched:sched_wakeup(comm: "sh", pid: 81) */
void trace_put_hit(struct trace_view *view, const struct event *event);
void trace_put_loss(struct trace_stream *stream, const struct event *event);

/* trace_summary.c and trace_json.c */
void trace_summary_text(FILE *out, const struct trace_totals *totals, enum totals_order order);
void trace_summary_json(FILE *out, const struct trace_totals *totals, enum totals_order order);
