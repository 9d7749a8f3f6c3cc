#include "view/stat.h"

#include <math.h>

const char *split_name(enum split split)
{
	static const char *const names[] = { NULL, "thread", "cpu", "core", "die", "socket", "node" };
	return names[split];
}

const char *count_absence(const struct count *count)
{
	if (count->state == COUNT_COUNTED)
		return NULL;
	return count->state == COUNT_NOT_COUNTED ? "not counted" : "not supported";
}

int counter_decimals(const struct counter *counter)
{
	return floor(counter->scale) == counter->scale ? 0 : 2;
}

struct figure figure_metric(struct metric metric)
{
	static const struct {
		int width, decimals;
		const char *suffix;
	} forms[] = {
		[METRIC_PLAIN] = { 8, 3, "" },
		[METRIC_RATIO] = { 7, 2, " " },
		[METRIC_PERCENT] = { 7, 2, "%" },
		[METRIC_FINE_PERCENT] = { 8, 3, " %" },
	};
	struct figure figure;
	snprintf(figure.text, sizeof figure.text, "%*.*f%s", forms[metric.form].width,
		 forms[metric.form].decimals, metric.value, forms[metric.form].suffix);
	return figure;
}

static int by_event_then_place(const void *first, const void *second)
{
	const struct stat_row *a = first, *b = second;
	return COMPARE(a->counter, b->counter) ?: COMPARE(a->place, b->place);
}

static int by_event_then_value(const void *first, const void *second)
{
	const struct stat_row *a = first, *b = second;
	return COMPARE(a->counter, b->counter) ?: COMPARE(b->count->value, a->count->value) ?: COMPARE(a->place, b->place);
}

/* Of all the machine's threads, most have nothing to show. An absent event needs no line for each thread. */
static bool is_shown(const struct stat_view *view, const struct tally *tally, size_t place,
		     const struct count *count)
{
	if (tally->split != SPLIT_THREAD)
		return count->state != COUNT_ELSEWHERE;
	if (count->state == COUNT_NOT_SUPPORTED)
		return view->form != STAT_TEXT || !place;
	return count->state != COUNT_ELSEWHERE && (view->subject != SUBJECT_MACHINE || count->value > 0);
}

void stat_write(struct stat_view *view, const struct tally *tally)
{
	SCOPED(vec_drop) stat_rows rows = { 0 };
	for (size_t place = 0; place < tally->places.count; place++)
		for (size_t i = 0; i < tally->counters->each.count; i++) {
			const struct count *count = tally_count(tally, place, i);
			if (is_shown(view, tally, place, count))
				VEC_PUSH(&rows,
					 { &tally->places.items[place], &tally->counters->each.items[i],
					   count, tally_metric(tally, place, i) });
		}
	if (tally->split == SPLIT_THREAD)
		VEC_SORT(&rows, by_event_then_value);
	else if (tally->split == SPLIT_CPU)
		VEC_SORT(&rows, by_event_then_place);

	if (view->form == STAT_TEXT)
		stat_write_text(view, tally, &rows);
	else if (view->form == STAT_JSON)
		stat_write_json(view, tally, &rows);
	else
		stat_write_perf(view, tally, &rows);
	view->intervals += tally->time != 0;
	fflush(view->out.file);
}

void stat_finish(struct stat_view *view)
{
	/* On stderr, a note would spoil the lines that a program is reading there. */
	if (view->form != STAT_TEXT && view->form != STAT_PERF_TEXT && view->out.file == stderr &&
	    !isatty(STDERR_FILENO))
		return;
	char *rest = (char *)buffer_text(&view->notes);
	for (const char *line; (line = strsep(&rest, "\n")) && *line;)
		notice("%s", line);
}
