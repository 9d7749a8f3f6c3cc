/* A runtime may list its generated code only when it ends, as Java does, long after the chunks with that code
 * were written. Those sites are named again at the end, in the last chunk, which readers look at first. */
#pragma once

#include "rec/encode.h"

/* A namer that passes on what another says, and remembers the generated code that had no name. */
struct late_namer {
	struct namer namer;
	struct namer *source;
	struct map unnamed; /* A set of sites. */
};

struct late_namer late_namer_of(struct namer *source);
/* Adds a LATE_NAME event for each site that has gained a name. */
void late_namer_add(struct late_namer *late, struct chunk *chunk);
void late_namer_free(struct late_namer *late);
