/* Writes a recording. Events are encoded at once; naming, compressing and writing happen on a thread of
 * their own, so that slow debug data or a slow disk does not hold up the capture. */
#pragma once

#include "base/clock.h"
#include "rec/event.h"
#include "rec/site.h"

/* How often a recorder calls writer_flush. With the time that naming takes, it is the most that a killed one
 * loses. */
#define CHUNK_INTERVAL (400 * MILLISECOND)

struct writer;

/* Called on the writer's thread, or while that is idle. */
struct namer {
	/* The strings need last only until the next call. */
	void (*name)(struct namer *namer, struct site site, struct site_names *out);
	/* The next thing that went wrong with names, each given once, or NULL. */
	const char *(*next_warning)(struct namer *namer);
};

/* `fd`, `name`, `run`, `namer` and every module in a trail must outlive the writer. */
struct error *writer_open(int fd, const char *name, const struct run_info *run, struct namer *namer,
			  struct writer **out);
/* Events come in time order. `trail` may be NULL. */
struct error *writer_add(struct writer *writer, const struct event *event, const struct trail *trail);
/* Ends the current chunk and hands it to the thread. Reports an earlier write that failed. */
struct error *writer_flush(struct writer *writer);
/* Flushes, and waits until everything is in the file. */
struct error *writer_sync(struct writer *writer);
/* Syncs after END, and adds the names that have become known since. */
struct error *writer_finish(struct writer *writer);
/* Does not flush. */
void writer_drop(struct writer **owner);
