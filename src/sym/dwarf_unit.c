#include "sym/dwarf_unit.h"

#include <dwarf.h>

#include "sym/dwarf_file.h"
#include "sym/producer.h"

enum {
	NESTING_MAX = 512,
	LIBDW_LINE_BYTES = 56
};

struct walk {
	struct unit *unit;
	bool wants_signs;
	struct build_signs signs;
};

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number) == 0 ? number : 0;
}

int die_add_ranges(Dwarf_Die *die, span_list *spans, uint32_t value)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;
	int count = 0;
	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
		/* Linkers move the code that they discard to address 0 or 1. */
		if (start <= 1 || end <= start)
			continue;
		spans_add(spans, start, end - start, value);
		count++;
	}
	return next < 0 ? -1 : count;
}

static void note_signs(struct build_signs *signs, Dwarf_Die *die, int tag)
{
	Dwarf_Attribute location;
	if (tag == DW_TAG_subprogram)
		signs->optimised |= dwarf_hasattr(die, DW_AT_call_all_calls) ||
				    dwarf_hasattr(die, DW_AT_GNU_all_call_sites);
	if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
	    !dwarf_attr(die, DW_AT_location, &location))
		return;
	Dwarf_Block expression;
	if (dwarf_formblock(&location, &expression) != 0)
		signs->optimised = true;
	else if (expression.length && expression.data[0] == DW_OP_fbreg)
		signs->stack_variables = true;
}

static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

/* Gives the host for the calls that are inlined inside the entry. */
static struct error *add_scope(struct unit *unit, Dwarf_Die *die, int tag, uint32_t *host)
{
	if (tag != DW_TAG_subprogram && (tag != DW_TAG_inlined_subroutine || !*host))
		return NULL;
	int ranges = die_add_ranges(die, &unit->spans, unit->scopes.count);
	if (tag == DW_TAG_subprogram)
		*host = 0;
	if (ranges || *host) {
		VEC_PUSH(&unit->scopes, { *die, *host });
		*host = unit->scopes.count;
	}
	return ranges < 0 ? dwarf_failure() : NULL;
}

static struct error *walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t host, unsigned depth)
{
	if (depth > NESTING_MAX)
		return error_new("its entries nest more than %d deep", NESTING_MAX);
	Dwarf_Die die;
	int end = dwarf_child(parent, &die);
	for (; !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		uint32_t inner_host = host;
		if (walk->wants_signs)
			note_signs(&walk->signs, &die, tag);
		if (!may_hold_code(tag))
			continue;
		TRY(add_scope(walk->unit, &die, tag, &inner_host));
		TRY(walk_children(walk, &die, inner_host, depth + 1));
	}
	return end < 0 ? dwarf_failure() : NULL;
}

static struct error *open_split(struct unit *unit, Dwarf_Die *top)
{
	Dwarf_Attribute found;
	const char *folder = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &found));
	const char *name = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_dwo_name, &found));
	if (!name)
		name = dwarf_formstring(dwarf_attr(&unit->root, DW_AT_GNU_dwo_name, &found));
	if (!name)
		return dwarf_failure();
	SCOPED(memory_drop)
	char *path = *name == '/' || !folder ? xstrdup(name) : xasprintf("%s/%s", folder, name);
	SCOPED(fd_drop) int fd = -1;
	struct stat status;
	TRY(file_open_regular(path, 0, &fd, &status)); /* libdw would block on a FIFO. */
	if (dwarf_cu_info(unit->root.cu, NULL, NULL, NULL, top, NULL, NULL, NULL) != 0 || !top->cu)
		return error_new("%s is damaged or from another build", path);
	struct bytes mapping;
	mapping.data = (const uint8_t *)elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(top->cu)), &mapping.size);
	if (mapping.data)
		unit->split_guard = guard_new(mapping);
	return NULL;
}

static struct error *read_scopes(struct unit *unit)
{
	Dwarf_Die top = unit->top = unit->root;
	Dwarf_Half version = 0;
	uint8_t type = 0;
	dwarf_cu_info(top.cu, &version, &type, NULL, NULL, NULL, NULL, NULL);
	if (type == DW_UT_skeleton)
		TRY(open_split(unit, &top));
	unit->top = top;
	unit->language = dwarf_srclang(&top);
	const char *producer = die_text(&top, DW_AT_producer);
	struct walk walk = { .unit = unit, .wants_signs = producer_needs_signs(producer, version) };
	TRY(walk_children(&walk, &top, 0, 0));
	unit->unoptimised = producer_unoptimised(producer, walk.signs);
	return NULL;
}

struct error *unit_read_scopes(struct unit *unit)
{
	struct error *err = read_scopes(unit);
	if (err)
		VEC_FREE(&unit->spans);
	spans_index(&unit->spans);
	return err;
}

struct error *unit_read(struct unit *unit)
{
	Dwarf_Lines *lines;
	size_t line_count = 0;
	SCOPED(error_drop) struct error *err = unit_read_scopes(unit);
	if (dwarf_hasattr(&unit->root, DW_AT_stmt_list) &&
	    dwarf_getsrclines(&unit->root, &lines, &line_count) != 0 && !err)
		err = dwarf_failure();
	unit->memory = spans_memory(&unit->spans) + unit->scopes.count * sizeof(struct scope) +
		       line_count * LIBDW_LINE_BYTES;
	return TAKE(err);
}

struct scope *unit_scope_at(const struct unit *unit, uint64_t address)
{
	if (unit->split_guard && guard_changed(unit->split_guard))
		return NULL;
	/* A scope is numbered after those around it. */
	const struct span *innermost = NULL;
	SPANS_EACH(span, &unit->spans, address)
		if (!innermost || span->value > innermost->value)
			innermost = span;
	return innermost ? &unit->scopes.items[innermost->value] : NULL;
}

void unit_free(struct unit *unit)
{
	VEC_FREE(&unit->scopes);
	VEC_FREE(&unit->spans);
	guard_drop(&unit->split_guard);
}
