#include "probe/variables.h"

#include <bpf/btf.h>
#include <dwarf.h>
#include <limits.h>

#include "sym/dwarf_name.h"

enum {
	BLOCKS_MAX = 128
};

static void add_variable(struct variables *into, Dwarf_Die *die)
{
	const char *name = dwarf_diename(die);
	VEC_PUSH(&into->each, { .name = name ? name : "",
				.type = dwarf_type_of(die),
				.die = *die,
				.is_parameter = dwarf_tag(die) == DW_TAG_formal_parameter,
				.position = into->each.count });
}

static void add_tagged(struct variables *into, Dwarf_Die *block, int tag)
{
	Dwarf_Die die;
	DIE_EACH_CHILD(die, block)
		if (dwarf_tag(&die) == tag && !dwarf_hasattr(&die, DW_AT_declaration))
			add_variable(into, &die);
}

static void add_locals(struct variables *into, Dwarf_Die *block, uint64_t address, unsigned depth)
{
	Dwarf_Die die;
	add_tagged(into, block, DW_TAG_variable);
	DIE_EACH_CHILD(die, block) {
		bool bounded = dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges);
		if (dwarf_tag(&die) == DW_TAG_lexical_block && depth < BLOCKS_MAX &&
		    (!bounded || dwarf_haspc(&die, address) > 0))
			add_locals(into, &die, address, depth + 1);
	}
}

/* A copy of a function may have the parameters in another order, and leave out variables that are static or
 * have no place in it. Its origin has them all. */
static void add_declared(struct variables *into, Dwarf_Die *function, uint64_t address)
{
	Dwarf_Attribute found;
	Dwarf_Die origin = *function;
	dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &found), &origin);
	add_tagged(into, &origin, DW_TAG_formal_parameter);
	if (origin.addr == function->addr)
		return add_locals(into, function, address, 0);

	SCOPED(variables_free) struct variables own = { 0 };
	add_tagged(into, &origin, DW_TAG_variable);
	add_tagged(&own, function, DW_TAG_formal_parameter);
	add_locals(&own, function, address, 0);
	VEC_EACH(variable, &own.each) {
		struct variable *declared = variables_find(into, variable->name);
		if (declared && die_declaration(declared->die).addr == die_declaration(variable->die).addr)
			declared->die = variable->die;
		else
			add_variable(into, &variable->die);
	}
}

/* A clone such as f.isra.0 has no entry there, which is as well: its parameters are not the source's. */
static void add_from_btf(struct subject *subject, const struct subject_symbol *symbol, struct variables *into)
{
	const struct btf *btf = subject_btf(subject, symbol->module);
	int id = btf ? btf__find_by_name_kind(btf, symbol->name, BTF_KIND_FUNC) : -1;
	if (id <= 0)
		return;
	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	const struct btf_param *parameters = btf_params(prototype);
	into->known = true;
	into->result = btf_type_numbered(btf, prototype->type);
	for (unsigned i = 0; i < btf_vlen(prototype) && parameters[i].type; i++)
		VEC_PUSH(&into->each, { .name = btf__name_by_offset(btf, parameters[i].name_off),
					.type = btf_type_numbered(btf, parameters[i].type),
					.is_parameter = true,
					.position = i });
}

struct variables variables_at(struct subject *subject, const struct place *place)
{
	struct variables variables = { 0 };
	if (place->scope) {
		Dwarf_Die *function = &place->scope->die;
		variables.known = true;
		variables.result = dwarf_type_of(function);
		add_declared(&variables, function, place->address);
	} else if (subject_is_kernel(subject) && place->symbol) {
		add_from_btf(subject, place->symbol, &variables);
	}
	return variables;
}

static bool add_globals_in(Dwarf_Die *parent, const char *name, struct variables *into, unsigned depth)
{
	Dwarf_Die die;
	DIE_EACH_CHILD(die, parent) {
		if (dwarf_tag(&die) == DW_TAG_namespace && depth < BLOCKS_MAX &&
		    add_globals_in(&die, name, into, depth + 1))
			return true;
		const char *own = dwarf_tag(&die) == DW_TAG_variable ? dwarf_diename(&die) : NULL;
		bool defined = dwarf_hasattr(&die, DW_AT_location) || dwarf_hasattr(&die, DW_AT_const_value);
		if (!own || !defined || (name && strcmp(own, name) != 0))
			continue;
		add_variable(into, &die);
		if (name)
			return true;
	}
	return false;
}

void variables_add_globals(struct subject *subject, const struct place *place, const char *name,
			   struct variables *into)
{
	if ((place->unit && add_globals_in(&place->unit->top, name, into, 0)) || !name)
		return;
	VEC_EACH(unit, &subject->units)
		if (add_globals_in(&unit->top, name, into, 0))
			return;
}

void variables_free(struct variables *variables)
{
	VEC_FREE(&variables->each);
}

struct variable *variables_find(const struct variables *variables, const char *name)
{
	for (size_t i = variables->each.count; i--;)
		if (strcmp(variables->each.items[i].name, name) == 0)
			return &variables->each.items[i];
	return NULL;
}

/* The compiler is free to pass the parameters of a clone, or of a copy with some left out, as it likes. */
static bool follows_convention(const struct place *place)
{
	if (!place->symbol || strchr(place->symbol->name, '.'))
		return false;
	return !place->scope || (!place->scope->host && place->unit->language != DW_LANG_Go &&
				 die_number(&place->scope->die, DW_AT_calling_convention) <= DW_CC_normal);
}

static enum yield locate_passed(struct fetching *f, const struct variables *all, struct variable *variable,
				uint64_t offset)
{
	SCOPED(vec_drop) VEC(struct type) types = { 0 };
	/* The caller need not pass a parameter that is not used. */
	if (!variable->is_parameter || f->place->kind != PLACE_ENTRY || !follows_convention(f->place) ||
	    (variable->die.addr && variable->type.kind != TYPE_RECORD &&
	     !dwarf_hasattr(&variable->die, DW_AT_location)))
		return YIELD_NOTHING;
	for (size_t i = 0; i <= variable->position; i++)
		VEC_PUSH(&types, all->each.items[i].type);
	enum yield yield = steps_parameter(f, all->result, types.items, types.count);
	if (offset)
		steps_apply(f, yield == YIELD_VALUE ? FETCH_SHIFT_RIGHT : FETCH_ADD,
			    yield == YIELD_VALUE ? offset * CHAR_BIT : offset);
	return yield;
}

enum yield variable_locate(struct fetching *f, const struct variables *all, struct variable *variable,
			   uint64_t offset, uint64_t size)
{
	size_t first = f->steps->count;
	bool located = variable->die.addr &&
		       (f->place->kind == PLACE_INSIDE || !variable_is_in_frame(f, &variable->die));
	enum yield yield = located ? steps_variable(f, &variable->die, offset, size) : YIELD_NOTHING;
	if (yield != YIELD_NOTHING)
		return yield;
	f->steps->count = first;
	return locate_passed(f, all, variable, offset);
}

bool variable_is_available(struct subject *subject, const struct place *place, const struct variables *all,
			   struct variable *variable)
{
	SCOPED(vec_drop) step_list steps = { 0 };
	return *variable->name && variable_locate(&(struct fetching){ subject, place, &steps, false }, all,
						  variable, 0, 1) != YIELD_NOTHING;
}
