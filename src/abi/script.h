/* What a compiled script, the routines of bpf/routines.bpf.c and the runtime say to each other. */
#pragma once

#include "abi/probe.h"

/* A routine takes a pointer to this, and leaves its result there. */
struct routine_call {
	__u64 value;
};

/* For the routine that names a kernel stack. It comes with the size of the frames as its value. */
struct routine_frames {
	struct routine_call call;
	__u64 frames[PROBE_KERNEL_FRAMES];
};

/* A stack's id is never one of these. */
enum {
	STACK_NONE,
	STACK_LOST,
};

/* The one value of a map that the runtime has in its own memory too. */
struct script_globals {
	__u64 running; /* Probes other than BEGIN and END do nothing while this is 0. */
	__u64 started; /* On the clock of `nsecs`. */
	__u64 exited, exit_code;
	__u64 apart[4];   /* What follows is written often, and would slow the readers of `running`. */
	__u64 wake_from;  /* A record wakes the reader if the ring holds this many bytes already. */
	__u64 counters[]; /* For each map, what clear() has taken off its count; then one for each trouble. */
};
