/* A recording made without eBPF has few exact counts, and a finding must not pass the others off as such. */
#include "analysis/cause.h"

static uint64_t two_digits(uint64_t count)
{
	uint64_t unit = 1;
	while (count / unit >= 100)
		unit *= 10;
	return (count + unit / 2) / unit * unit;
}

static const char *add_exact(const struct scene *scene, struct finding *finding, const char *key,
			     uint64_t count)
{
	fact_count(finding, key, count);
	return SAY(scene, "%s", figure_count(count).text);
}

const char *finding_count(const struct scene *scene, struct finding *finding, const char *key, uint64_t count)
{
	if (!scene_is_inferred(scene))
		return add_exact(scene, finding, key, count);
	if (!count)
		return "many";
	return SAY(scene, "about %s",
		   add_exact(scene, finding, SAY(scene, "estimated_%s", key), two_digits(count)));
}

/* Polling misses what is brief, and adds nothing. */
const char *finding_count_seen(const struct scene *scene, struct finding *finding, const char *key,
			       uint64_t count)
{
	if (!(scene->timeline->run->flags & RUN_POLLED))
		return add_exact(scene, finding, key, count);
	return SAY(scene, "at least %s", add_exact(scene, finding, SAY(scene, "least_%s", key), count));
}
