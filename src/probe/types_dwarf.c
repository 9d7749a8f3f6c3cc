#include <dwarf.h>
#include <limits.h>

#include "probe/types.h"

static Dwarf_Die peeled(struct type type)
{
	Dwarf_Die die = type.die;
	if (die.addr)
		dwarf_peel_type(&type.die, &die);
	return die;
}

static bool is_record_tag(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static enum type_kind kind_of(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);
	uint64_t encoding = die_number(die, DW_AT_encoding);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		return TYPE_POINTER;
	if (tag == DW_TAG_array_type)
		return TYPE_ARRAY;
	if (is_record_tag(tag) || encoding == DW_ATE_complex_float)
		return TYPE_RECORD;
	if (tag == DW_TAG_enumeration_type || encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		return TYPE_SIGNED;
	if (encoding == DW_ATE_float)
		return TYPE_FLOAT;
	return tag == DW_TAG_base_type ? TYPE_UNSIGNED : TYPE_UNKNOWN;
}

static struct type type_from(Dwarf_Die declared)
{
	struct type type = { .die = declared };
	Dwarf_Die die = peeled(type);
	Dwarf_Word size = 0;
	dwarf_aggregate_size(&die, &size);
	type.kind = kind_of(&die);
	type.size = size;
	type.is_char = die_number(&die, DW_AT_encoding) == DW_ATE_signed_char && dwarf_diename(&die) &&
		       strcmp(dwarf_diename(&die), "char") == 0;
	return type;
}

struct type dwarf_type_of(Dwarf_Die *die)
{
	Dwarf_Attribute found;
	Dwarf_Die type;
	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &found), &type))
		return (struct type){ 0 };
	return type_from(type);
}

/* A unit that only passes pointers to a struct around has just its name. */
static struct type completed(struct subject *subject, struct type type)
{
	Dwarf_Die partial = peeled(type), die;
	if (type.kind != TYPE_RECORD || !dwarf_hasattr(&partial, DW_AT_declaration) ||
	    !dwarf_diename(&partial))
		return type;
	VEC_EACH(unit, &subject->units)
		DIE_EACH_CHILD(die, &unit->top) {
			const char *name = is_record_tag(dwarf_tag(&die)) ? dwarf_diename(&die) : NULL;
			if (name && !strcmp(name, dwarf_diename(&partial)) &&
			    !dwarf_hasattr(&die, DW_AT_declaration))
				return type_from(die);
		}
	return type;
}

static struct type target(struct subject *subject, struct type type)
{
	Dwarf_Die die = peeled(type), range;
	struct type element = completed(subject, dwarf_type_of(&die));
	unsigned dimension = 0;
	uint64_t size = element.size;
	if (type.kind == TYPE_ARRAY)
		DIE_EACH_CHILD(range, &die)
			if (dimension++ > type.dimensions_taken)
				size *= dwarf_hasattr(&range, DW_AT_count)
						? die_number(&range, DW_AT_count)
						: die_number(&range, DW_AT_upper_bound) + 1;
	if (++type.dimensions_taken >= dimension)
		return element;
	type.size = size;
	return type;
}

/* Before DWARF 5, gcc counts a bit field's place from the high end of its word. */
static uint64_t bit_offset_of(Dwarf_Die *member)
{
	uint64_t offset = die_number(member, DW_AT_data_member_location) * CHAR_BIT +
			  die_number(member, DW_AT_data_bit_offset);
	if (dwarf_hasattr(member, DW_AT_bit_offset))
		offset += die_number(member, DW_AT_byte_size) * CHAR_BIT - dwarf_bitoffset(member) -
			  die_number(member, DW_AT_bit_size);
	return offset;
}

static bool find_member(struct type type, const char *name, struct member *out, text_list *seen,
			unsigned depth)
{
	Dwarf_Die record = peeled(type), die;
	if (type.kind != TYPE_RECORD || depth > TYPE_DEPTH_MAX)
		return false;
	DIE_EACH_CHILD(die, &record) {
		int tag = dwarf_tag(&die);
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&die, DW_AT_declaration) || die_number(&die, DW_AT_virtuality))
			continue;
		const char *own = dwarf_diename(&die);
		struct member member = { dwarf_type_of(&die), bit_offset_of(&die),
					 die_number(&die, DW_AT_bit_size) };
		if (own && strcmp(own, name) == 0) {
			*out = member;
			return true;
		}
		if (own) {
			VEC_PUSH(seen, own);
		} else if (find_member(member.type, name, out, seen, depth + 1)) {
			out->bit_offset += member.bit_offset;
			return true;
		}
	}
	return false;
}

static void spell(struct type type, struct buffer *into, unsigned depth)
{
	static const struct {
		int tag;
		bool wraps; /* The word follows its inner type; otherwise it precedes its name. */
		const char *word;
	} words[] = {
		{ DW_TAG_structure_type, false, "struct " },
		{ DW_TAG_union_type, false, "union " },
		{ DW_TAG_enumeration_type, false, "enum " },
		{ DW_TAG_pointer_type, true, "*" },
		{ DW_TAG_reference_type, true, "&" },
		{ DW_TAG_rvalue_reference_type, true, "&&" },
		{ DW_TAG_array_type, true, "[]" },
		{ DW_TAG_subroutine_type, true, "()" },
		{ DW_TAG_const_type, true, "" },
		{ DW_TAG_volatile_type, true, "" },
		{ DW_TAG_restrict_type, true, "" },
		{ DW_TAG_atomic_type, true, "" },
	};
	if (!type.die.addr || depth > TYPE_DEPTH_MAX)
		return buffer_printf(into, "void");
	size_t i = 0;
	while (i < COUNT_OF(words) && words[i].tag != dwarf_tag(&type.die))
		i++;
	const char *name = dwarf_diename(&type.die);
	if (i < COUNT_OF(words) && words[i].wraps) {
		spell(dwarf_type_of(&type.die), into, depth + 1);
		buffer_printf(into, "%s", words[i].word);
	} else {
		buffer_printf(into, "%s%s", i < COUNT_OF(words) ? words[i].word : "", name ? name : "{...}");
	}
}

const struct type_reader dwarf_types = { target, find_member, spell };
