/* Runnable but not running: something outside the tree had the CPU, or a quota forbade it. */
#include "analysis/cause.h"

static bool throttled(const struct scene *scene)
{
	return scene->timeline->ending.end.throttled >= scene->path->wall / 20;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	/* Beside an idle CPU, a thread that was just woken is merely on its way. */
	return is->state == PIECE_RUNNABLE &&
	       (is->other_name || throttled(scene) || (is->reason == LEAVE_PREEMPTED && is->stack));
}

static void explain_quota(const struct scene *scene, struct finding *finding)
{
	const struct event *ending = &scene->timeline->ending;
	finding->summary =
		SAY(scene, "Held back by its cgroup's CPU quota of %g CPUs", ending->end.quota / 1000.0);
	fact_count(finding, "quota_millicpus", ending->end.quota);
	fact_seconds(finding, "throttled_seconds", ending->end.throttled);
	finding->advice = "Raise the CPU limit (cpu.max, or the container's), or run fewer threads.";
}

static void explain_rivals(const struct scene *scene, struct finding *finding, ranking rivals)
{
	finding->summary = rivals.count ? SAY(scene, "Ready to run, but the CPU was taken by %s",
					      list_keys(scene, rivals))
					: "Ready to run, but kept off the CPU while it stood idle";
	fact_mark(finding, FACT_LIST, "rivals");
	for (size_t i = 0; i < MIN(rivals.count, 5); i++) {
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "name", rivals.items[i].key);
		if (rivals.items[i].top->is.other_pid != UINT32_MAX)
			fact_count(finding, "pid", rivals.items[i].top->is.other_pid);
		fact_seconds(finding, "seconds", rivals.items[i].time);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	finding->advice = rivals.count ? "Stop or renice what competes with it, or give it CPUs of its own."
				       : "Look for a CPU quota or a real-time limit that applies to it.";
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking rivals = rank(scene, &finding->pieces, key_other);
	uint64_t taken = 0;
	VEC_EACH(rival, &rivals)
		taken += rival->time;
	if (taken < finding->time / 2)
		rivals.count = 0;
	if (throttled(scene) && (!rivals.count || scene->timeline->ending.end.throttled >= finding->time / 2))
		explain_quota(scene, finding);
	else
		explain_rivals(scene, finding, rivals);
	finding_locate(scene, finding, &finding->pieces);
	finding->next = "sonde record -a --duration 5; sonde report --sort comm";
}

const struct cause cause_cpu_starved = {
	.name = "cpu-starved",
	.claims = claims,
	.explain = explain,
};
