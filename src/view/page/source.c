#include "sym/source_text.h"
#include "view/page/code.h"

enum {
	/* A line is hot from one part in so many of the samples or of the waits. */
	HOT_PART = 2000,
	LINE_BYTES_MAX = 200,
};

struct place {
	const char *file;
	uint64_t line;
};

/* From a place to the sum of its shares. */
static struct map weigh_lines(const struct profile *profile)
{
	SCOPED(map_free) struct map totals = MAP_OF(const char *, uint64_t);
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		*(uint64_t *)map_put(&totals, &key->counter, NULL) += cost->weight;
	}
	struct map lines = MAP_OF(struct place, double);
	MAP_EACH(struct cost, cost, &profile->costs) {
		const struct profile_key *key = map_key_of(&profile->costs, cost);
		double share = percent_of(cost->weight, *(uint64_t *)map_find(&totals, &key->counter)) / 100;
		STACK_EACH(level, key->stack)
			if (level->frame->file && level->frame->line)
				*(double *)map_put(&lines,
						   &(struct place){ level->frame->file, level->frame->line },
						   NULL) += share;
	}
	return lines;
}

/* The page is made to be passed on, so it quotes nothing secret. */
static void read_source(const struct html_page *page, const char *path, struct arena *arena,
			struct source_text *text)
{
	uint64_t recorded = recording_run(page->profile->rec)->start_date;
	if (error_ignore(source_text_read(path, recording_user(page->profile->rec), &page->source_folders,
					  arena, text)) ||
	    text->date > recorded || text->secret)
		VEC_FREE(&text->lines);
}

void page_source_put(struct json *json, const struct html_page *page)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(map_free) struct map lines = weigh_lines(page->profile);
	SCOPED(map_free) struct map files = MAP_OF(const char *, struct source_text);
	json_object(json, "source");
	MAP_EACH(double, share, &lines) {
		const struct place *place = map_key_of(&lines, share);
		if (*share < 1.0 / HOT_PART)
			continue;
		bool fresh;
		struct source_text *text = map_put(&files, &place->file, &fresh);
		if (fresh)
			read_source(page, place->file, &arena, text);
		if (place->line - 1 >= text->lines.count)
			continue;
		const char *line = text->lines.items[place->line - 1];
		json_string(json, arena_printf(&arena, "%s:%u", place->file, (unsigned)place->line),
			    arena_printf(&arena, "%.*s", LINE_BYTES_MAX, line + strspn(line, " ")));
	}
	json_object_end(json);
	MAP_EACH(struct source_text, text, &files)
		VEC_FREE(&text->lines);
}
