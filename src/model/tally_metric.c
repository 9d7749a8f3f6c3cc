/* The figures derived from counts, with perf's names for them. */
#include "base/clock.h"
#include "model/tally.h"

static const struct ratio {
	const char *event, *per, *unit;
	enum metric_form form;
} ratios[] = {
	{ "instructions", "cycles", "insn per cycle", METRIC_RATIO },
	{ "branch-misses", "branches", "of all branches", METRIC_PERCENT },
	{ "cache-misses", "cache-references", "of all cache refs", METRIC_FINE_PERCENT },
	{ "stalled-cycles-frontend", "cycles", "frontend cycles idle", METRIC_PERCENT },
	{ "stalled-cycles-backend", "cycles", "backend cycles idle", METRIC_PERCENT },
	{ "L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses", METRIC_PERCENT },
	{ "L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses", METRIC_PERCENT },
	{ "LLC-load-misses", "LLC-loads", "of all LL-cache accesses", METRIC_PERCENT },
	{ "dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses", METRIC_PERCENT },
	{ "iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses", METRIC_PERCENT },
};

static bool same_scope(const struct counter *first, const struct counter *second)
{
	const struct counter_modifiers *a = &first->modifiers, *b = &second->modifiers;
	return a->user == b->user && a->kernel == b->kernel && a->hypervisor == b->hypervisor &&
	       a->guest == b->guest && a->host == b->host && a->not_idle == b->not_idle;
}

/* 0 if it was not counted. One in the same group is preferred, since the two then ran together. */
static double value_beside(const struct tally *tally, size_t place, const struct counter *counter,
			   const char *event)
{
	double found = 0;
	VEC_EACH(other, &tally->counters->each) {
		const struct count *count = tally_count(tally, place, other - tally->counters->each.items);
		if (strcmp(other->event, event) == 0 &&
		    (counter_is_clock(other) || same_scope(counter, other)) && count->value > 0 &&
		    (!found || other->group == counter->group))
			found = count->value;
	}
	return found;
}

static struct metric rate(double per_second)
{
	static const char *const units[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	size_t unit = 0;
	for (; per_second > 1000 && unit + 1 < COUNT_OF(units); unit++)
		per_second /= 1000;
	return (struct metric){ units[unit], per_second, METRIC_PLAIN };
}

struct metric tally_metric(const struct tally *tally, size_t place, size_t index)
{
	const struct metric none = { 0 };
	const struct counter *counter = &tally->counters->each.items[index];
	double value = tally_count(tally, place, index)->value, wall_ms = (double)tally->wall / MILLISECOND;
	if (tally_count(tally, place, index)->state != COUNT_COUNTED)
		return none;
	if (counter_is_clock(counter))
		return tally->wall ? (struct metric){ "CPUs utilized", value / wall_ms, METRIC_PLAIN } : none;
	if (counter_is_tool(counter, TOOL_RUN_DELAY))
		return tally->wall ? (struct metric){ "threads waiting", value / wall_ms, METRIC_PLAIN }
				   : none;
	if (counter->type == COUNTER_TYPE_TOOL)
		return none;
	for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
		if (strcmp(counter->event, ratio->event) != 0)
			continue;
		double whole = value_beside(tally, place, counter, ratio->per);
		double factor = ratio->form == METRIC_RATIO ? 1 : 100;
		return whole > 0 ? (struct metric){ ratio->unit, factor * value / whole, ratio->form } : none;
	}
	double busy_ms = value_beside(tally, place, counter, "task-clock")
				 ?: value_beside(tally, place, counter, "cpu-clock");
	if (!busy_ms)
		return none;
	if (strcmp(counter->event, "cycles") == 0)
		return (struct metric){ "GHz", value / busy_ms / MILLISECOND, METRIC_PLAIN };
	return rate(1000 * value / busy_ms);
}
