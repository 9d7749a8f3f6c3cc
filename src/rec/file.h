/* The file that a recording is written to. */
#pragma once

#include "base/error.h"

struct recording_file {
	int fd;
	const char *name;
	struct writable *made; /* Where sonde has made it, or NULL. */
	bool replaced;         /* What was there is now NAME.old. */
};

/* A new file with mode 0600; what was there is kept as NAME.old. A device, the user's FIFO or /dev/stdout is
 * written as it is. A NULL `path` gives a file with no name, which vanishes with sonde. */
struct error *recording_file_create(struct recording_file *file, const char *path);
struct error *recording_file_in_memory(struct recording_file *file);
/* For a recording that never began: removes it, and puts the previous one back. */
void recording_file_undo(struct recording_file *file);
void recording_file_close(struct recording_file *file);
