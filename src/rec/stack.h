/* Stacks as a recording gives them back. Modules, functions, frames and stacks are interned: equal ones
 * are the same pointer, and each `id` counts from 0 with no gaps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The numbers are stored in recordings. */
enum module_kind {
	MODULE_FILE,    /* An ELF file, or the vDSO. */
	MODULE_KERNEL,  /* The kernel with its modules. */
	MODULE_JIT,     /* The anonymous executable memory of one process. */
	MODULE_UNKNOWN, /* No mapping was known for the address. */
	MODULE_SCRIPT,  /* A Python source file. A frame's address and offset count lines. */
};

/* The path of a MODULE_SCRIPT whose functions are sonde's own marks. */
#define SCRIPT_MARKS "[python]"
/* The Python frames below it were read a moment later than the native frames above it. */
#define SCRIPT_LOOSE_MARK "[unconfirmed caller]"

struct module {
	uint32_t id;
	enum module_kind kind;
	const char *path;     /* As the target saw it, or "[vdso]", "[kernel.kallsyms]", "[unknown]". */
	const char *build_id; /* Hexadecimal, or NULL. */
};

enum function_flag {
	FUNCTION_UNNAMED = 1,     /* No symbol covers it; its name is "module+0xoffset". */
	FUNCTION_UNOPTIMISED = 2, /* Built with -O0. */
	FUNCTION_CUT_MARK = 4,    /* The root under which all cut stacks are gathered. */
};

struct function {
	uint32_t id;
	uint32_t flags;
	const char *name; /* Demangled; never NULL. */
	const struct module *module;
	uint32_t line; /* In a MODULE_SCRIPT its first, which tells it from others of its name; or 0. */
};

/* One level of a stack. An inlined call has a frame of its own, at the address of its host. */
struct frame {
	uint32_t id;
	uint32_t line; /* Or 0. */
	const struct function *function;
	const char *file; /* Or NULL. */
	/* The offset in a MODULE_FILE, otherwise the run-time address. For a caller it lies inside the
	 * call instruction: the return address minus one. */
	uint64_t address;
	uint64_t symbol_offset; /* From the start of the enclosing symbol. */
	bool inlined;           /* Into the frame that calls it. */
};

/* A frame and all that called it. Kernel frames lie on top of the user frames that entered them. */
struct stack {
	uint32_t id;
	uint32_t depth; /* 1 at the root. */
	const struct frame *frame;
	const struct stack *caller;       /* NULL at the root. */
	const struct stack *folded;       /* NULL unless it has a Python frame; see rec/fold.h. */
	const struct stack *first_callee; /* A short cut for names_stack; or NULL. */
	bool cut;                         /* The root is the cut mark. */
};

/* From the innermost frame outwards. */
#define STACK_EACH(level, top) for (const struct stack *level = (top); (level); (level) = (level)->caller)

static inline bool frame_in_script(const struct frame *frame)
{
	return frame->function->module->kind == MODULE_SCRIPT;
}

static inline bool frame_in_kernel(const struct frame *frame)
{
	return frame->function->module->kind == MODULE_KERNEL;
}

/* The level of the real function that holds the code of this one. */
static inline const struct stack *stack_host(const struct stack *level)
{
	while (level->frame->inlined && level->caller)
		level = level->caller;
	return level;
}
