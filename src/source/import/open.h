/* Opens a profile in any format that sonde reads. The first bytes choose the reader. */
#pragma once

#include "rec/reader.h"

/* `path` may be a pipe, or "-" for stdin, and must outlive the recording. With `progress`, a long replay
 * shows a bar on a terminal. */
struct error *profile_file_open(const char *path, bool progress, struct recording **out);
