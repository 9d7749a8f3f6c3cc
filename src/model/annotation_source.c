/* The source text of an annotation. */
#include "model/annotation_parts.h"
#include "out/text.h"
#include "sym/source_text.h"

enum {
	LINES_BEFORE = 5,
	GAP_FILLED = 60 /* Lines that are further apart belong to different pieces of code. */
};

struct sources {
	struct annotation *annotation;
	const text_list *folders;
	uid_t reader;
	uint64_t date;
	struct map texts; /* From a path to struct source_text. */
};

/* Of the files of inlined functions, which are often system headers, no word is said. */
static const struct source_text *text_of(struct sources *sources, const char *file, bool own)
{
	struct annotation *annotation = sources->annotation;
	bool fresh;
	struct source_text *text = map_put(&sources->texts, &file, &fresh);
	if (!fresh)
		return text;
	struct error *err =
		source_text_read(file, sources->reader, sources->folders, &annotation->strings.arena, text);
	if (err && own)
		annotation_note_error(annotation, "source",
				      error_hint(err, "name a folder that has it with --source-dir"));
	else if (!error_ignore(err) && own && text->path && text->date > sources->date && sources->date &&
		 strcmp(text->path, file) == 0)
		annotation_note(annotation, "%s is newer than the code that ran, so its lines may have moved",
				file);
	return text;
}

static const char *line_text(const struct source_text *text, uint32_t line)
{
	return line <= text->lines.count ? text->lines.items[line - 1] : NULL;
}

static int first_line_first(const void *a, const void *b)
{
	const struct annotated_line *left = a, *right = b;
	int order = strcmp(left->place.file, right->place.file);
	return order ? order : COMPARE(left->place.line, right->place.line);
}

static bool are_near(const struct annotated_line *first, const struct annotated_line *second)
{
	return first->place.file == second->place.file &&
	       second->place.line - first->place.line <= GAP_FILLED;
}

/* Reaches back over a function's head, but not to the end of the one before. */
static uint32_t paragraph_start(const struct source_text *text, uint32_t line)
{
	uint32_t start = line;
	while (start > 1 && line - start < LINES_BEFORE && *line_text(text, start - 1))
		start--;
	return start;
}

static bool closes_block(const struct source_text *text, uint32_t line)
{
	const char *words = line_text(text, line);
	return words && words[strspn(words, " ")] == '}';
}

static void add_neighbours(struct sources *sources)
{
	struct annotation *annotation = sources->annotation;
	size_t count = annotation->lines.count;
	for (size_t i = 0; i < count; i++) {
		struct annotated_line *line = &annotation->lines.items[i];
		struct place place = line->place;
		const struct source_text *text = text_of(sources, place.file, true);
		line->text = line_text(text, place.line);
		if (!line->text)
			continue;
		uint32_t from =
			i && are_near(line - 1, line) ? place.line : paragraph_start(text, place.line);
		uint32_t to = i + 1 < count && are_near(line, line + 1)
				      ? line[1].place.line - 1
				      : place.line + closes_block(text, place.line + 1);
		for (uint32_t number = from; number <= to && line_text(text, number); number++)
			if (number != place.line)
				VEC_PUSH(&annotation->lines,
					 { { place.file, number }, .text = line_text(text, number) });
	}
}

/* A line with neither text nor cost says nothing. */
static void drop_blank_lines(struct annotation *annotation)
{
	size_t kept = 0;
	VEC_EACH(line, &annotation->lines)
		if (line->text || line->share.total.count)
			annotation->lines.items[kept++] = *line;
	annotation->lines.count = kept;
}

void annotation_add_source(struct annotation *annotation, const struct annotator *annotator, uid_t reader,
			   uint64_t date)
{
	struct sources sources = { annotation, &annotator->source_folders, reader, date,
				   MAP_OF(const char *, struct source_text) };
	const struct module *module = annotation->function->module;
	if (!annotation->lines.count && annotation->disassembled && module->kind == MODULE_FILE)
		annotation_note(annotation,
				"no source: %s has no line numbers for this code; build it with -g, or "
				"install its debug symbols",
				text_basename(module->path));
	VEC_SORT(&annotation->lines, first_line_first);
	add_neighbours(&sources);
	drop_blank_lines(annotation);
	VEC_SORT(&annotation->lines, first_line_first);
	VEC_EACH(instruction, &annotation->instructions)
		if (instruction->inner.file)
			instruction->inner_text = line_text(text_of(&sources, instruction->inner.file, false),
							    instruction->inner.line);
	MAP_EACH(struct source_text, text, &sources.texts)
		VEC_FREE(&text->lines);
	map_free(&sources.texts);
}
