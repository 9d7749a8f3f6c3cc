/* Opens a profile in any format that sonde reads. The first bytes choose the reader. */
#pragma once

#include "rec/reader.h"
#include "source/import/input.h"

/* `path` may be a pipe, or "-" for stdin, and must outlive the recording. */
struct error *profile_file_open(const char *path, struct input_use use, struct recording **out);
