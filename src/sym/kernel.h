/* The names of the kernel's functions. */
#pragma once

#include "base/buffer.h"
#include "sym/spans.h"

/* The kernel under which a recording was made. What is unknown is empty. */
struct kernel_origin {
	const char *release;
	struct bytes build_id;
	const char *anchor; /* A symbol, which tells where the kernel was loaded. */
	uint64_t anchor_address;
	uint64_t start, size; /* Of its code, without modules. */
};

/* Addresses that stand for time in the kernel where its functions cannot be seen. */
enum {
	KERNEL_MARK_ANY = 0x10,
	KERNEL_MARK_FAULT = 0x20
};

/* All zeros is the empty table. */
struct kernel_symbols {
	span_list spans; /* A value is an offset in `names`. */
	struct buffer names;
	uint64_t shift; /* From a recorded address to the list's. */
};

/* `path` is in the form of /proc/kallsyms. */
struct error *kernel_symbols_read(struct kernel_symbols *symbols, const char *path);
/* Replaces the table, unless `origin` is another build. It may be NULL. */
struct error *kernel_symbols_read_running(struct kernel_symbols *symbols, const struct kernel_origin *origin);
/* From perf's cache, if that has a copy, which is quicker. Leaves out the modules, as the copy may be from
 * another boot. */
void kernel_symbols_read_cached(struct kernel_symbols *symbols, const struct kernel_origin *origin);
/* The symbol as stored, or NULL. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset);
void kernel_symbols_free(struct kernel_symbols *symbols);
