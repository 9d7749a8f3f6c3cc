/* A tally in the three formats of perf stat 6.1: text, -x and -j. */
#include <locale.h>
#include <math.h>

#include "base/clock.h"
#include "out/json.h"
#include "view/stat.h"

enum {
	METRIC_COLUMNS = 35,
	HEADER_EVERY = 25, /* Intervals. */
};

static const struct layout {
	int name_columns;
	const char *header;
} layouts[] = {
	[SPLIT_NONE] = { 0, "            " },
	[SPLIT_THREAD] = { 0, "            comm-pid                  " },
	[SPLIT_CPU] = { 10, "CPU                    " },
	[SPLIT_CORE] = { 15, "core            cpus             " },
	[SPLIT_DIE] = { 12, "die          cpus             " },
	[SPLIT_SOCKET] = { 6, "socket cpus             " },
	[SPLIT_NODE] = { 6, "node   cpus             " },
};

static void put_time(FILE *out, int columns, uint64_t time)
{
	fprintf(out, "%*lu.%09lu", columns, time / SECOND, time % SECOND);
}

static void put_noise(FILE *out, const struct series *series)
{
	if (series_error_percent(series) > 0)
		fprintf(out, "  ( +-%6.2f%% )", series_error_percent(series));
}

static struct figure figure_value(const struct stat_row *row, int decimals, bool grouped)
{
	struct figure figure;
	if (count_absence(row->count))
		snprintf(figure.text, sizeof figure.text, "<%s>", count_absence(row->count));
	else
		snprintf(figure.text, sizeof figure.text, grouped ? "%'.*f" : "%.*f", decimals,
			 row->count->value);
	return figure;
}

static void put_text_place(FILE *out, enum split split, const struct tally_place *place)
{
	if (split == SPLIT_THREAD) {
		fprintf(out, "%*s", 16 - (int)MIN(text_width(place->name), 16), "");
		text_put(out, place->name);
		fprintf(out, "-%-8d ", place->id);
	} else if (split != SPLIT_NONE) {
		fprintf(out, "%-*s ", layouts[split].name_columns, place->name);
	}
	if (split > SPLIT_CPU)
		fprintf(out, "%4u ", place->cpus);
}

static void put_text_row(FILE *out, const struct tally *tally, const struct stat_row *row, int unit_columns)
{
	if (tally->time) {
		put_time(out, 6, tally->time);
		fputc(' ', out);
	}
	put_text_place(out, tally->split, row->place);
	fprintf(out, "%18s %-*s %-*s", figure_value(row, counter_decimals(row->counter), true).text,
		unit_columns, row->counter->unit ?: "", count_absence(row->count) ? 25 : 32,
		row->counter->label);
	int filled = row->metric.unit ? fprintf(out, " # %s ", figure_metric(row->metric).text) : 0;
	fprintf(out, "%-*s", METRIC_COLUMNS - filled, row->metric.unit ?: "");
	put_noise(out, &row->count->series);
	if (count_running_percent(row->count) < 99.995)
		fprintf(out, "  (%.2f%%)", count_running_percent(row->count));
	fputc('\n', out);
}

static void put_title(const struct stat_view *view, const struct tally *tally)
{
	static const char *const subjects[] = { "'", "process id '", "thread id '", "'system wide",
						"'CPU(s) " };
	FILE *out = view->out.file;
	fprintf(out, "\n Performance counter stats for %s", subjects[view->subject]);
	text_put(out, view->names);
	fputc('\'', out);
	if (tally->walls.runs > 1)
		fprintf(out, " (%u runs)", tally->walls.runs);
	fputs(":\n\n", out);
}

static void put_footer(FILE *out, const struct tally *tally)
{
	if (tally->walls.runs > 1) {
		double error = series_error(&tally->walls) / SECOND;
		int decimals = 2 + (error > 0 && error < 1 ? (int)ceil(-log10(error)) : 0);
		fprintf(out, " %17.*f +- %.*f seconds time elapsed", decimals, seconds_of(tally->wall),
			decimals, error);
		put_noise(out, &tally->walls);
	} else {
		fprintf(out, " %17.9f seconds time elapsed", seconds_of(tally->wall));
		if (tally->has_usage)
			fprintf(out, "\n\n %17.9f seconds user\n %17.9f seconds sys\n",
				seconds_of(tally->user), seconds_of(tally->system));
	}
	fputs("\n\n", out);
}

