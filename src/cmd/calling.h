/* What sonde calls and sonde ltrace have in common. */
#pragma once

#include "cmd/watching.h"
#include "library/selection.h"

enum calls_engine {
	CALLS_AUTO,
	CALLS_AGENT,
	CALLS_UPROBES
};

struct calls_args {
	struct watching_args watching;
	struct selection_spec selection;
	const char *output, *input, *save, *string_limit;
	uint64_t indent, column;
	int engine;
	uint8_t clock;
	bool follow, no_follow, system_calls, no_signals;
	bool summary_only, summary;
	bool relative, durations, demangle, json, stdio;
};

struct error *calling_run(struct invocation *call);
