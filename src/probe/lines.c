#include "probe/lines.h"

#include <ctype.h>
#include <dwarf.h>
#include <fnmatch.h>
#include <limits.h>

#include "out/text.h"
#include "sym/dwarf_name.h"
#include "sym/source_text.h"

/* A row of a line table at which a statement begins. */
struct statement {
	struct place place; /* Its scope is the function whose text has the line. */
	const char *path;
	unsigned line, column;
};

typedef VEC(struct statement) statement_list;

/* dwarf_decl_file takes file 0 to mean none, which is wrong for clang's DWARF 5. */
const char *scope_file(struct scope *scope)
{
	Dwarf_Attribute found;
	Dwarf_Die root;
	Dwarf_Files *files;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(&scope->die, DW_AT_decl_file, &found), &number) != 0 ||
	    !dwarf_cu_die(found.cu, &root, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&root, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, number, NULL, NULL);
}

static unsigned scope_line(struct scope *scope)
{
	Dwarf_Die root;
	int line = scope ? (int)die_number(&scope->die, DW_AT_decl_line) : 0;
	if (scope && !line && dwarf_diecu(&scope->die, &root, NULL, NULL)) /* Older Go does not tell. */
		dwarf_lineno(dwarf_getsrc_die(&root, scope_entry(scope)), &line);
	return line;
}

static const char *whole_path(struct subject *subject, struct unit *unit, const char *path)
{
	const char *folder = die_text(&unit->root, DW_AT_comp_dir);
	return *path == '/' || !folder || *folder != '/'
		       ? path
		       : arena_printf(&subject->arena, "%s/%s", folder, path);
}

static bool same_source(const char *a, const char *b)
{
	return a && b && (path_ends_with(a, b) || path_ends_with(b, a));
}

static void consider_owner(struct statement *statement, struct scope *scope)
{
	unsigned line = scope_line(scope);
	if (line <= statement->line && line > scope_line(statement->place.scope) &&
	    same_source(scope_file(scope), statement->path))
		statement->place.scope = scope;
}

/* Of the functions that have code at the address, the one declared last before the line. The first statement
 * of an inlined copy often lies just outside of its ranges. */
static void find_owner(struct statement *statement)
{
	struct unit *unit = statement->place.unit;
	struct scope *innermost = unit_scope_at(unit, statement->place.address);
	struct scope *host = scope_host(unit, innermost);
	for (struct scope *at = innermost; at; at = at->host ? &unit->scopes.items[at->host - 1] : NULL)
		consider_owner(statement, at);
	for (struct scope *at = host; at && at < VEC_LAST(&unit->scopes) && (++at)->host;)
		if (scope_entry(at) == statement->place.address)
			consider_owner(statement, at);
}

static void add_statements(struct subject *subject, struct unit *unit, struct source_range range,
			   statement_list *into)
{
	Dwarf_Lines *rows;
	size_t count = 0;
	if (!unit->scopes.count || dwarf_getsrclines(&unit->root, &rows, &count) != 0)
		return;
	const char *previous = NULL, *path = NULL;
	Dwarf_Addr address = 0;
	for (size_t i = 0, view = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, i);
		Dwarf_Addr before = address;
		int line = 0, column = 0;
		bool begins = false, ends = false;
		dwarf_lineno(row, &line);
		dwarf_linebeginstatement(row, &begins);
		dwarf_lineendsequence(row, &ends);
		dwarf_lineaddr(row, &address);
		view = (address == before ? view : 0) + !ends;
		const char *name = dwarf_linesrc(row, NULL, NULL);
		if (!begins || ends || !name || (unsigned)line < range.first || (unsigned)line > range.last)
			continue;
		if (name != previous)
			path = whole_path(subject, unit, previous = name);
		dwarf_linecol(row, &column);
		if (!path_ends_with(path, range.path) || !unit_scope_at(unit, address))
			continue;
		VEC_PUSH(into, { { address, .view = view, .unit = unit }, path, line, column });
		find_owner(VEC_LAST(into));
	}
}

static bool is_copy_of(const struct place *place, const struct place *entry)
{
	return place->scope && place->unit == entry->unit &&
	       die_declaration(place->scope->die).addr == die_declaration(entry->scope->die).addr;
}

static struct error *survey_function(struct subject *subject, const struct probe_spec *spec,
				     const place_list *entries, struct source_range *range,
				     statement_list *into)
{
	SCOPED(map_free) struct map units = MAP_OF(struct unit *, bool);
	VEC_EACH(entry, entries) {
		const char *file = entry->scope ? scope_file(entry->scope) : NULL;
		bool fresh = false;
		if (file)
			map_put(&units, &entry->unit, &fresh);
		if (!fresh)
			continue;
		struct source_range own = { whole_path(subject, entry->unit, file), scope_line(entry->scope),
					    INT_MAX };
		if (range->path && (range->first != own.first ||
				    strcmp(text_basename(range->path), text_basename(own.path)) != 0))
			return error_hint(error_new("%s has several functions named %s", subject->title,
						    spec->function),
					  "write %s@%s, or FILE:LINE", spec->function,
					  text_basename(own.path));
		SCOPED(vec_drop) statement_list all = { 0 };
		add_statements(subject, entry->unit, own, &all);
		*range = (struct source_range){ own.path, own.first, MAX(range->last, own.first) };
		VEC_EACH(statement, &all)
			if (is_copy_of(&statement->place, entry))
				range->last = MAX(range->last, statement->line);
		VEC_EACH(statement, &all)
			if (statement->line <= range->last)
				VEC_PUSH(into, *statement);
	}
	return range->path ? NULL : subject_lacks_dwarf(subject, spec->function);
}

