/* Runs sonde's reading commands inside this process, on bytes in memory. */
#pragma once

#include "base/buffer.h"

/* Command lines, in which @ stands for the file. Each list ends with NULL. */
extern const char *const profile_readers[], *const trace_readers[], *const calls_readers[];

struct printed {
	struct buffer out, err; /* A NUL follows each. An error is shown in `err`. */
	bool failed;
};

/* Puts the bytes into the one file in memory, and returns its path. */
const char *file_with(struct bytes contents);
struct printed reader_run(const char *line, const char *path);
void printed_free(struct printed *printed);
