/* Waiting for a terminal. */
#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && is->object_kind == OBJECT_DEVICE &&
	       (text_starts(is->object_name, "/dev/pt") || text_starts(is->object_name, "/dev/tty") ||
		strcmp(is->object_name, "/dev/console") == 0);
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct outside_wait wait = finding_outside(scene, finding, "path", "woken_by");
	bool writes = in_call_that(wait.is, CALL_WRITES);
	finding->summary = SAY(scene, "Waiting for %s %s: %s", writes ? "output to be shown on" : "input on",
			       wait.object, wait.waits);
	finding->advice = writes ? "Print less, or send the output to a file."
				 : "It waits for somebody to type: answer it, or give it input from a file.";
	finding->next = next_reading(scene, "report --off-cpu");
}

const struct cause cause_terminal = {
	.name = "terminal",
	.claims = claims,
	.explain = explain,
};
