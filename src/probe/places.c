#include "probe/places.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "base/nearest.h"
#include "probe/flow.h"
#include "probe/lines.h"
#include "sym/dwarf_name.h"
#include "sym/extents.h"
#include "sym/name.h"

bool path_ends_with(const char *path, const char *typed)
{
	while (strncmp(typed, "./", 2) == 0)
		typed += 2;
	if (!path || strlen(typed) > strlen(path))
		return false;
	const char *tail = path + strlen(path) - strlen(typed);
	return strcmp(tail, typed) == 0 && (tail == path || tail[-1] == '/');
}

uint64_t scope_entry(struct scope *scope)
{
	Dwarf_Addr entry = 0, base, end;
	if (dwarf_entrypc(&scope->die, &entry) != 0 && dwarf_ranges(&scope->die, 0, &base, &entry, &end) <= 0)
		return 0;
	return entry > 1 ? entry : 0;
}

struct scope *scope_host(const struct unit *unit, struct scope *scope)
{
	while (scope && scope->host)
		scope = &unit->scopes.items[scope->host - 1];
	return scope;
}

const char *place_function_name(struct subject *subject, const struct place *place)
{
	SCOPED(memory_drop)
	char *name = place->scope    ? die_function_name(&place->scope->die, place->unit->language)
		     : place->symbol ? name_readable(place->symbol->name)
				     : NULL;
	return name ? arena_printf(&subject->arena, "%s", name) : NULL;
}

void places_add(struct subject *subject, place_list *into, struct place place)
{
	VEC_EACH(known, into)
		if (known->address == place.address)
			return;
	place.symbol = subject_function_at(subject, place.address);
	if (place.kind == PLACE_INSIDE && place.symbol && place.symbol->start == place.address &&
	    !strstr(place.symbol->name, ".cold"))
		place.kind = PLACE_ENTRY;
	VEC_PUSH(into, place);
}

/* The function that holds the code, or with `innermost` whatever is inlined there. */
static struct place place_at(struct subject *subject, uint64_t address, bool innermost)
{
	VEC_EACH(unit, &subject->units) {
		struct scope *scope = unit_scope_at(unit, address);
		if (scope)
			return (struct place){ address, .unit = unit,
					       .scope = innermost ? scope : scope_host(unit, scope) };
	}
	return (struct place){ .address = address };
}

/* gcc moves the rest of a function to these. Reaching one is not a call. */
static bool is_fragment(const struct subject_symbol *symbol)
{
	return symbol && (strstr(symbol->name, ".cold") || strstr(symbol->name, ".part."));
}

static const char *last_component(const char *name)
{
	const char *colon = strrchr(name, ':');
	return colon ? colon + 1 : name;
}

static bool symbol_is(const struct subject_symbol *symbol, const char *wanted)
{
	if (strcmp(symbol->name, wanted) == 0)
		return true;
	if (is_fragment(symbol) ||
	    !memmem(symbol->name, strlen(symbol->name), last_component(wanted),
		    strchr(wanted, '<') || strchr(wanted, '~') ? 0 : strlen(last_component(wanted))))
		return false;
	SCOPED(memory_drop) char *readable = name_readable(symbol->name);
	return strcmp(readable, wanted) == 0;
}

/* A name without a namespace stands for that function in any. */
static bool scope_is(const struct unit *unit, struct scope *scope, const char *wanted)
{
	const char *own = dwarf_diename(&scope->die), *last = last_component(wanted);
	if (!own || strncmp(own, last, strlen(last)) != 0 || !strchr("<", own[strlen(last)]))
		return false;
	if (last == wanted)
		return true;
	SCOPED(memory_drop) char *whole = die_function_name(&scope->die, unit->language);
	const char *at = whole ? strstr(whole, wanted) : NULL;
	return at && (at == whole || at[-1] == ':');
}

