/* The names of the running kernel's functions. */
#pragma once

#include "base/buffer.h"
#include "sym/spans.h"

/* All zeros is the empty table. */
struct kernel_symbols {
	span_list spans; /* A value is an offset in `names`. */
	struct buffer names;
};

/* `path` is in the form of /proc/kallsyms. */
struct error *kernel_symbols_read(struct kernel_symbols *symbols, const char *path);
/* The symbol as stored, or NULL. */
const char *kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address, uint64_t *offset);
void kernel_symbols_free(struct kernel_symbols *symbols);
