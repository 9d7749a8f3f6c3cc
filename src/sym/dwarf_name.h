/* The name of a function that DWARF describes. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

/* The entry that first declares the function: all its inlined and out-of-line copies lead there. */
Dwarf_Die die_declaration(Dwarf_Die die);
/* `language` is a DW_LANG value, here and below. */
bool language_is_c(int language);
/* With its namespaces and classes, in the form of a demangled symbol. NULL if it has none, and otherwise
 * the caller frees it. */
char *die_function_name(Dwarf_Die *die, int language);
