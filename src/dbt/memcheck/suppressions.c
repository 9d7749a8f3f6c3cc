#include "dbt/memcheck/suppressions.h"

#include <errno.h>
#include <fnmatch.h>

#include "out/text.h"

enum {
	FILE_BYTES_MAX = 16 << 20
};

struct reader {
	char *rest;
	unsigned line;
};

/* The library that has malloc and the string functions under valgrind, and that its users' files name. */
static const char preloaded[] = "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so";

const char *const leak_kind_names[LEAK_KINDS] = { "definite", "indirect", "possible", "reachable",
						  "suppressed" };

struct error *leak_kinds_parse(const char *text, unsigned *kinds)
{
	*kinds = strcmp(text, "all") == 0 ? (1 << LEAK_SUPPRESSED) - 1 : 0;
	if (*kinds || strcmp(text, "none") == 0)
		return NULL;
	SCOPED(memory_drop) char *copy = xstrdup(text);
	char *rest;
	for (const char *word = strtok_r(copy, ", \t", &rest); word; word = strtok_r(NULL, ", \t", &rest)) {
		size_t kind = 0;
		while (kind < LEAK_SUPPRESSED && strcmp(word, leak_kind_names[kind]) != 0)
			kind++;
		if (kind == LEAK_SUPPRESSED)
			return error_usage("'%s' is no kind of leak: use all, none, or some of definite, "
					   "indirect, possible and reachable",
					   word);
		*kinds |= 1 << kind;
	}
	return NULL;
}

/* The next that is not blank or a comment, trimmed; or NULL. */
static char *next_line(struct reader *reader)
{
	for (char *line; (line = strsep(&reader->rest, "\n"));) {
		reader->line++;
		line = text_trim(line);
		if (*line && *line != '#')
			return line;
	}
	return NULL;
}

static bool is_category(const char *name)
{
	static const char *const patterns[] = { "Addr[1-9]*",   "Value[0-9]*", "Cond",       "Param",
						"Free",         "Leak",        "Overlap",    "Jump",
						"User",         "Mempool",     "FishyValue", "CoreMem",
						"ReallocZero",  "BadAlign",    "BadSize",    "SizeMismatch",
						"AlignMismatch" };
	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], name, 0) == 0)
			return true;
	return false;
}

static bool is_frame(const char *line)
{
	return text_starts(line, "fun:") || text_starts(line, "obj:") || text_starts(line, "src:") ||
	       strcmp(line, "...") == 0;
}

static struct error *read_kind(char *line, struct suppression *into)
{
	char *colon = line ? strchr(line, ':') : NULL;
	if (!colon)
		return error_new("expected a name and then a kind, such as Memcheck:Leak");
	*colon = 0;
	if (!strstr(line, "Memcheck"))
		return NULL;
	into->category = strcmp(colon + 1, "Value0") == 0 ? "Cond" : colon + 1;
	return is_category(into->category) ? NULL
					   : error_new("'%s' is no kind of suppression", into->category);
}

static struct error *read_one(struct reader *reader, struct suppression *into)
{
	static const char kinds_prefix[] = "match-leak-kinds:";
	next_line(reader);
	TRY(read_kind(next_line(reader), into));
	for (const char *line; (line = next_line(reader));) {
		if (strcmp(line, "}") == 0)
			return into->frames.count
				       ? NULL
				       : error_new("the suppression has no fun:, obj: or src: line");
		bool takes_detail = !into->category || strcmp(into->category, "Param") == 0 ||
				    strcmp(into->category, "FishyValue") == 0;
		if (is_frame(line))
			VEC_PUSH(&into->frames, line);
		else if (text_starts(line, kinds_prefix))
			TRY(leak_kinds_parse(line + strlen(kinds_prefix) +
						     strspn(line + strlen(kinds_prefix), " \t"),
					     &into->leak_kinds));
		else if (takes_detail && !into->frames.count)
			into->detail = line;
		else
			return error_new("expected fun:, obj:, src:, ... or }, not '%.80s'", line);
	}
	return error_new("the file ends before the suppression's }");
}

