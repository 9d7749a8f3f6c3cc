/* Waiting for writes to reach storage. */
#include <fcntl.h>

#include "analysis/cause.h"

static const char *forcing_flag(const struct moment *is)
{
	if (is->object_kind != OBJECT_FILE || !in_call_that(is, CALL_WRITES))
		return NULL;
	return (is->object_flags & O_SYNC) == O_SYNC ? "O_SYNC"
	       : is->object_flags & O_DSYNC          ? "O_DSYNC"
	       : is->object_flags & O_DIRECT         ? "O_DIRECT"
						     : NULL;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	if (!is_running(is) && !is_waiting(is))
		return false;
	if (in_call_that(is, CALL_SYNCS) || forcing_flag(is))
		return true;
	bool on_file =
		is->object_kind == OBJECT_FILE || is->object_kind == OBJECT_PATH || is->wait_flags & WAIT_IO;
	return is_waiting(is) && is->reason == LEAVE_UNINTERRUPTIBLE && on_file && !is->inside &&
	       in_call_that(is, CALL_WRITES | CALL_ALTERS_FILES);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct storage_wait wait = finding_storage(scene, finding);
	const char *flag = forcing_flag(wait.is);
	fact_text(finding, "open_flag", flag);
	finding->summary = SAY(scene, "Waiting for writes to reach the disk: %s%s%s", wait.calls,
			       flag ? ", opened with " : "", flag ? flag : "");
	if (flag)
		finding->advice =
			SAY(scene, "Write more at a time, or drop %s and sync once for each batch.", flag);
	else if (in_call_that(wait.is, CALL_SYNCS))
		finding->advice = "Sync less often: put many changes into one commit.";
	else
		finding->advice =
			"It writes faster than the disk takes it: write less, or use a faster disk.";
}

const struct cause cause_disk_sync = {
	.name = "disk-sync",
	.claims = claims,
	.explain = explain,
};
