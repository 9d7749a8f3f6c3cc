/* Translates DWARF's locations, which are programs for a stack machine too, into steps. */
#include <dwarf.h>
#include <limits.h>

#include "probe/steps.h"

struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
};

static enum yield translate(struct fetching *f, struct expression *e, bool is_frame_base);

void steps_address(struct fetching *f, uint64_t address)
{
	if (subject_is_kernel(f->subject))
		return steps_add(f, FETCH_CONSTANT, address + f->subject->slide);
	steps_add(f, f->place->kind == PLACE_RETURN ? FETCH_RETURNER : FETCH_PC, 0);
	steps_offset(f, address - f->place->address);
}

/* gcc tells for each range of a location from which of the statements at its first address it holds, and up
 * to which of those at its last. */
static struct cursor views_of(const struct fetching *f, Dwarf_Die *die)
{
	Dwarf_Half version = 0;
	if (!f->place->view || !dwarf_hasattr(die, DW_AT_GNU_locviews) ||
	    dwarf_cu_getdwarf(die->cu) != f->subject->dwarf.dwarf)
		return (struct cursor){ .failed = true };
	dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
	struct cursor views = cursor_over(
		dwarf_file_section(&f->subject->dwarf, version < 5 ? ".debug_loc" : ".debug_loclists"));
	Dwarf_Attribute found;
	cursor_seek(&views,
		    dwarf_attr(die, DW_AT_GNU_locviews, &found) && found.form == DW_FORM_sec_offset
			    ? cursor_u32(&(struct cursor){ { found.valp, sizeof(uint32_t) }, 0, false })
			    : UINT64_MAX);
	return views;
}

static bool expression_at(const struct fetching *f, Dwarf_Die *die, unsigned name, struct expression *out)
{
	struct expression at = { 0 };
	struct cursor views = views_of(f, die);
	Dwarf_Addr base, start, end, address = f->place->address;
	out->count = 0;
	if (!dwarf_attr_integrate(die, name, &at.attribute))
		return false;
	for (ptrdiff_t next = 0;
	     (next = dwarf_getlocations(&at.attribute, next, &base, &start, &end, &at.ops, &at.count)) > 0;) {
		uint64_t first_view = cursor_uleb(&views), end_view = cursor_uleb(&views);
		uint64_t view = views.failed ? UINT64_MAX : f->place->view - 1;
		bool begun = address > start || (address == start && view >= first_view);
		if (begun && (address < end || (address == end && view < end_view))) {
			*out = at;
			break;
		}
		/* A parameter has its first value from the start, whatever the marks say. */
		if (address == start && !out->count && dwarf_tag(die) == DW_TAG_formal_parameter)
			*out = at;
	}
	return out->count;
}

static bool frame_base_at(const struct fetching *f, struct expression *out)
{
	struct scope *host = scope_host(f->place->unit, f->place->scope);
	return host && expression_at(f, &host->die, DW_AT_frame_base, out);
}

bool variable_is_in_frame(const struct fetching *f, Dwarf_Die *variable)
{
	struct expression e;
	Dwarf_Block block;
	/* A list says for which instructions each of its locations holds. */
	if (!expression_at(f, variable, DW_AT_location, &e) || dwarf_formblock(&e.attribute, &block) != 0)
		return false;
	struct expression base;
	bool is_callers = (int64_t)e.ops->number >= 0 && frame_base_at(f, &base) &&
			  base.ops->atom == DW_OP_call_frame_cfa;
	return e.ops->atom == DW_OP_fbreg ? !is_callers
					  : e.ops->atom >= DW_OP_breg0 && e.ops->atom <= DW_OP_breg31;
}

static bool add_frame_base(struct fetching *f)
{
	struct expression base;
	return frame_base_at(f, &base) && translate(f, &base, true) != YIELD_NOTHING;
}

/* What a register held at the entry is known only there. */
static bool add_entry_value(struct fetching *f, struct expression *e, const Dwarf_Op *op)
{
	struct expression inner = { 0 };
	return f->place->kind == PLACE_ENTRY &&
	       dwarf_getlocation_attr(&e->attribute, op, &inner.attribute) == 0 &&
	       dwarf_getlocation(&inner.attribute, &inner.ops, &inner.count) == 0 && inner.count == 1 &&
	       steps_register(f, inner.ops->atom - DW_OP_reg0);
}

static bool add_indexed_address(struct fetching *f, struct expression *e, const Dwarf_Op *op)
{
	Dwarf_Attribute found;
	Dwarf_Addr address;
	if (dwarf_getlocation_attr(&e->attribute, op, &found) != 0 || dwarf_formaddr(&found, &address) != 0)
		return false;
	steps_address(f, address);
	return true;
}

static bool add_block(struct fetching *f, Dwarf_Block block, uint64_t offset)
{
	struct cursor c = cursor_over((struct bytes){ block.data, block.length });
	cursor_seek(&c, offset);
	steps_add(f, FETCH_CONSTANT, cursor_uint(&c, MIN(cursor_left(&c), sizeof(uint64_t))));
	return !c.failed;
}

