#include "analysis/cause_changes.h"

#include <math.h>

#include "analysis/cause.h"

static struct cause_change *change_for(struct cause_changes *changes, const char *cause)
{
	VEC_EACH(known, &changes->causes)
		if (strcmp(known->cause, cause) == 0)
			return known;
	VEC_PUSH(&changes->causes, { .cause = cause });
	return VEC_LAST(&changes->causes);
}

/* Running time is shared out among the causes by samples. */
static void add_finding(struct cause_change *change, enum side side, const struct finding *finding,
			uint64_t period)
{
	change->time.weight[side] = (double)finding->time;
	if (change->time.weight[side] >= change->time.weight[BEFORE])
		change->summary = finding->summary;
	VEC_EACH(piece, &finding->pieces)
		if (is_running(&(*piece)->is))
			change->time.variance += (double)(*piece)->time * (double)period;
}

static int largest_first(const void *left, const void *right)
{
	const struct cause_change *a = left, *b = right;
	int order = COMPARE(fabs(change_size(b->time)), fabs(change_size(a->time)));
	return order ? order : strcmp(a->cause, b->cause);
}

struct cause_changes cause_changes_of(struct diagnosis *const diagnoses[SIDES])
{
	struct cause_changes changes = { 0 };
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct diagnosis *d = diagnoses[side];
		changes.wall.weight[side] = (double)d->wall;
		VEC_EACH(finding, &d->findings)
			add_finding(change_for(&changes, finding->cause), side, finding,
				    d->timeline->sample_period);
		change_for(&changes, "other")->time.weight[side] = (double)(d->minor + d->unexplained);
	}
	VEC_SORT(&changes.causes, largest_first);
	return changes;
}
