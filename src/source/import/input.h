/* A file or a pipe, read at any offset. What a pipe gives is kept in a temporary file. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "out/progress.h"

/* How the profile in it will be used. */
struct input_use {
	bool progress;      /* A long replay shows a bar on a terminal. */
	bool hosts_suffice; /* Lines and inlined calls are of no use where a sample has no callers. */
	bool sums_suffice;  /* Nor are a sample's time and CPU. */
};

struct input {
	const char *name;
	int fd;
	int pipe;      /* -1 for a file, and once it has ended. */
	uint64_t size; /* So far. */
	struct stat status;
	struct error *failure; /* Why the input seems to end early, or NULL. */
	struct input_use use;
	struct progress progress;

	struct buffer window;
	uint64_t window_at;
};

/* "-" is stdin. `path` must outlive the input. */
struct error *input_open(const char *path, struct input **out);
void input_drop(struct input **owner);
/* Fewer bytes where the input ends. They are valid until the next read. */
struct bytes input_read(struct input *input, uint64_t offset, uint64_t size);
/* Waits for the end of a pipe, after which `fd` has all of it. */
struct error *input_finish(struct input *input);
