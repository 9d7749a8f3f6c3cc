/* The stubs through which a module calls into other modules. */
#pragma once

#include "sym/symtab.h"

/* The stub that covers the address: its start, and the symbol that it leads to. `functions` names the
 * targets that are indirect functions of the module itself. */
bool plt_find(const struct image *image, const struct symbol_index *functions, struct link_addr addr,
	      struct symbol *out);
/* Likewise, but with its size and no name. */
bool plt_extent(const struct image *image, struct link_addr addr, struct symbol *out);
/* The symbol whose address the loader puts at `slot`, or "". Where it puts an address in the module itself,
 * that is stored in `addend`. */
const char *plt_slot(const struct image *image, struct link_addr slot, struct link_addr *addend);
