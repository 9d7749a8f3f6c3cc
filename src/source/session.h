/* One recording, from opening the sources to closing the file:
 * sources -> sorter -> tracker -> writer. */
#pragma once

#include "rec/reader.h"
#include "source/target.h"

struct session;

enum {
	HIT_STACK_BYTES = 16 << 10 /* Each hit takes this much of a buffer, and hits come in bursts. */
};

struct session_config {
	const char *path;  /* NULL for a temporary file. */
	uint64_t duration; /* 0 for no limit. */
	text_list counters;
	uint32_t hz;
	uint64_t period;
	uint32_t hit_stack_bytes; /* As in `struct perf_config`. */
	bool live;                /* The recording is only for session_follow, and is kept in memory. */
	bool switches;
	bool no_python;
	bool calls; /* All that `why` needs; without eBPF, much of it is inferred. */
};

struct session_summary {
	enum end_reason reason;
	uint64_t wall, samples, cut_samples, file_bytes;
	const char *counter;
	text_list warnings;
};

/* Attaches to the target and releases it. If this fails, a started command has not run. */
struct error *session_start(const struct session_config *config, struct target *target, struct session **out);
/* Records until the target ends, the time is up or a signal comes. With `calls` it also returns, with
 * `*over` false, when the target has come to a standstill; the recording so far can then be read. */
struct error *session_run(struct session *session, bool *over);
/* In place of session_run, for a caller with work of its own: waits a moment, at most until `until` or until
 * `wake_fd` is readable, and takes in what has come. */
struct error *session_step(struct session *session, uint64_t until, int wake_fd, bool *over);
/* Adds a tick, and has everything up to it written soon. */
struct error *session_flush(struct session *session);
/* The recording of a live session, for recording_follow. The caller drops it, and follows it only while the
 * session lives. */
struct error *session_follow(struct session *session, struct recording **out);
/* Detaches and completes the file. `deadlock` says that the caller has seen enough. */
struct error *session_finish(struct session *session, bool deadlock);
/* Valid once finished, and as long as the session. */
const struct session_summary *session_summary(const struct session *session);
struct error *session_read(struct session *session, struct recording **out);
void session_drop(struct session **owner);
