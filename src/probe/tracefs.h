/* The kernel's tracepoints, read from tracefs. Where that is not mounted, sonde makes a mount that is
 * attached to no path, so nobody else sees it and it ends with sonde. A tracepoint's name is "system:event".
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/lists.h"

/* Replaces the contents of `into` with those of a file under tracefs's root. */
struct error *tracefs_read(struct buffer *into, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Adds the names that match, and sorts. The system and the event may each have shell wildcards, and a pattern
 * with no colon is one for the event. No match is no error. */
struct error *tracepoints_match(const char *pattern, struct arena *arena, text_list *into);
/* The `config` of a PERF_TYPE_TRACEPOINT event. For a name that does not exist, the error's code is ENOENT.
 */
struct error *tracepoint_id(const char *name, uint64_t *id);
/* The text of its format file, for layout_parse. */
struct error *tracepoint_format(const char *name, struct buffer *into);
