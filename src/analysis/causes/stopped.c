/* Stopped by a signal or a debugger. */
#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && is->reason == LEAVE_STOPPED;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct ranked waits = total_of(scene, &finding->pieces);
	finding->summary =
		SAY(scene, "Stopped by a signal or a debugger: %s", finding_waits(scene, finding, &waits));
	const char *other = finding_other(scene, finding, &finding->pieces, "continued_by");
	if (other)
		VEC_PUSH(&finding->details, SAY(scene, "It was let go on by %s", other));
	finding_locate(scene, finding, &finding->pieces);
	finding->advice = "Continue it with kill -CONT, or detach the debugger or tracer.";
	finding->next =
		SAY(scene, "grep -E 'State|TracerPid' /proc/%u/status", waits.top->thread->process->pid);
}

const struct cause cause_stopped = {
	.name = "stopped",
	.claims = claims,
	.explain = explain,
};
