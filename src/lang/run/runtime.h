/* What the parts of the runtime share. */
#pragma once

#include "abi/script.h"
#include "lang/run/script.h"
#include "probe/attach.h"

struct script {
	struct unit unit;
	struct checked checked;
	size_t warnings_shown;

	struct lowering_context lowering;
	VEC(struct ir_program) lowered;
	bool routines_used[ROUTINES], has_loops;
	struct routines routines;
	VEC(int) maps;     /* As in struct linkage; -1 if it is not needed. */
	VEC(int) programs; /* -1 for one that was left out. */
	struct script_globals *globals;
	size_t globals_size;

	attachments attached;
	VEC(int) timers, tracepoints; /* Among those. Timers are started after BEGIN. */
	size_t probes;

	struct presenter *presenter;
	struct speller speller;
	struct ring_buffer *ring;
	int ready_fd;
	struct buffer text;
	uint64_t round_records, round_end;
	bool discarding;       /* Events are counted as lost, and only the actions on maps are done. */
	struct error *failure; /* Of a record's action. */
	VEC(uint64_t) told;    /* Of each trouble, the count at the last look. */
};

/* The part of script_load that needs no kernel: fills `lowered`. */
struct error *script_lower(struct script *script);
/* Starting many probes takes long, and the target holds back the signals meanwhile. */
struct error *script_check_signals(void);
/* Shows the unit's new warnings. */
void script_warn(struct script *script);
/* For a hook that the kernel refuses: a warning if the script can do without it, otherwise the located error.
 */
struct error *script_refused(struct script *script, const struct hook *hook, struct error *err);

/* maps.c */
struct error *maps_create(struct script *script);
struct error *maps_create_frames(struct script *script);
struct live_map live_map_of(struct script *script, const struct script_map *map);

/* attach.c */
struct error *attach_all(struct script *script);
void detach_all(struct script *script);
/* Runs the programs of BEGIN or of END. */
struct error *run_once(struct script *script, enum hook_kind kind);

/* refusal.c: why the kernel refused a program, from the verifier's log. */
struct error *refusal_explain(int code, const char *log, const struct code *program, const struct hook *hook,
			      struct where *where);

/* actions.c: for the ring's reader. */
int action_arrived(void *context, void *data, size_t size);
struct error *present_map(struct script *script, const struct script_map *map, bool emptying, uint64_t top,
			  uint64_t divisor);

/* troubles.c: tells of dropped events, and once of a full map; if `last`, of everything. */
void troubles_tell(struct script *script, bool last);
