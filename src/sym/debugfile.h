/* The files that hold what was stripped from a module. Each function gives NULL if there is none. */
#pragma once

#include "sym/debuginfod.h"
#include "sym/symbolizer.h"

struct debug_search {
	const struct binary *binary;
	struct debuginfod *servers;
	struct warnings *warnings;
	char *found_at; /* The path of the last file found, as the target sees it. The caller frees it. */
};

/* By build id, then by .gnu_debuglink, then from a server. */
struct image *debug_file_find(struct debug_search *search);
/* The file into which dwz moved what several files share. `dwarf` is the one that refers to it. */
struct image *debug_file_find_shared(struct debug_search *search, const struct image *dwarf);
/* The symbol table that Fedora and its relatives pack into .gnu_debugdata. */
struct image *debug_file_unpack(const struct image *image);