static bool add_arithmetic(struct fetching *f, const Dwarf_Op *op)
{
	static const struct {
		uint8_t atom;
		enum fetch_op op;
		bool unary; /* Its other side is -1. */
	} same[] = {
		{ DW_OP_plus, FETCH_ADD, false },
		{ DW_OP_minus, FETCH_SUBTRACT, false },
		{ DW_OP_mul, FETCH_MULTIPLY, false },
		{ DW_OP_and, FETCH_AND, false },
		{ DW_OP_or, FETCH_OR, false },
		{ DW_OP_xor, FETCH_XOR, false },
		{ DW_OP_shl, FETCH_SHIFT_LEFT, false },
		{ DW_OP_shr, FETCH_SHIFT_RIGHT, false },
		{ DW_OP_shra, FETCH_SHIFT_SIGNED, false },
		{ DW_OP_dup, FETCH_DUPLICATE, false },
		{ DW_OP_swap, FETCH_SWAP, false },
		{ DW_OP_neg, FETCH_MULTIPLY, true },
		{ DW_OP_not, FETCH_XOR, true },
	};
	for (size_t i = 0; i < COUNT_OF(same); i++) {
		if (same[i].atom != op->atom)
			continue;
		if (same[i].unary)
			steps_add(f, FETCH_CONSTANT, UINT64_MAX);
		steps_add(f, same[i].op, 0);
		return true;
	}
	return false;
}

static bool add_relative(struct fetching *f, bool has_base, uint64_t offset)
{
	steps_offset(f, offset);
	return has_base;
}

static bool add_operation(struct fetching *f, struct expression *e, const Dwarf_Op *op, bool is_frame_base)
{
	Dwarf_Block block;
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		steps_add(f, FETCH_CONSTANT, op->atom - DW_OP_lit0);
		return true;
	case DW_OP_const1u ... DW_OP_consts:
		steps_add(f, FETCH_CONSTANT, op->number);
		return true;
	case DW_OP_reg0 ... DW_OP_reg31:
		return steps_register(f, op->atom - DW_OP_reg0);
	case DW_OP_breg0 ... DW_OP_breg31:
		return add_relative(f, steps_register(f, op->atom - DW_OP_breg0), op->number);
	case DW_OP_fbreg:
		return add_relative(f, !is_frame_base && add_frame_base(f), op->number);
	case DW_OP_plus_uconst:
		return add_relative(f, true, op->number);
	case DW_OP_call_frame_cfa:
		return steps_frame_address(f);
	case DW_OP_addr:
		steps_address(f, op->number);
		return op->number;
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return add_indexed_address(f, e, op);
	case DW_OP_deref:
	case DW_OP_deref_size:
		steps_load(f, op->atom == DW_OP_deref ? sizeof(uint64_t) : op->number);
		return true;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return add_entry_value(f, e, op);
	case DW_OP_implicit_value:
		return dwarf_getlocation_implicit_value(&e->attribute, op, &block) == 0 &&
		       add_block(f, block, 0);
	case DW_OP_stack_value:
	case DW_OP_nop:
		return true;
	default:
		return add_arithmetic(f, op);
	}
}

static bool fits_the_stack(const step_list *steps, size_t first)
{
	int depth = 0;
	for (size_t i = first; i < steps->count; i++) {
		enum fetch_op op = steps->items[i].op;
		depth += op <= FETCH_DUPLICATE ? 1 : op >= FETCH_ADD ? -1 : 0;
		if (depth < 1 || depth > FETCH_STACK_DEPTH)
			return false;
	}
	return depth;
}

static enum yield translate(struct fetching *f, struct expression *e, bool is_frame_base)
{
	size_t first = f->steps->count;
	for (size_t i = 0; i < e->count; i++)
		if (!add_operation(f, e, &e->ops[i], is_frame_base))
			return YIELD_NOTHING;
	if (!fits_the_stack(f->steps, first))
		return YIELD_NOTHING;
	uint8_t last = e->ops[e->count - 1].atom;
	bool is_value = last == DW_OP_stack_value || last == DW_OP_implicit_value ||
			(last >= DW_OP_reg0 && last <= DW_OP_reg31);
	return is_value ? YIELD_VALUE : YIELD_ADDRESS;
}

/* Narrows an expression to the piece that has the wanted bytes, and makes `*offset` count from its start. */
static bool choose_piece(struct expression *e, uint64_t *offset, uint64_t size)
{
	for (size_t start = 0, i = 0; i < e->count; i++) {
		if (e->ops[i].atom != DW_OP_piece)
			continue;
		if (*offset < e->ops[i].number) {
			bool whole = *offset + size <= e->ops[i].number;
			e->ops += start;
			e->count = i - start;
			return whole;
		}
		*offset -= e->ops[i].number;
		start = i + 1;
	}
	return e->ops[e->count - 1].atom != DW_OP_piece;
}

static bool add_constant(struct fetching *f, Dwarf_Die *variable, uint64_t offset)
{
	Dwarf_Attribute found;
	Dwarf_Block block;
	Dwarf_Word number;
	if (!dwarf_attr_integrate(variable, DW_AT_const_value, &found))
		return false;
	if (dwarf_formblock(&found, &block) == 0)
		return add_block(f, block, offset);
	if (dwarf_formudata(&found, &number) != 0 || offset >= sizeof number)
		return false;
	steps_add(f, FETCH_CONSTANT, number >> offset * CHAR_BIT);
	return true;
}

enum yield steps_variable(struct fetching *f, Dwarf_Die *variable, uint64_t offset, uint64_t size)
{
	struct expression e;
	if (!expression_at(f, variable, DW_AT_location, &e))
		return add_constant(f, variable, offset) ? YIELD_VALUE : YIELD_NOTHING;
	enum yield yield = choose_piece(&e, &offset, size) ? translate(f, &e, false) : YIELD_NOTHING;
	if (yield == YIELD_ADDRESS)
		steps_offset(f, offset);
	if (yield == YIELD_VALUE && offset + size > sizeof(uint64_t))
		return YIELD_NOTHING;
	if (yield == YIELD_VALUE && offset)
		steps_apply(f, FETCH_SHIFT_RIGHT, offset * CHAR_BIT);
	return yield;
}
