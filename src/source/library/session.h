/* One trace of library calls: engine (and a trace of system calls) -> (recording) -> sink. */
#pragma once

#include "source/library/engine.h"
#include "source/tracing.h"

struct library_session;

/* Attaches. `save` is a path or NULL. The other arguments must outlive the session. */
struct error *library_session_open(const struct library_config *config, struct library_engine *engine,
				   struct target *target, const char *save, struct library_session **out);
const struct run_info *library_session_run_info(const struct library_session *session);
/* Releases the target, and traces it until it is over. TICK and END events are added. */
struct error *library_session_run(struct library_session *session, struct trace_sink *sink);
void library_session_drop(struct library_session **owner);
