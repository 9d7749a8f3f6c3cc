/* The name of a function that DWARF describes. */
#pragma once

#include <elfutils/libdw.h>

/* The entry that first declares the function: all its inlined and out-of-line copies lead there. */
Dwarf_Die die_declaration(Dwarf_Die die);
/* With its namespaces and classes, in the form of a demangled symbol. NULL if it has none, and otherwise
 * the caller frees it. `language` is a DW_LANG value. */
char *die_function_name(Dwarf_Die *die, int language);
