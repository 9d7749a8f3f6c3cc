/* Source files, by the paths that debug data gives. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/lists.h"

struct source_text {
	const char *path; /* Where it was found. */
	text_list lines;  /* Without their ends, and with spaces for tabs. */
	uint64_t date;    /* Of its last change, in seconds since 1970. */
	bool secret;      /* It is neither readable by all, nor a script, nor named like source code. */
};

/* Tries ever shorter ends of `path` under each of `folders`, then `path` itself. Debug data can name any
 * file, so outside `folders` root reads only what `reader` could, and with its own rights nothing secret. The
 * texts go to `arena`, and the caller frees the list. */
struct error *source_text_read(const char *path, uid_t reader, const text_list *folders, struct arena *arena,
			       struct source_text *out);
