/* The seccomp filter that spares a started command the stops at calls that nobody asked for. */
#pragma once

#include <linux/filter.h>

#include "base/vec.h"
#include "source/tracing.h"

enum {
	FILTER_MARK = 0x50de /* Tells its stops from those that the program's own filter asks for. */
};

/* Why the engine must see a call, whether or not it is shown. */
enum call_role {
	ROLE_NONE,
	ROLE_CLONE, /* It could make a child that is not traced. */
	ROLE_CLONE3,
	ROLE_PRCTL, /* It could rename the thread, or add a filter that outranks sonde's. */
	ROLE_SECCOMP,
	ROLE_MAPS, /* It could map code, which matters for stacks. */
};

typedef VEC(struct sock_filter) filter_program;

enum call_role call_role(int32_t call);
bool filter_suits(const struct trace_config *config, const struct target *target);
void filter_build(const struct trace_config *config, filter_program *into);
