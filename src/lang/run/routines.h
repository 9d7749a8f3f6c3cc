/* Gets the routines of bpf/routines.bpf.c ready to be appended to a script's programs. */
#pragma once

#include "lang/emit/emit.h"

struct routines {
	struct routines_bpf *object; /* With their maps. NULL if none is used. */
	struct routine_code code[ROUTINES];
	struct btf *own_types; /* In place of the object's. */
	int types_fd;
	uint32_t function_type; /* As in struct linkage. */
};

/* `used` is indexed by routine. The types are made only if one is, or if there are loops. */
struct error *routines_open(struct routines *routines, const bool *used, bool with_loops);
void routines_close(struct routines *routines);
