/* What the output of all the ready-made tools has in common. */
#include "view/snoop.h"

#include "base/clock.h"

struct error *pattern_compile(struct pattern *pattern, const char *text)
{
	char reason[128];
	int code = text ? regcomp(&pattern->compiled, text, REG_EXTENDED | REG_NOSUB) : 0;
	pattern->given = text && !code;
	if (!code)
		return NULL;
	regerror(code, &pattern->compiled, reason, sizeof reason);
	return error_usage("'%s' is no regular expression: %s", text, reason);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
	return !pattern->given || regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

const char *snoop_spell(struct snoop_view *view, struct datum datum)
{
	view->cell.size = 0;
	datum_spell(datum, &view->cell);
	return buffer_text(&view->cell);
}

struct figure snoop_clock(const struct snoop_view *view, uint64_t elapsed)
{
	struct figure figure;
	struct tm parts = { 0 };
	localtime_r(&(time_t){ (time_t)((view->start_date + elapsed) / SECOND) }, &parts);
	strftime(figure.text, sizeof figure.text, "%H:%M:%S", &parts);
	return figure;
}

size_t snoop_parts(struct datum whole, struct datum *parts)
{
	size_t count = whole.type->kind == TYPE_TUPLE ? whole.type->count : 1;
	for (size_t i = 0; i < count; i++)
		parts[i] = whole.type->kind == TYPE_TUPLE ? datum_part(whole, i, NULL) : whole;
	return count;
}

static void show_start(struct presenter *presenter, size_t probes)
{
	struct snoop_view *view = snoop_view_of(presenter);
	(void)probes;
	view->start = clock_now();
	view->start_date = clock_read(CLOCK_REALTIME);
	if (view->style.json) {
		struct json json = json_record(view->out, "start");
		json_uint(&json, "date_ns", view->start_date);
		json_object_end(&json);
		return;
	}
	if (view->banner)
		fprintf(view->out, "%s\n", view->banner);
	if (presenter->value)
		snoop_put_headings(view);
}

static void show_lost(struct presenter *presenter, uint64_t events)
{
	struct snoop_view *view = snoop_view_of(presenter);
	if (!view->style.json) {
		fflush(view->out);
		notice("lost %s event%s here", figure_count(events).text, plural(events));
		return;
	}
	struct json json = json_record(view->out, "lost");
	json_uint(&json, "events", events);
	json_object_end(&json);
}

static bool flush(struct presenter *presenter)
{
	FILE *out = snoop_view_of(presenter)->out;
	return fflush(out) == 0 && !ferror(out);
}

struct presenter *snoop_view_start(struct snoop_view *view, const struct output *out)
{
	static char buffer[64 << 10];
	setvbuf(out->file, buffer, _IOFBF, sizeof buffer);
	view->out = out->file;
	view->style.shows[EXTRA_NONE] = true;
	view->presenter.attached = show_start;
	view->presenter.lost = show_lost;
	view->presenter.flush = flush;
	return &view->presenter;
}

void snoop_view_free(struct snoop_view *view)
{
	if (view->name.given)
		regfree(&view->name.compiled);
	if (view->line.given)
		regfree(&view->line.compiled);
	MAP_EACH(struct arguments, arguments, &view->arguments)
		buffer_free(&arguments->bytes);
	map_free(&view->arguments);
	buffer_free(&view->command);
	buffer_free(&view->cell);
}
