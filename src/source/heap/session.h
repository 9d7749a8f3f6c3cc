/* One heap recording, from starting the engine to closing the file. */
#pragma once

#include "rec/file.h"
#include "source/heap/engine.h"
#include "sym/symbolizer.h"

struct heap_session {
	struct heap_engine *engine;
	struct target *target;
	struct recording_file file;
	struct symbolizer *symbolizer;
	struct writer *writer;
	struct run_info run;
};

/* With `engine` and `target` set. Releases the target. If this fails, a started command has not run. */
struct error *heap_session_start(struct heap_session *session, const char *path);
/* Records until the target ends, a signal comes or `duration`, unless it is 0, is over. Completes the file.
 */
struct error *heap_session_run(struct heap_session *session, uint64_t duration);
/* Drops the engine too, but not the target. */
void heap_session_drop(struct heap_session *session);