static struct error *survey(struct subject *subject, const struct probe_spec *spec, const place_list *entries,
			    struct source_range *range, statement_list *into)
{
	*range = (struct source_range){ 0 };
	if (!subject->units.count)
		return subject_lacks_dwarf(subject, "its lines");
	if (spec->function)
		return survey_function(subject, spec, entries, range, into);
	VEC_EACH(unit, &subject->units)
		add_statements(subject, unit, (struct source_range){ spec->file, 1, INT_MAX }, into);
	if (!into->count)
		return error_new("%s has no code from a file %s", subject->title, spec->file);
	*range = (struct source_range){ into->items[0].path, 1, INT_MAX };
	return NULL;
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(*(const unsigned *)a, *(const unsigned *)b);
}

struct error *lines_survey(struct subject *subject, const struct probe_spec *spec, const place_list *entries,
			   struct source_range *range, line_list *usable)
{
	SCOPED(vec_drop) statement_list statements = { 0 };
	TRY(survey(subject, spec, entries, range, &statements));
	VEC_EACH(statement, &statements)
		VEC_PUSH(usable, statement->line);
	if (spec->function)
		VEC_PUSH(usable, range->first);
	VEC_SORT(usable, compare_lines);
	return NULL;
}

/* When it optimises, gcc marks each statement once in each copy of it, as in a peeled loop. Otherwise, and
 * with other compilers, there is a mark for every piece of a statement. */
static bool marks_are_exact(struct unit *unit)
{
	const char *producer = die_text(&unit->top, DW_AT_producer);
	return !unit->unoptimised && producer && text_starts(producer, "GNU C");
}

/* The mark that stands for the line, among those that compete with this one. */
static const struct statement *leader_of(const struct statement *statement, const statement_list *all)
{
	const struct statement *leader = statement;
	bool exact = marks_are_exact(statement->place.unit);
	VEC_EACH(other, all) {
		if (other->line != statement->line || other->place.unit != statement->place.unit)
			continue;
		if (exact ? other->column < leader->column
			  : other->place.scope == statement->place.scope &&
				    other->place.address < leader->place.address)
			leader = other;
	}
	return leader;
}

/* In optimised code, the marks in the leader's column are its copies. */
static void add_line(struct subject *subject, const statement_list *statements, unsigned line,
		     place_list *into)
{
	VEC_EACH(statement, statements) {
		if (statement->line != line)
			continue;
		struct unit *unit = statement->place.unit;
		const struct statement *leader = leader_of(statement, statements);
		if (leader == statement || (!unit->unoptimised && leader->column == statement->column))
			places_add(subject, into, statement->place);
		if (leader != statement && !unit->unoptimised && !marks_are_exact(unit))
			warnings_add(&subject->warnings,
				     "the compiler has scattered line %u of %s, so its hits may not be one "
				     "for each pass",
				     line, text_basename(statement->path));
	}
}

/* Spaces do not count, in the pattern or in the line. */
static bool line_matches(const char *pattern, const char *line)
{
	SCOPED(buffer_free) struct buffer bare = { 0 };
	for (; *line; line++)
		buffer_put(&bare, line, !isspace((unsigned char)*line));
	return fnmatch(pattern, buffer_text(&bare), 0) == 0;
}

static struct error *no_code_on(const struct probe_spec *spec, struct source_range range,
				const statement_list *statements)
{
	unsigned origin = spec->function ? range.first : 0, wanted = origin + spec->line, nearest = origin;
	VEC_EACH(statement, statements)
		if (!nearest || abs((int)(statement->line - wanted)) < abs((int)(nearest - wanted)))
			nearest = statement->line;
	return error_hint(error_new("no statement begins at %s", spec->point),
			  "the nearest is on line %u%s; sonde probe -L shows them all", nearest - origin,
			  origin ? " of the function" : "");
}

struct error *lines_find_places(struct subject *subject, const struct probe_spec *spec,
				const place_list *entries, place_list *into)
{
	SCOPED(vec_drop) statement_list statements = { 0 };
	struct source_range range;
	TRY(survey(subject, spec, entries, &range, &statements));
	if (!spec->pattern) {
		add_line(subject, &statements, spec->line + (spec->function ? range.first : 0), into);
		return into->count ? NULL : no_code_on(spec, range, &statements);
	}
	struct source_text text = { 0 };
	TRY(source_text_read(range.path, subject_owner(subject), &(text_list){ 0 }, &subject->arena, &text));
	for (size_t line = range.first; line <= MIN(range.last, text.lines.count); line++)
		if (line_matches(spec->pattern, text.lines.items[line - 1]))
			add_line(subject, &statements, line, into);
	VEC_FREE(&text.lines);
	return into->count ? NULL : error_new("no line with a statement matches %s", spec->point);
}
