/* Room on disk for what would otherwise make memory grow with the length of a run. */
#pragma once

#include "base/error.h"

/* A file with no name, in TMPDIR or /var/tmp; in memory if neither can be written. */
struct error *scratch_open(int *fd);
