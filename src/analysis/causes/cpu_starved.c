/* Runnable but not running: something outside the tree had the CPU, or a limit forbade it. */
#include "analysis/cause.h"

/* The kernel sums throttled time over CPUs; the periods bound what one thread can have lost. */
static uint64_t throttled_time(const struct scene *scene, const struct readings *cgroup)
{
	const uint64_t *of = cgroup->of;
	double part = of[READING_PERIODS]
			      ? MIN((double)of[READING_THROTTLED_PERIODS] / (double)of[READING_PERIODS], 1)
			      : 1;
	return MIN(of[READING_THROTTLED], (uint64_t)(part * (double)scene->path->wall));
}

static void survey(struct scene *scene)
{
	const struct map *readings = &scene->timeline->readings;
	const struct readings *quota = readings_highest(readings, READING_THROTTLED);
	if (quota && throttled_time(scene, quota) >= scene->path->wall / 20)
		scene->quota = quota;
	const struct readings *affinity = readings_of_affinity(readings);
	uint64_t online = scene->timeline->run->cpus;
	scene->cpus =
		affinity && affinity->of[READING_CPUS] ? MIN(affinity->of[READING_CPUS], online) : online;
	/* One CPU fewer than the machine has explains no queue. */
	if (scene->cpus * 4 <= online * 3)
		scene->confinement = affinity;
}

/* Threads that use up a quota together are queueing for the quota, even while another of them has the CPU. */
static bool quota_sets_pace(const struct scene *scene)
{
	return scene->quota && throttled_time(scene, scene->quota) >= scene->path->wall / 2 &&
	       scene->quota->of[READING_CPU_QUOTA] <= scene->cpus * 750;
}

static bool claims(const struct scene *scene, const struct moment *is)
{
	/* Behind a lock's holder, or a thread that only makes calls, more CPUs would be no remedy. */
	if (is->borrowed)
		return (scene->confinement || quota_sets_pace(scene)) && !is->in_call &&
		       is->pace == PACE_SLOW && !is->held_lock && !is->brief &&
		       !stack_in_page_fault(is->stack);
	/* Beside an idle CPU, a thread that was just woken is merely on its way. */
	return is->state == PIECE_RUNNABLE &&
	       (is->other_name || scene->quota || (is->reason == LEAVE_PREEMPTED && is->stack));
}

static void explain_quota(const struct scene *scene, struct finding *finding)
{
	const uint64_t *of = scene->quota->of, millicpus = of[READING_CPU_QUOTA];
	finding->summary = SAY(scene, "Held back by its cgroup's CPU quota of %g CPU%s",
			       (double)millicpus / 1000, millicpus == 1000 ? "" : "s");
	fact_count(finding, "quota_millicpus", millicpus);
	fact_seconds(finding, "throttled_seconds", of[READING_THROTTLED]);
	if (of[READING_PERIODS]) {
		fact_text(finding, "cgroup", scene->quota->subject);
		fact_count(finding, "throttled_periods", of[READING_THROTTLED_PERIODS]);
		VEC_PUSH(&finding->details,
			 SAY(scene,
			     "All that is in the cgroup %s shares it, and used it up in %s of %s periods",
			     scene->quota->subject, figure_count(of[READING_THROTTLED_PERIODS]).text,
			     figure_count(of[READING_PERIODS]).text));
	}
	finding->advice = "Raise the CPU limit (cpu.max, or the container's), or run fewer threads.";
	finding->next = SAY(scene, "sonde stat %s", target_words(scene));
}

/* Says which CPUs it is held to, and by what. */
static const char *describe_confinement(const struct scene *scene, struct finding *finding)
{
	const struct readings *cpuset = readings_tightest(&scene->timeline->readings, READING_CPUS);
	uint64_t allowed = scene->cpus;
	if (cpuset && cpuset->of[READING_CPUS] != allowed)
		cpuset = NULL;
	fact_text(finding, "allowed_cpus", scene->confinement->subject);
	fact_text(finding, "cpuset", cpuset ? cpuset->subject : NULL);
	finding->advice = cpuset ? "Give the cpuset more CPUs (cpuset.cpus, or the container's)."
				 : "Allow it more CPUs: see taskset, numactl, or CPUAffinity in its unit.";
	return SAY(scene, "%s allows it %s of the %u CPUs (%s)",
		   cpuset ? SAY(scene, "the cpuset of the cgroup %s", cpuset->subject) : "its CPU affinity",
		   figure_count(allowed).text, scene->timeline->run->cpus, scene->confinement->subject);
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
	if (scene->confinement)
		VEC_PUSH(&finding->details,
			 SAY(scene, "It cannot move away: %s", describe_confinement(scene, finding)));
	finding->advice = rivals.count ? "Stop or renice what competes with it, or give it CPUs of its own."
				       : "Look for a CPU quota or a real-time limit that applies to it.";
}

static void explain(const struct scene *scene, struct finding *finding)
{
	ranking rivals = rank(scene, &finding->pieces, key_other);
	uint64_t taken = 0, among_own = 0;
	VEC_EACH(rival, &rivals)
		taken += rival->time;
	VEC_EACH(piece, &finding->pieces)
		among_own += (*piece)->is.borrowed ? (*piece)->time : 0;
	uint64_t rest = finding->time - among_own;
	if (taken < rest / 2)
		rivals.count = 0;
	finding->next = scene_is_inferred(scene) ? "sudo sonde top"
						 : "sonde record -a --duration 5; sonde report --sort comm";
	if (scene->confinement && among_own > rest && !quota_sets_pace(scene)) {
		finding->summary = SAY(scene, "Queueing for a CPU: %s", describe_confinement(scene, finding));
		finding->next = next_reading(scene, "report --sort comm");
	} else if (scene->quota && (!rivals.count || throttled_time(scene, scene->quota) >= rest / 2)) {
		explain_quota(scene, finding);
	} else {
		explain_rivals(scene, finding, rivals);
	}
	finding_locate(scene, finding, &finding->pieces);
}

const struct cause cause_cpu_starved = {
	.name = "cpu-starved",
	.survey = survey,
	.claims = claims,
	.explain = explain,
};
