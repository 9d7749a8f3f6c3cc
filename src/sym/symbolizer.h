/* Gives names to sites: symbols, lines and inlined calls. One thread uses it. */
#pragma once

#include "rec/writer.h"
#include "sym/image.h"
#include "sym/kernel.h"

/* A module while it is being recorded. The module of every site given to the symboliser is one of these. */
struct binary {
	struct module module; /* `id` is unique and counts from 0; `path` has no " (deleted)". */
	struct image *image;  /* For a MODULE_FILE; NULL if the file could not be opened. */
	/* For a MODULE_JIT, the process, and its id in its own pid namespace. For a MODULE_FILE, the first
	 * process that mapped it, under whose root its debug file may lie. It may have ended.
	 * `pid` is 0 for a process in another tool's file, and for a MODULE_JIT of sonde's own process. */
	pid_t pid, inner_pid;
	uid_t user; /* For a MODULE_JIT, whose map file to trust once the process has ended; 0 if unknown. */
	int tmp_folder;     /* For a MODULE_JIT, a descriptor of the process's own /tmp; or 0. */
	bool no_dwarf;      /* Symbols are all that is wanted. */
	const char *caveat; /* A warning to give once any of its code is named, or NULL. */
};

/* In place of a binary, a site in a MODULE_SCRIPT has a module for its function alone. Its `id` is unused. */
struct script_function {
	struct module module;
	const char *name;
	uint32_t first_line; /* Or 0. */
};

struct symbolizer;

struct symbolizer *symbolizer_new(void);
void symbolizer_drop(struct symbolizer **owner);
/* Its `name` and `next_warning` are the way to use it. */
struct namer *symbolizer_namer(struct symbolizer *symbolizer);

/* A symbol, or what the unwind data gives in place of one. */
struct code_extent {
	uint64_t start, size; /* As in `struct site`. */
	bool is_stub;         /* Of the procedure linkage table. */
	bool is_cold;         /* A part that the compiler has moved out of its function. */
};

/* For sites in a MODULE_FILE, these give a part each of what `name` does, and read no more than that needs.
 */
bool symbolizer_extent(struct symbolizer *symbolizer, struct site site, struct code_extent *out);
/* NULL if no symbol covers it. The caller frees it. */
char *symbolizer_function_name(struct symbolizer *symbolizer, struct site site);
/* As the linker has it, or NULL. */
const char *symbolizer_symbol(struct symbolizer *symbolizer, struct site site);
/* The innermost file, valid until the next call, and line; no function. */
struct site_name symbolizer_line(struct symbolizer *symbolizer, struct site site);
bool symbolizer_has_lines(struct symbolizer *symbolizer, const struct module *module);
/* Keeps what symbolizer_line has found in separate debug files, for later runs. */
void symbolizer_keep_lines(struct symbolizer *symbolizer);

/* Starts to read the kernel's symbols in the background, which takes the kernel some 50 ms. Call it before
 * any naming, if kernel sites are to come. */
void symbolizer_prepare_kernel(struct symbolizer *symbolizer);
/* Names the code of that kernel in place of the running one's. Call it first; `origin` must stay. */
void symbolizer_use_kernel(struct symbolizer *symbolizer, const struct kernel_origin *origin);