/* gcc describes a function that it has split and joined again as one that is inlined into itself. */
static bool is_rejoined(struct scope *scope)
{
	return scope->host &&
	       die_number(&scope->die, DW_AT_call_line) == die_number(&scope->die, DW_AT_decl_line) &&
	       die_number(&scope->die, DW_AT_call_column) == die_number(&scope->die, DW_AT_decl_column) &&
	       die_number(&scope->die, DW_AT_call_file) == die_number(&scope->die, DW_AT_decl_file);
}

static bool in_file(const struct place *place, const char *file)
{
	return !file || (place->scope && path_ends_with(scope_file(place->scope), file));
}

static struct error *add_named_symbols(struct subject *subject, const struct probe_spec *spec,
				       place_list *into)
{
	VEC_EACH(symbol, &subject->symbols) {
		if (!symbol->is_function || !symbol_is(symbol, spec->function))
			continue;
		if (symbol->indirect)
			return error_hint(
				error_new("%s only picks a function for this processor, once (IFUNC)",
					  symbol->name),
				"probe the functions that it picks from; -F '*%s_*' lists them",
				spec->function);
		struct place place = place_at(subject, symbol->start, false);
		place.view = 1;
		if (in_file(&place, spec->file))
			places_add(subject, into, place);
	}
	return NULL;
}

static void add_named_scopes(struct subject *subject, const struct probe_spec *spec, place_list *into)
{
	VEC_EACH(unit, &subject->units)
		VEC_EACH(scope, &unit->scopes) {
			if (!scope_is(unit, scope, spec->function) || is_rejoined(scope))
				continue;
			struct place place = { scope_entry(scope), .unit = unit, .scope = scope };
			if (dwarf_hasattr(&scope->die, DW_AT_GNU_entry_view))
				place.view = die_number(&scope->die, DW_AT_GNU_entry_view) + 1;
			place.kind = scope->host ? PLACE_INSIDE : PLACE_ENTRY;
			if (place.address && in_file(&place, spec->file) &&
			    (scope->host || !is_fragment(subject_function_at(subject, place.address))))
				places_add(subject, into, place);
		}
}

static struct error *no_such_function(struct subject *subject, const struct probe_spec *spec)
{
	if (spec->file && !subject->units.count)
		return subject_lacks_dwarf(subject, "the files of its functions");
	SCOPED(vec_drop) text_list names = { 0 };
	SCOPED(buffer_free) struct buffer hint = { 0 };
	struct nearest nearest = { .typed = spec->function };
	places_list_functions(subject, "*", true, &names);
	VEC_EACH(name, &names)
		if (!spec->file)
			nearest_offer(&nearest, *name);
	nearest_text(&nearest, &hint);
	return error_hint(error_new("%s has no function %s%s%s", subject->title, spec->function,
				    spec->file ? " in " : "", spec->file ? spec->file : ""),
			  "%s%ssonde probe -F lists them%s", buffer_text(&hint), hint.size ? " " : "",
			  subject_is_kernel(subject) ? ", and -x FILE names a program" : "");
}

static bool is_inlined(const struct place *place)
{
	return place->scope && place->scope->host;
}

/* Returns how many there were. */
static size_t drop_inlined(place_list *places)
{
	size_t kept = 0, count = places->count;
	VEC_EACH(place, places)
		if (!is_inlined(place))
			places->items[kept++] = *place;
	places->count = kept;
	return count - kept;
}

static struct error *find_entries(struct subject *subject, const struct probe_spec *spec, bool with_inlined,
				  place_list *into)
{
	TRY(add_named_symbols(subject, spec, into));
	add_named_scopes(subject, spec, into);
	if (!into->count)
		return no_such_function(subject, spec);
	size_t dropped = !with_inlined || spec->at_return || spec->offset ? drop_inlined(into) : 0;
	if (!into->count)
		return error_hint(
			error_new("%s is inlined wherever it is used, so it is never called", spec->function),
			"probe its start or one of its lines; sonde probe -L shows them");
	if (dropped && with_inlined)
		warnings_add(&subject->warnings, "%s misses the %zu inlined cop%s of %s", spec->point,
			     dropped, dropped == 1 ? "y" : "ies", spec->function);
	return NULL;
}

