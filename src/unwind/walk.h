/* Unwinds in user space, from a copy of the stack. */
#pragma once

#include "base/address.h"
#include "rec/site.h"

struct code_finder {
	/* The rule for an address. False if the address is not in executable memory. */
	bool (*find)(struct code_finder *finder, struct run_addr address, struct unwind_rule *rule);
	/* As frame_depth. May be NULL. */
	int32_t (*depth)(struct code_finder *finder, struct run_addr address);
};

/* Continues a capture whose outcome is UNWIND_MORE. Appends look-up addresses to `frames`, which holds
 * `*count` already and has room for UNWIND_FRAMES_MAX. Returns UNWIND_WHOLE or UNWIND_CUT. */
enum unwind_outcome unwind_walk(const struct capture *capture, struct code_finder *finder, uint64_t *frames,
				size_t *count);
