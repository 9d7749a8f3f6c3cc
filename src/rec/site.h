/* Stacks on their way into a recording: first captured, then placed in modules, then named. */
#pragma once

#include "abi/python.h"
#include "abi/unwind.h"
#include "base/cursor.h"
#include "rec/stack.h"

struct python_capture {
	const struct python_frame *frames; /* Innermost first. */
	uint32_t count;
	enum python_outcome outcome;
	bool late;  /* They were read from outside, after the native frames. */
	bool loose; /* And the thread may have moved on in between. */
};

/* What a source took of a stack, innermost frame first. */
struct capture {
	const uint64_t *kernel; /* The sampled address, then return addresses. */
	const uint64_t *user; /* Frames already unwound, each at its look-up address (see `struct frame`). */
	uint32_t kernel_count, user_count;
	enum unwind_outcome outcome;
	/* If the outcome is UNWIND_MORE: the frame that follows `user`, and the stack from `memory_start` up.
	 */
	struct unwind_regs regs;
	uint64_t memory_start;
	struct bytes memory;
	struct unwind_file missing; /* The file at `regs.pc`, if the source would like its table. */
	struct python_capture python;
};

/* A place in code. `address` is as in `struct frame`. */
struct site {
	const struct module *module;
	uint64_t address;
};

/* A stack of sites, innermost first. */
struct trail {
	const struct site *sites;
	size_t count;
	bool cut;
};

enum {
	INLINE_DEPTH_MAX = 64
};

struct site_name {
	const char *function; /* NULL if no symbol covers the site. */
	const char *file;     /* Or NULL. */
	uint32_t line;
};

/* What is at a site: at least one name, the innermost inlined function first and the real one last. */
struct site_names {
	struct site_name names[INLINE_DEPTH_MAX];
	uint32_t count;
	uint64_t symbol_offset; /* From the function's start, if that is known, with or without a name. */
	bool unoptimised;
};

/* Code that nothing names is gathered under one function for its module, which starts at address 0. */
static inline bool site_is_nameless(struct site site, const struct site_names *names)
{
	return !names->names[0].function || names->symbol_offset == site.address;
}