static struct error *read_text(const char *path, struct buffer *text)
{
	SCOPED(stream_drop) FILE *file = fopen(path, "re");
	if (!file)
		return error_errno(errno, "cannot open %s", path);
	for (char block[BUFSIZ]; text->size <= FILE_BYTES_MAX && !feof(file) && !ferror(file);)
		buffer_put(text, block, fread(block, 1, sizeof block, file));
	if (ferror(file))
		return error_errno(errno, "cannot read %s", path);
	if (text->size > FILE_BYTES_MAX)
		return error_new("%s is larger than the %s that a file of suppressions may be", path,
				 figure_bytes(FILE_BYTES_MAX).text);
	return strlen(buffer_text(text)) == text->size ? NULL : error_new("%s is not text in UTF-8", path);
}

struct error *suppressions_read(struct suppressions *list, const char *path)
{
	SCOPED(buffer_free) struct buffer file = { 0 };
	TRY(read_text(path, &file));
	char *text = arena_strndup(&list->texts, buffer_text(&file), file.size);
	struct reader reader = { text + text_mark_length(text), 0 };
	for (const char *line; (line = next_line(&reader));) {
		VEC_PUSH(&list->each, (struct suppression){ .leak_kinds = UINT32_MAX });
		struct error *err = strcmp(line, "{") == 0 ? read_one(&reader, VEC_LAST(&list->each))
							   : error_new("expected {, not '%.80s'", line);
		if (err)
			return error_context(err, "%s:%u", path, reader.line);
	}
	return NULL;
}

void suppressions_free(struct suppressions *list)
{
	VEC_EACH(each, &list->each)
		VEC_FREE(&each->frames);
	VEC_FREE(&list->each);
	arena_free(&list->texts);
}

/* Only * and ? are special. */
static bool is_like(const char *pattern, const char *text)
{
	SCOPED(buffer_free) struct buffer escaped = { 0 };
	for (; *pattern; pattern++)
		buffer_printf(&escaped, "%s%c", strchr("[\\", *pattern) ? "\\" : "", *pattern);
	return fnmatch(buffer_text(&escaped), text ? text : "???", 0) == 0;
}

static bool frame_matches(const char *frame, const struct caller *caller)
{
	const char *pattern = frame + strlen("fun:");
	if (*frame == 'f')
		return is_like(pattern, caller->symbol);
	if (*frame == 'o')
		return is_like(pattern, caller->module) || (caller->replaced && is_like(pattern, preloaded));
	const char *file = caller->file ? text_basename(caller->file) : "???";
	SCOPED(memory_drop) char *place = xasprintf("%s:%u", file, caller->line);
	return is_like(pattern, strchr(pattern, ':') ? place : file);
}

/* The frames need match only the start of the stack. */
static bool stack_matches(const text_list *frames, const caller_list *callers)
{
	size_t frame = 0, caller = 0, after_dots = 0, retry = 0;
	while (frame < frames->count) {
		if (*frames->items[frame] == '.') {
			after_dots = ++frame;
			retry = caller;
		} else if (caller < callers->count &&
			   frame_matches(frames->items[frame], &callers->items[caller])) {
			frame++;
			caller++;
		} else if (after_dots && retry < callers->count) {
			frame = after_dots;
			caller = ++retry;
		} else {
			return false;
		}
	}
	return true;
}

bool suppressions_match(const struct suppressions *list, const struct finding *finding, enum leak_kind leak,
			const caller_list *(*name)(struct callers *))
{
	VEC_EACH(each, &list->each)
		if (each->category && strcmp(each->category, finding->category) == 0 &&
		    (leak == LEAK_KINDS || each->leak_kinds & 1 << leak) &&
		    (!each->detail || (finding->detail && strcmp(each->detail, finding->detail) == 0)) &&
		    stack_matches(&each->frames, name(finding->stack)))
			return true;
	return false;
}
