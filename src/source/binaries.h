/* The files that watched processes have mapped, each opened once, with its unwind table. */
#pragma once

#include <sys/stat.h>

#include "base/strpool.h"
#include "sym/symbolizer.h"
#include "unwind/python_image.h"
#include "unwind/table.h"

struct code_file {
	struct binary binary;
	struct unwind_table *table;   /* Loaded on first use. */
	struct code_file *twin;       /* The first file of the same build, which has the table; or NULL. */
	struct code_file *superseded; /* The file that had its path before, or NULL. */
	struct python_image *python;  /* Looked for on first use. */
	bool python_sought, python_refused;
};

struct binaries {
	VEC(struct code_file *) all;
	struct map by_identity, by_path, by_build;
	struct map tmp_folders; /* From a device and an inode to a descriptor. */
	struct strpool strings;
	struct code_file *kernel, *unknown;
	/* Set if the processes are those of another tool's file: their ids then mean nothing in /proc. */
	const struct stat *recording;
	bool no_dwarf; /* For each `struct binary`. */
};

void binaries_init(struct binaries *binaries);
void binaries_free(struct binaries *binaries);
/* Always gives a file; if it could not be opened, one with no image. `fresh` tells whether it is new. */
struct code_file *binaries_open(struct binaries *binaries, const struct image_query *query, bool *fresh);
/* A file that is known by its path alone. */
struct code_file *binaries_add_unread(struct binaries *binaries, const char *path);
/* The module for all the anonymous code of one process. */
struct code_file *binaries_add_jit(struct binaries *binaries, pid_t pid);
/* NULL if the file has no image. */
const struct unwind_table *code_file_table(struct code_file *file);
/* NULL unless the file holds a Python interpreter. */
const struct python_image *code_file_python(struct code_file *file);
