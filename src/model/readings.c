#include "model/readings.h"

#include <string.h>

static struct readings *readings_for(struct map *all, const char *subject)
{
	struct readings *readings = map_put(all, &subject, NULL);
	readings->subject = subject;
	return readings;
}

void readings_add(struct map *all, const struct event *event)
{
	if (event->kind == EVENT_READING && event->reading.kind < READING_KINDS) {
		readings_for(all, event->reading.subject)->of[event->reading.kind] = event->reading.value;
	} else if (event->kind == EVENT_END && event->end.quota) {
		struct readings *unnamed = readings_for(all, "/?");
		unnamed->of[READING_CPU_QUOTA] = event->end.quota;
		unnamed->of[READING_THROTTLED] = event->end.throttled;
	}
}

const struct readings *readings_of_machine(const struct map *all)
{
	static const struct readings none;
	const struct readings *machine = map_find(all, &none.subject);
	return machine ? machine : &none;
}

static bool is_cgroup(const struct readings *readings)
{
	return readings->subject && readings->subject[0] == '/';
}

const struct readings *readings_highest(const struct map *all, enum reading_kind kind)
{
	const struct readings *best = NULL;
	MAP_EACH(struct readings, each, all)
		if (is_cgroup(each) && each->of[kind] > (best ? best->of[kind] : 0))
			best = each;
	return best;
}

const struct readings *readings_tightest(const struct map *all, enum reading_kind limit)
{
	const struct readings *best = NULL;
	MAP_EACH(struct readings, each, all) {
		if (!is_cgroup(each) || !each->of[limit])
			continue;
		if (!best || each->of[limit] < best->of[limit] ||
		    (each->of[limit] == best->of[limit] && strlen(each->subject) < strlen(best->subject)))
			best = each;
	}
	return best;
}

const struct readings *readings_of_affinity(const struct map *all)
{
	uint64_t looks = 0;
	MAP_EACH(struct readings, each, all)
		looks += each->of[READING_LOOKS];
	MAP_EACH(struct readings, each, all)
		if (each->subject && each->of[READING_LOOKS] > looks / 2)
			return each;
	return NULL;
}
