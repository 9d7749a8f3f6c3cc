/* The file that a recording is written to. */
#pragma once

#include "base/error.h"

struct recording_file {
	int fd;
	const char *name;
	bool created;   /* By sonde, at `name`. */
	char *previous; /* Where the file that was there has gone, or NULL. */
};

/* A new file with mode 0600; one that was there is kept as NAME.old. A device or a FIFO is written as it
 * is. A NULL `path` gives a file with no name, which vanishes with sonde. */
struct error *recording_file_create(struct recording_file *file, const char *path);
struct error *recording_file_in_memory(struct recording_file *file);
/* For a recording that never began: removes it, and puts the previous one back. */
void recording_file_undo(struct recording_file *file);
void recording_file_close(struct recording_file *file);
