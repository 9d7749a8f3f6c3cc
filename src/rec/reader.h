/* Reads a recording. Whole chunks are replayed; what is cut or damaged is skipped and counted. */
#pragma once

#include "rec/health.h"

struct names;
struct recording;

struct importer {
	struct run_info run;
	/* As recording_replay, and ends with EVENT_END. Damage becomes notes. */
	struct error *(*replay)(struct importer *importer, struct event_sink *sink);
	void (*close)(struct importer *importer);
};

/* Whether a file is a recording, by the mark of its header or of its first chunk. */
bool recording_begins(struct bytes head);
/* Fails unless it is a profile of which at least one chunk can be read. */
struct error *recording_open(const char *path, struct recording **out);
/* The same for a trace of system calls. */
struct error *recording_open_trace(const char *path, struct recording **out);
/* And for one of library calls. */
struct error *recording_open_library(const char *path, struct recording **out);
/* A profile from an open file, which stays the caller's. `name` is for messages. */
struct error *recording_open_fd(int fd, const char *name, struct recording **out);
/* A profile in another tool's format. Takes over `importer`. */
struct recording *recording_import(const char *name, uid_t owner, struct importer *importer);
void recording_drop(struct recording **owner);

/* The owner of its file if that is a stranger, who may have written anything into it; or 0. */
uid_t recording_stranger(const struct recording *rec);
/* After a replay: with whose rights root reads the files that it names. */
uid_t recording_user(const struct recording *rec);
const struct run_info *recording_run(const struct recording *rec);
/* Gives every event to `sink` in time order. May be repeated: names and stacks keep their identity. */
struct error *recording_replay(struct recording *rec, struct event_sink *sink);
/* A profile that a writer is adding to `fd`, to be read with recording_follow alone. */
struct error *recording_live(int fd, const char *name, const struct run_info *run, struct recording **out);
/* Gives `sink` the events of the chunks that are new, interned in `names`, and frees their room in the file.
 */
struct error *recording_follow(struct recording *rec, struct names *names, struct event_sink *sink);
/* Valid after a replay. */
const struct recording_health *recording_health(const struct recording *rec);
/* After a replay, appends a sentence for each loss, damage and note. They live as long as `rec`. */
void recording_warnings(struct recording *rec, text_list *warnings);
/* Whether it was replayed to its end, and nobody has asked for those. */
bool recording_owes_warnings(const struct recording *rec);
