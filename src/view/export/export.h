/* One section of a profile in other tools' formats. docs/export.md says what each holds. */
#pragma once

#include "base/buffer.h"
#include "model/profile.h"

struct export
{
	const struct profile *profile; /* Loaded. */
	struct section section;
	bool hide_inlined;
};

struct error *export_folded(FILE *out, const struct export *export);
struct error *export_pprof(FILE *out, const struct export *export);
struct error *export_speedscope(FILE *out, const struct export *export);
struct error *export_chrome(FILE *out, const struct export *export);
struct error *export_callgrind(FILE *out, const struct export *export);
struct error *export_perf(FILE *out, const struct export *export);

/* NULL if the profile names no thread. */
const char *export_comm(const struct export *export, const struct profile_key *key);
bool export_has_costs(const struct export *export);

/* What the formats share. */

typedef VEC(const struct frame *) export_frame_list;

bool export_takes(const struct export *export, const struct profile_key *key);
/* Replaces `frames` with at least one, the outermost first. A wait ends in a mark, as in a flame graph. */
void export_frames(const struct export *export, const struct profile_key *key, export_frame_list *frames);
/* Reads the recording again, and gives each sample and wait that the export takes to the observer's `cost`.
 * Those of one thread come in order of time. Its `event` may be NULL. */
struct error *export_replay(const struct export *export, struct profile_observer *observer);
