/* One trace, from choosing the engine to closing the recording:
 * engine -> (tracker, for stacks) -> (recording) -> sink. */
#pragma once

#include "source/tracing.h"

struct trace_session;

enum trace_engine {
	ENGINE_AUTO,
	ENGINE_EBPF,
	ENGINE_PTRACE
};

/* What the recording of any trace says, if it begins now. */
void trace_run_describe(struct target *target, struct run_info *run);

/* Attaches. `*engine` says what is wanted, and then what was chosen. `save` is a path or NULL. */
struct error *trace_session_open(const struct trace_config *config, struct target *target,
				 enum trace_engine *engine, const char *save, struct trace_session **out);
const struct run_info *trace_session_run_info(const struct trace_session *session);
/* As a tracer's `run`, but stacks arrive with their names, and TICK and END events are added. */
struct error *trace_session_run(struct trace_session *session, struct trace_sink *sink);
void trace_session_drop(struct trace_session **owner);
