/* Every sample of a recording, as the text of perf script or as JSON Lines. */
#pragma once

#include "model/profile.h"
#include "out/json.h"
#include "probe/hits.h"

/* In the order of `script_field_names`. */
enum script_field {
	SCRIPT_COMM = 1 << 0,
	SCRIPT_PID = 1 << 1,
	SCRIPT_TID = 1 << 2,
	SCRIPT_CPU = 1 << 3,
	SCRIPT_TIME = 1 << 4,
	SCRIPT_PERIOD = 1 << 5,
	SCRIPT_EVENT = 1 << 6,
	SCRIPT_IP = 1 << 7,
	SCRIPT_SYM = 1 << 8,
	SCRIPT_SYMOFF = 1 << 9,
	SCRIPT_DSO = 1 << 10,
	SCRIPT_SRCLINE = 1 << 11,
	SCRIPT_TRACE = 1 << 12,
};

struct script {
	unsigned fields;                      /* enum script_field */
	unsigned hit_fields, bare_hit_fields; /* For tracepoints and probes, with callers and without. */
	const char *event;                    /* The only counter to show, or NULL. */
	uint64_t max_depth;                   /* 0 for no limit. */
	bool json, nanoseconds, hide_stacks, hide_inlined, switches;
	bool lost_as_records; /* Otherwise a loss is a comment, which every parser skips. */
};

/* Sets `fields` from the items of --fields: names, or +name and -name to change the usual ones. */
struct error *script_choose_fields(struct script *script, const text_list *items, const struct run_info *run);
/* Replays the profile's recording, and fills the profile on the way. Fails only if `out` does. */
struct error *script_write(FILE *out, const struct script *script, struct profile *profile,
			   uint64_t *printed);
void script_put_json(FILE *out, const struct script *script, struct hit_reader *hits,
		     const struct event *event);

/* Whether to print the next frame of a stack. `*shown` counts those that were. */
static inline bool script_shows(const struct script *script, const struct stack *level, uint64_t *shown)
{
	uint64_t most = script->hide_stacks ? 1 : script->max_depth;
	if (level->frame->inlined && (script->hide_inlined || script->hide_stacks))
		return false;
	return !most || ++*shown <= most;
}
void frame_put_json(struct json *json, const struct frame *frame);
