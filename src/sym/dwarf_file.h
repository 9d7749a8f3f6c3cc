/* A libdw handle over just the sections that naming needs. Left to itself, libdw would expand every
 * compressed section, fail on zstd, and open whatever path the file names for its dwz data. */
#pragma once

#include <elfutils/libdw.h>

#include "sym/expand.h"

/* All zeros is the closed file. */
struct dwarf_file {
	bool with_variables; /* Set before opening: also the sections that say where they are. */
	Dwarf *dwarf;
	Elf *elf;
	struct dwarf_outline *outline;
	struct expansions expansions;
};

bool image_has_dwarf(const struct image *image);
/* Close the file after a failure too. */
struct error *dwarf_file_open(struct dwarf_file *file, const struct image *image);
/* Expanded; empty if the file has none. */
struct bytes dwarf_file_section(const struct dwarf_file *file, const char *name);
void dwarf_file_close(struct dwarf_file *file);
/* libdw's last failure. */
struct error *dwarf_failure(void);
