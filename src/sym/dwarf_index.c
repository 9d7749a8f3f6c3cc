#include "sym/dwarf_index.h"

#include <dwarf.h>

#include "base/strpool.h"
#include "sym/dwarf_file.h"
#include "sym/dwarf_name.h"
#include "sym/dwarf_unit.h"

enum {
	LIBDW_UNIT_BYTES = 1536,
	DECLARING_UNITS_MAX = 500, /* Reading all of a huge program would take seconds. */
};

struct unit_slot {
	Dwarf_Die root;
	struct unit *unit; /* NULL until it is read. */
};

struct dwarf_index {
	struct dwarf_file file, shared;
	VEC(struct unit_slot) units;
	span_list spans;           /* A value is the number of a unit. */
	struct error *damage;      /* What was wrong with the list of units. */
	struct map function_names; /* By the address of the declaring entry. */
	struct map declarations;   /* By interned symbol; filled on first use. */
	struct strpool texts;
	size_t memory;
};

/* .debug_aranges would give the same, but clang writes none, so it may cover only a part of a program. */
static struct error *list_units(struct dwarf_index *index)
{
	bool damaged = false;
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;
	uint8_t type;
	int end;
	while (!(end = dwarf_get_units(index->file.dwarf, unit, &unit, NULL, &type, &root, NULL))) {
		index->memory += LIBDW_UNIT_BYTES;
		if (type == DW_UT_type || type == DW_UT_partial)
			continue;
		int ranges = root.cu && dwarf_tag(&root)
				     ? die_add_ranges(&root, &index->spans, index->units.count)
				     : -1;
		if (ranges)
			VEC_PUSH(&index->units, { .root = root });
		damaged |= ranges < 0;
	}
	return damaged || end < 0 || !unit ? error_new("the list of compilation units is damaged") : NULL;
}

struct error *dwarf_index_open(const struct image *image, const struct image *shared,
			       struct dwarf_index **out)
{
	SCOPED(dwarf_index_drop) struct dwarf_index *index = NEW(struct dwarf_index);
	index->function_names = MAP_OF(void *, const char *);
	TRY(dwarf_file_open(&index->file, image));
	if (shared) {
		TRY(dwarf_file_open(&index->shared, shared));
		dwarf_setalt(index->file.dwarf, index->shared.dwarf);
	}
	index->damage = list_units(index);
	spans_index(&index->spans);
	index->memory +=
		index->file.expansions.memory + index->shared.expansions.memory + spans_memory(&index->spans);
	*out = TAKE(index);
	return NULL;
}

void dwarf_index_drop(struct dwarf_index **owner)
{
	struct dwarf_index *index = TAKE(*owner);
	if (!index)
		return;
	VEC_EACH(slot, &index->units) {
		if (slot->unit)
			unit_free(slot->unit);
		free(slot->unit);
	}
	dwarf_file_close(&index->file);
	dwarf_file_close(&index->shared);
	VEC_FREE(&index->units);
	VEC_FREE(&index->spans);
	error_free(index->damage);
	map_free(&index->function_names);
	map_free(&index->declarations);
	strpool_free(&index->texts);
	free(index);
}

static const char *function_name(struct dwarf_index *index, const struct unit *unit, struct scope *scope)
{
	bool fresh;
	Dwarf_Die declaration = die_declaration(scope->die);
	const char **known = map_put(&index->function_names, &declaration.addr, &fresh);
	if (fresh) {
		SCOPED(memory_drop) char *name = die_function_name(&scope->die, unit->language);
		*known = strpool_intern(&index->texts, name);
		index->memory += name ? strlen(name) : 0;
	}
	return *known;
}

static const char *whole_path(struct dwarf_index *index, Dwarf_Die *root, const char *path)
{
	Dwarf_Attribute found;
	const char *folder = dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &found));
	if (!path || *path == '/' || !folder || *folder != '/')
		return path;
	SCOPED(memory_drop) char *whole = xasprintf("%s/%s", folder, path);
	return strpool_intern(&index->texts, whole);
}

static struct site_name place_of_code(struct dwarf_index *index, Dwarf_Die *root, struct link_addr addr)
{
	Dwarf_Line *line = dwarf_getsrc_die(root, addr.value);
	int number = 0;
	if (!line || dwarf_lineno(line, &number) != 0)
		return (struct site_name){ 0 };
	return (struct site_name){ .file = whole_path(index, root, dwarf_linesrc(line, NULL, NULL)),
				   .line = MAX(number, 0) };
}

