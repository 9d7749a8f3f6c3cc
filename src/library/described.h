/* Prototypes from DWARF. */
#pragma once

#include "abi/library.h"

#include "base/buffer.h"
#include "sym/dwarf_unit.h"

/* Appends the text of prototype.h for a function's entry. False if it cannot be trusted. */
bool prototype_describe(Dwarf_Die *function, struct buffer *into);
