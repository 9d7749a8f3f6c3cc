/* Waiting for a file lock that is held outside the tree. */
#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && is->reason == LEAVE_SLEEP && in_call_that(is, CALL_LOCKS_FILE) &&
	       is->object_name;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct outside_wait wait = finding_outside(scene, finding, "path", "holder");
	finding->summary = SAY(scene, "Waiting for the lock on %s: %s", wait.object, wait.waits);
	if (wait.other)
		VEC_PUSH(&finding->details, SAY(scene, "The holder is %s", wait.other));
	finding->advice = "Have the holder keep the lock for less time, or lock something smaller.";
}

const struct cause cause_file_lock = {
	.name = "file-lock",
	.claims = claims,
	.explain = explain,
};