/* A breakpoint inside an instruction would corrupt it. The kernel checks this only for its own code. */
static struct error *add_address(struct subject *subject, uint64_t address, place_list *into)
{
	places_add(subject, into, place_at(subject, address, true));
	struct place *place = VEC_LAST(into);
	if (place->kind == PLACE_ENTRY)
		place->scope = scope_host(place->unit, place->scope);
	if (subject_is_kernel(subject) && place->symbol)
		return NULL;
	struct span function = { .start = place->symbol ? place->symbol->start : 0 };
	SCOPED(extents_free) struct extents extents = { 0 };
	if (!place->symbol && !subject_is_kernel(subject))
		extents = extents_of(subject->image);
	if (!place->symbol && !extents_find(&extents, (struct link_addr){ address }, &function))
		return error_new("%s has no function at %#" PRIx64, subject->title, address);
	if (!place->symbol && function.start == address)
		place->kind = PLACE_ENTRY;
	if (!flow_reaches(subject, function.start, address))
		return error_new("no instruction of %s begins at %#" PRIx64, subject->title, address);
	return NULL;
}

static struct error *add_offsets(struct subject *subject, const struct probe_spec *spec,
				 const place_list *entries, place_list *into)
{
	VEC_EACH(entry, entries) {
		if (subject_function_at(subject, entry->address + spec->offset) != entry->symbol)
			return error_new("%s is past the end of the function", spec->point);
		TRY(add_address(subject, entry->address + spec->offset, into));
	}
	return NULL;
}

static struct error *add_returns(struct subject *subject, const struct probe_spec *spec,
				 const place_list *entries, place_list *into)
{
	VEC_EACH(entry, entries) {
		if (entry->kind != PLACE_ENTRY)
			return error_new("%s is not the start of a function", spec->point);
		TRY(flow_add_returns(subject, entry, into));
	}
	return into->count ? NULL
			   : error_new("%s never returns", spec->function ? spec->function : spec->point);
}

static struct error *find_unsorted(struct subject *subject, const struct probe_spec *spec, bool with_inlined,
				   place_list *into)
{
	SCOPED(vec_drop) place_list entries = { 0 };
	if (spec->function)
		TRY(find_entries(subject, spec, with_inlined, &entries));
	else if (!spec->file)
		TRY(add_address(subject, spec->offset - subject->slide, &entries));
	if (spec->line || spec->pattern)
		return lines_find_places(subject, spec, &entries, into);
	if (spec->at_return)
		return add_returns(subject, spec, &entries, into);
	if (spec->function && spec->offset)
		return add_offsets(subject, spec, &entries, into);
	VEC_EACH(entry, &entries) {
		flow_skip_stack_check(subject, entry);
		VEC_PUSH(into, *entry);
	}
	return NULL;
}

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const struct place *)a)->address, ((const struct place *)b)->address);
}

struct error *places_find(struct subject *subject, const struct probe_spec *spec, bool with_inlined,
			  place_list *into)
{
	struct probe_spec meant = *spec;
	if (!meant.function && meant.file &&
	    subject_has_function(subject, meant.file)) /* main.work:3, in Go */
		meant.function = TAKE(meant.file);
	TRY(find_unsorted(subject, &meant, with_inlined, into));
	VEC_SORT(into, compare_places);
	return NULL;
}

void places_list_functions(struct subject *subject, const char *pattern, bool readable, text_list *into)
{
	VEC_EACH(symbol, &subject->symbols) {
		if (!symbol->is_function || is_fragment(symbol))
			continue;
		SCOPED(memory_drop)
		char *name = readable ? name_readable(symbol->name) : xstrdup(symbol->name);
		if (fnmatch(pattern, name, 0) == 0)
			VEC_PUSH(into, arena_printf(&subject->arena, "%s", name));
	}
	text_list_sort_unique(into);
}