static struct site_name place_of_call(struct dwarf_index *index, struct unit *unit, Dwarf_Die *call)
{
	Dwarf_Files *files;
	if (!dwarf_hasattr(call, DW_AT_call_file) || dwarf_getsrcfiles(&unit->root, &files, NULL) != 0)
		return (struct site_name){ 0 };
	const char *path = dwarf_filesrc(files, die_number(call, DW_AT_call_file), NULL, NULL);
	return (struct site_name){ .file = whole_path(index, &unit->root, path),
				   .line = die_number(call, DW_AT_call_line) };
}

/* An inlined call that has no name, or for which there is no room, is left out: its host gets the line
 * of the call. */
static void describe(struct dwarf_index *index, struct unit *unit, struct link_addr addr,
		     struct site_names *out)
{
	struct site_name *name = out->names;
	const char *known = name->function;
	*name = place_of_code(index, &unit->root, addr);
	struct scope *scope = unit_scope_at(unit, addr.value);
	for (; scope && scope->host; scope = &unit->scopes.items[scope->host - 1]) {
		name->function = function_name(index, unit, scope);
		if (name->function && out->count < INLINE_DEPTH_MAX)
			name = &out->names[out->count++];
		*name = place_of_call(index, unit, &scope->die);
	}
	name->function = known || !scope ? known : function_name(index, unit, scope);
	out->unoptimised = unit->unoptimised;
}

/* `*unit` is NULL if none covers the address. */
static struct error *unit_at(struct dwarf_index *index, struct link_addr addr, struct unit **unit)
{
	const struct span *span = spans_find(&index->spans, addr.value);
	*unit = NULL;
	if (!span)
		return TAKE(index->damage);
	struct unit_slot *slot = &index->units.items[span->value];
	struct error *err = NULL;
	if (!slot->unit) {
		slot->unit = NEW(struct unit);
		slot->unit->root = slot->root;
		err = unit_read(slot->unit);
		index->memory += slot->unit->memory;
	}
	*unit = slot->unit;
	return err;
}

struct site_name dwarf_index_line(struct dwarf_index *index, struct link_addr addr)
{
	const struct span *span = spans_find(&index->spans, addr.value);
	return span ? place_of_code(index, &index->units.items[span->value].root, addr)
		    : (struct site_name){ 0 };
}

struct error *dwarf_index_find(struct dwarf_index *index, struct link_addr addr, struct site_names *out)
{
	struct unit *unit;
	struct error *err = unit_at(index, addr, &unit);
	if (unit)
		describe(index, unit, addr, out);
	return err;
}

bool dwarf_index_function(struct dwarf_index *index, struct link_addr addr, Dwarf_Die *out)
{
	struct unit *unit;
	error_ignore(unit_at(index, addr, &unit));
	const struct scope *scope = unit ? unit_scope_at(unit, addr.value) : NULL;
	while (scope && scope->host)
		scope = &unit->scopes.items[scope->host - 1];
	if (scope)
		*out = scope->die;
	return scope;
}

/* What the compiler declares for its own use has no parameters, and does not say so. */
static void list_declarations(struct dwarf_index *index)
{
	index->declarations = MAP_OF(const char *, Dwarf_Die);
	for (size_t i = 0; i < MIN(index->units.count, DECLARING_UNITS_MAX); i++) {
		Dwarf_Die die;
		DIE_EACH_CHILD(die, &index->units.items[i].root) {
			if (dwarf_tag(&die) != DW_TAG_subprogram || !dwarf_hasattr(&die, DW_AT_declaration) ||
			    !(dwarf_hasattr(&die, DW_AT_prototyped) || dwarf_haschildren(&die)))
				continue;
			const char *symbol = die_text(&die, DW_AT_linkage_name);
			symbol = strpool_intern(&index->texts, symbol ? symbol : dwarf_diename(&die));
			*(Dwarf_Die *)map_put(&index->declarations, &symbol, NULL) = die;
		}
	}
}

bool dwarf_index_declaration(struct dwarf_index *index, const char *symbol, Dwarf_Die *out)
{
	if (!index->declarations.key_size)
		list_declarations(index);
	symbol = strpool_intern(&index->texts, symbol);
	const Dwarf_Die *found = map_find(&index->declarations, &symbol);
	if (found)
		*out = *found;
	return found;
}

size_t dwarf_index_memory(const struct dwarf_index *index)
{
	return index->memory;
}
