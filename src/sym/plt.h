/* The stubs through which a module calls into other modules. */
#pragma once

#include "sym/symtab.h"

/* The stub that covers the address: its start, and the symbol that it leads to. `functions` names the
 * targets that are indirect functions of the module itself. */
bool plt_find(const struct image *image, const struct symbol_index *functions, struct link_addr addr,
	      struct symbol *out);
