/* Which of a run's commands a finding is in, and how much ran beside them. */
#include "analysis/cause.h"

enum {
	STEPS_SHOWN = 3,
	STEPS_LISTED = 5,
	STARTERS_SHOWN = 2
};

const void *key_step(const struct piece *piece)
{
	return piece->is.step;
}

const char *step_starters(const struct scene *scene, const struct step *step)
{
	const char *text = NULL;
	const struct step *starter = step->parent;
	for (size_t i = 0; starter && i < STARTERS_SHOWN && (!i || starter->parent);
	     i++, starter = starter->parent)
		text = text ? SAY(scene, "%s < `%s`", text, starter->label)
			    : SAY(scene, "`%s`", starter->label);
	return text;
}

static void name_one(const struct scene *scene, struct finding *finding, const struct ranked *top)
{
	const struct step *step = top->key;
	if (!step->parent)
		return;
	const char *part = top->time >= finding->time / 20 * 19
				   ? "In"
				   : SAY(scene, "%s of it is in", figure_duration(top->time).text);
	fact_text(finding, "step", step->label);
	fact_text(finding, "started_by", step->parent->label);
	fact_seconds(finding, "step_seconds", top->time);
	VEC_PUSH(&finding->details,
		 SAY(scene, "%s `%s`, run by %s", part, step->label, step_starters(scene, step)));
}

static void name_longest(const struct scene *scene, struct finding *finding, ranking steps)
{
	const char *text = "No one command has most of it; the longest are";
	fact_mark(finding, FACT_LIST, "steps");
	for (size_t i = 0; i < MIN(steps.count, STEPS_LISTED); i++) {
		const struct step *step = steps.items[i].key;
		if (i < STEPS_SHOWN)
			text = SAY(scene, "%s%s `%s` (%s)", text, i ? "," : "", step->label,
				   figure_duration(steps.items[i].time).text);
		fact_mark(finding, FACT_ROW, NULL);
		fact_text(finding, "step", step->label);
		fact_seconds(finding, "seconds", steps.items[i].time);
		fact_mark(finding, FACT_ROW_END, NULL);
	}
	fact_mark(finding, FACT_LIST_END, NULL);
	VEC_PUSH(&finding->details, text);
}

void finding_add_steps(const struct scene *scene, struct finding *finding)
{
	ranking steps = rank(scene, &finding->pieces, key_step);
	uint64_t known = 0;
	VEC_EACH(step, &steps)
		known += step->time;
	if (!steps.count || known < finding->time / 2)
		return;
	if (steps.items[0].time >= finding->time / 2)
		name_one(scene, finding, &steps.items[0]);
	else if (!scene->path->of_service) /* Its workers' titles say what they did when last seen. */
		name_longest(scene, finding, steps);
}

/* All of the tree's CPU time over that of the path. Unlike a share of the wall time, this does not change
 * when other programs compete. */
enum breadth finding_add_breadth(const struct scene *scene, struct finding *finding)
{
	const struct timeline *timeline = scene->timeline;
	uint64_t all = 0, on_path = 0, queued = 0, cpus = scene->cpus;
	VEC_EACH(process, &timeline->processes)
		all += (*process)->cpu_time;
	VEC_EACH(piece, &scene->path->pieces) {
		on_path += is_running(&piece->is) || piece->is.state == PIECE_UNSAMPLED ? piece->time : 0;
		queued += piece->is.borrowed ? piece->time : 0;
	}
	if (timeline->processes.count < 2 || cpus < 2 || !on_path || finding->time < scene->path->wall / 4)
		return BREADTH_UNKNOWN;
	double busy = MIN((double)all / (double)on_path, (double)cpus);
	fact_count(finding, "busy_millicpus", (uint64_t)(busy * 1000));
	fact_count(finding, "cpus", cpus);
	const char *text =
		SAY(scene, "When it runs, it keeps %.1f of %s CPUs busy", busy, figure_count(cpus).text);

	uint64_t idle = readings_of_machine(&timeline->readings)->of[READING_IDLE];
	double idle_share = MIN((double)idle / timeline->run->cpus / (double)scene->path->wall, 1);
	if (idle_share >= 0.1) {
		fact_seconds(finding, "idle_cpu_seconds", idle);
		text = SAY(scene, "%s; the machine's CPUs stood idle for %.0f%% of the time", text,
			   100 * idle_share);
	}
	VEC_PUSH(&finding->details, text);
	const struct readings *quota = readings_tightest(&timeline->readings, READING_CPU_QUOTA);
	double usable = quota ? MIN((double)quota->of[READING_CPU_QUOTA] / 1000, (double)cpus) : (double)cpus;
	return queued >= on_path / 3   ? BREADTH_CROWDED
	       : busy <= usable * 0.75 ? BREADTH_NARROW
				       : BREADTH_FULL;
}
