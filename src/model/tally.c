#include "model/tally.h"

#include <math.h>

void tally_add_place(struct tally *tally, const struct tally_place *place)
{
	VEC_PUSH(&tally->places, *place);
	for (size_t i = 0; i < tally->counters->each.count; i++)
		VEC_PUSH(&tally->counts, { .state = COUNT_ELSEWHERE });
}

void tally_free(struct tally *tally)
{
	VEC_FREE(&tally->places);
	VEC_FREE(&tally->counts);
}

struct raw_count raw_minus(struct raw_count a, struct raw_count b)
{
	return (struct raw_count){ a.value - MIN(a.value, b.value), a.enabled - MIN(a.enabled, b.enabled),
				   a.running - MIN(a.running, b.running) };
}

void raw_join(struct raw_count *whole, struct raw_count part)
{
	whole->enabled = MAX(whole->enabled, part.enabled);
	whole->running += part.running;
}

void count_add(struct count *count, struct raw_count part, struct raw_count whole, double unit, bool scale)
{
	if (!whole.running) {
		count->state = MAX(count->state, COUNT_NOT_COUNTED);
		count->enabled += (double)part.enabled;
		return;
	}
	double factor = MAX((double)whole.enabled / (double)whole.running, 1);
	count->state = COUNT_COUNTED;
	double value = (double)part.value;
	if (scale && factor > 1)
		value = floor(value * (double)whole.enabled / (double)whole.running);
	count->value += value * unit;
	count->running += (double)part.running;
	count->enabled += (double)part.running * factor;
}

double count_running_percent(const struct count *count)
{
	return count->enabled > 0 ? 100 * count->running / count->enabled : 100;
}

/* Welford's method, which does not subtract large sums. */
static void series_add(struct series *series, double value)
{
	series->least = series->runs ? MIN(series->least, value) : value;
	series->most = MAX(series->most, value);
	double step = value - series->mean;
	series->mean += step / ++series->runs;
	series->squares += step * (value - series->mean);
}

double series_deviation(const struct series *series)
{
	return series->runs > 1 ? sqrt(series->squares / (series->runs - 1)) : 0;
}

double series_error(const struct series *series)
{
	return series->runs ? series_deviation(series) / sqrt(series->runs) : 0;
}

double series_error_percent(const struct series *series)
{
	return series->mean > 0 ? 100 * series_error(series) / series->mean : 0;
}

static double mean_with(double mean, double value, unsigned runs)
{
	return mean + (value - mean) / runs;
}

/* A run in which the event was not counted is left out of its mean, and does not pass for a 0. */
static void count_merge(struct count *total, const struct count *run, unsigned runs)
{
	total->state = MAX(total->state, run->state);
	total->lower_bound |= run->lower_bound;
	total->enabled = mean_with(total->enabled, run->enabled, runs);
	total->running = mean_with(total->running, run->running, runs);
	if (run->state == COUNT_COUNTED)
		series_add(&total->series, run->value);
	total->value = total->series.mean;
}

void tally_merge(struct tally *total, const struct tally *run)
{
	for (size_t i = total->places.count; i < run->places.count; i++)
		tally_add_place(total, &run->places.items[i]);
	series_add(&total->walls, (double)run->wall);
	unsigned runs = total->walls.runs;
	total->wall = llround(total->walls.mean);
	total->has_usage = run->has_usage;
	total->user = llround(mean_with((double)total->user, (double)run->user, runs));
	total->system = llround(mean_with((double)total->system, (double)run->system, runs));
	for (size_t i = 0; i < run->counts.count; i++)
		count_merge(&total->counts.items[i], &run->counts.items[i], runs);
}
