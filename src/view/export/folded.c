/* Folded stacks: "thread;outer;inner COUNT", as the FlameGraph scripts read them. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/strpool.h"
#include "out/text.h"
#include "view/export/export.h"

static void add_name(struct buffer *line, const char *name)
{
	buffer_put(line, ";", line->size > 0);
	size_t start = line->size;
	text_escape(line, *name ? name : "[unknown]");
	for (size_t i = start; i < line->size; i++)
		if (line->data[i] == ';')
			line->data[i] = ':';
}

/* Readers would take a name's own last number for a count, and a leading "# " for a comment. */
static void disarm(struct buffer *line)
{
	char *text = (char *)buffer_text(line), *space = strrchr(text, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	if (text_starts(text, "# "))
		text[1] = '_';
}

static uint64_t count_of(const struct export *export, struct cost cost)
{
	if (export->section.measure != MEASURE_CPU)
		return (cost.weight + MICROSECOND / 2) / MICROSECOND;
	return section_is_time(export->section) ? cost.count : cost.weight;
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct error *export_folded(FILE *out, const struct export *export)
{
	SCOPED(strpool_free) struct strpool lines = { 0 };
	SCOPED(map_free) struct map costs = MAP_OF(const char *, struct cost);
	SCOPED(vec_drop) export_frame_list frames = { 0 };
	SCOPED(buffer_free) struct buffer line = { 0 };
	MAP_EACH(struct cost, cost, &export->profile->costs) {
		const struct profile_key *key = map_key_of(&export->profile->costs, cost);
		if (!export_takes(export, key))
			continue;
		line.size = 0;
		if (export_comm(export, key))
			add_name(&line, key->comm);
		export_frames(export, key, &frames);
		VEC_EACH(frame, &frames)
			add_name(&line, (*frame)->function->name);
		disarm(&line);
		cost_add(map_put(&costs, &(const char *){ strpool_intern(&lines, buffer_text(&line)) }, NULL),
			 *cost);
	}
	VEC_SORT(&lines.strings, by_text);
	VEC_EACH(text, &lines.strings)
		fprintf(out, "%s %" PRIu64 "\n", *text,
			count_of(export, *(const struct cost *)map_find(&costs, text)));
	return NULL;
}
