/* From a linker's symbol to the name that a programmer knows. */
#pragma once

#include <stdbool.h>

/* Demangled, with no parameter list, version, hash or suffix of a compiler's clone. The caller frees it. */
char *name_readable(const char *symbol);
/* The same, with the parameters of a C++ function. */
char *name_with_parameters(const char *symbol);
bool name_is_mangled(const char *symbol);
/* Negative if `a` is the better known of two names for the same code, positive if `b` is, 0 for a tie. */
int name_compare_aliases(const char *a, const char *b);