static void write_text(const struct stat_view *view, const struct tally *tally, const stat_rows *rows)
{
	FILE *out = view->out.file;
	int unit_columns = 4;
	VEC_EACH(row, rows)
		unit_columns = MAX(unit_columns, (int)strlen(row->counter->unit ?: ""));
	if (!tally->time)
		put_title(view, tally);
	else if (view->intervals % HEADER_EVERY == 0)
		fprintf(out, "#           time %scounts %*s events\n", layouts[tally->split].header,
			unit_columns, "unit");
	VEC_EACH(row, rows)
		put_text_row(out, tally, row, unit_columns);
	if (!tally->time) {
		fputs(rows->count ? "\n" : "", out);
		put_footer(out, tally);
	}
}

static void put_csv_row(const struct stat_view *view, const struct tally *tally, const struct stat_row *row)
{
	FILE *out = view->out.file;
	const char *comma = strcmp(view->separator, "\\t") == 0 ? "\t" : view->separator;
	if (tally->time)
		put_time(out, 6, tally->time);
	else if (view->intervals)
		fprintf(out, "%16s", "summary");
	fputs(tally->time || view->intervals ? comma : "", out);
	text_put(out, row->place->name);
	if (tally->split == SPLIT_THREAD)
		fprintf(out, "-%d", row->place->id);
	else if (tally->split > SPLIT_CPU)
		fprintf(out, "%s%u", comma, row->place->cpus);
	fprintf(out, "%s%s%s%s%s%s", tally->split ? comma : "",
		figure_value(row, counter_decimals(row->counter), false).text, comma,
		row->counter->unit ?: "", comma, row->counter->label);
	if (tally->walls.runs > 1)
		fprintf(out, "%s%.2f%%", comma, series_error_percent(&row->count->series));
	fprintf(out, "%s%.0f%s%.2f%s", comma, row->count->running, comma, count_running_percent(row->count),
		comma);
	if (row->metric.unit)
		fprintf(out, "%.*f",
			row->metric.form == METRIC_RATIO || row->metric.form == METRIC_PERCENT ? 2 : 3,
			row->metric.value);
	fprintf(out, "%s%s\n", comma, row->metric.unit ?: "");
}

/* perf puts a space before each colon, which scripts have come to match. */
static void put_json_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, "\"%s\" : ", key);
	json_string(&(struct json){ .out = out }, NULL, text);
}

static void put_json_place(FILE *out, enum split split, const struct tally_place *place)
{
	SCOPED(buffer_free) struct buffer name = { 0 };
	buffer_printf(&name, "%s", split == SPLIT_CPU ? "" : place->name);
	if (split <= SPLIT_CPU)
		buffer_printf(&name, "%s%d", split == SPLIT_THREAD ? "-" : "", place->id);
	put_json_text(out, split_name(split), buffer_text(&name));
	if (split > SPLIT_CPU)
		fprintf(out, ", \"aggregate-number\" : %u", place->cpus);
	fputs(", ", out);
}

static void put_json_row(FILE *out, const struct tally *tally, const struct stat_row *row)
{
	fputc('{', out);
	if (tally->time)
		fprintf(out, "\"interval\" : %.9f, ", seconds_of(tally->time));
	if (tally->split)
		put_json_place(out, tally->split, row->place);
	fprintf(out, "\"counter-value\" : \"%s\", ", figure_value(row, 6, false).text);
	put_json_text(out, "unit", row->counter->unit ?: "");
	fputs(", ", out);
	put_json_text(out, "event", row->counter->label);
	if (tally->walls.runs > 1)
		fprintf(out, ", \"variance\" : %.2f", series_error_percent(&row->count->series));
	fprintf(out, ", \"event-runtime\" : %.0f, \"pcnt-running\" : %.2f, \"metric-value\" : %f, ",
		row->count->running, count_running_percent(row->count), row->metric.value);
	put_json_text(out, "metric-unit", row->metric.unit ?: "");
	fputs("}\n", out);
}

void stat_write_perf(const struct stat_view *view, const struct tally *tally, const stat_rows *rows)
{
	if (view->form == STAT_PERF_TEXT) {
		locale_t locale = view->plain_numbers ? NULL : newlocale(LC_NUMERIC_MASK, "", NULL);
		locale_t previous = uselocale(locale);
		write_text(view, tally, rows);
		uselocale(previous);
		if (locale)
			freelocale(locale);
		return;
	}
	VEC_EACH(row, rows) {
		if (view->form == STAT_PERF_CSV)
			put_csv_row(view, tally, row);
		else
			put_json_row(view->out.file, tally, row);
	}
}
