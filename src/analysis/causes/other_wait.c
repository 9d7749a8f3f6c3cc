/* Any wait that no other cause claims. It is named as closely as the recording allows. */
#include "analysis/cause.h"

static bool claims(const struct scene *scene, const struct moment *is)
{
	(void)scene;
	return is_waiting(is) && is->stack;
}

static void explain(const struct scene *scene, struct finding *finding)
{
	struct outside_wait wait = finding_outside(scene, finding, "object", "woken_by");
	const char *function = stack_kernel_waiter(wait.is->stack), *call = call_label(scene, wait.is->call);
	fact_text(finding, "kernel_function", function);
	finding->summary = SAY(scene, "Waiting in %s%s%s: %s", call ? call : "the kernel",
			       wait.object ? " on " : "", wait.object ? wait.object : "", wait.waits);
	if (function)
		VEC_PUSH(&finding->details, SAY(scene, "The kernel waits in %s", function));
	if (wait.other)
		VEC_PUSH(&finding->details, SAY(scene, "It was woken by %s", wait.other));
	finding->advice = "The whole stack of the wait shows what it is for.";
	finding->next = next_reading(scene, "report --off-cpu -g");
}

const struct cause cause_other_wait = {
	.name = "other-wait",
	.claims = claims,
	.explain = explain,
};
