/* Lines and inlined calls of one module. A unit is read when an address first falls into it. */
#pragma once

#include <elfutils/libdw.h>

#include "base/address.h"
#include "rec/site.h"
#include "sym/image.h"

struct dwarf_index;

/* `shared` is the image's dwz file, or NULL. Both must outlive the index. */
struct error *dwarf_index_open(const struct image *image, const struct image *shared,
			       struct dwarf_index **out);
void dwarf_index_drop(struct dwarf_index **owner);
/* `out` comes with one name: the function's symbol, which stays, or NULL. It is filled as far as the data
 * goes, after a failure too, with strings that last as long as the index. */
struct error *dwarf_index_find(struct dwarf_index *index, struct link_addr addr, struct site_names *out);
/* The entry of the function that covers the address. */
bool dwarf_index_function(struct dwarf_index *index, struct link_addr addr, Dwarf_Die *out);
/* The entry by which the module declares a function that it calls. Compilers write them when they optimise.
 */
bool dwarf_index_declaration(struct dwarf_index *index, const char *symbol, Dwarf_Die *out);
/* An estimate, in bytes. */
size_t dwarf_index_memory(const struct dwarf_index *index);
/* The innermost file and line alone, which takes no reading of the unit's entries. */
struct site_name dwarf_index_line(struct dwarf_index *index, struct link_addr addr);
