/* Keeps a started command away from a terminal that sonde draws on. */
#pragma once

#include <unistd.h>

#include "base/error.h"

struct diversion {
	int kept;                     /* What the command wrote to the terminal; -1 at first. */
	int saved[STDERR_FILENO + 1]; /* sonde's own streams meanwhile, or 0. */
};

/* Until diversion_end, a child reads nothing where it would read the terminal, and writes to a temporary file
 * where it would write there. */
struct error *diversion_begin(struct diversion *diversion);
void diversion_end(struct diversion *diversion);
/* Writes out what was kept. */
void diversion_drop(struct diversion *diversion);
