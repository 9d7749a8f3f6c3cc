/* DWARF gives the types. Where the values lie at the call follows from the System V convention. */
#include "library/described.h"

#include <ctype.h>
#include <dwarf.h>

enum {
	WORD = sizeof(uint64_t),
	DEPTH_MAX = 4,
	MEMBERS_SHOWN = 8,
	ENUMERATORS_BYTES = 1024,
	TEXT_BYTES = 4000, /* A recording cuts longer texts. */
	NOWHERE = WORDS_MAX,
};

/* In rising order of what prevails when members share a word. */
enum passing {
	PASS_NOTHING,
	PASS_VECTOR,
	PASS_INTEGER,
	PASS_MEMORY,
	PASS_REFERENCE,
};

/* The words in which a value lies; from the second on they follow each other. */
struct location {
	unsigned first, second;
};

/* Without typedefs and qualifiers. False for void. */
static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute found;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &found), type) &&
	       dwarf_peel_type(type, type) == 0;
}

static bool is_record(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_field(Dwarf_Die *child)
{
	return dwarf_tag(child) == DW_TAG_inheritance ||
	       (dwarf_tag(child) == DW_TAG_member && !dwarf_hasattr(child, DW_AT_declaration));
}

static size_t size_of(Dwarf_Die *type)
{
	Dwarf_Word size;
	return dwarf_aggregate_size(type, &size) == 0 ? size : WORD;
}

static bool is_vector(Dwarf_Die *type)
{
	return dwarf_hasattr(type, DW_AT_GNU_vector);
}

static bool is_float(Dwarf_Die *type)
{
	uint64_t encoding = dwarf_tag(type) == DW_TAG_base_type ? die_number(type, DW_AT_encoding) : 0;
	return encoding == DW_ATE_float || encoding == DW_ATE_complex_float;
}

/* A destructor, a constructor from a reference to the class, or a virtual function. */
static bool forbids_copying(Dwarf_Die *method, Dwarf_Die *class)
{
	Dwarf_Die parameter;
	const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
	if (dwarf_hasattr(method, DW_AT_virtuality))
		return true;
	if (!name || die_number(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
		return false;
	if (*name == '~' || !class_name || strncmp(name, class_name, strcspn(class_name, "<")) != 0)
		return *name == '~';
	Dwarf_Die type;
	DIE_EACH_CHILD(parameter, method)
		if (type_of(&parameter, &type) && dwarf_tag(&type) != DW_TAG_pointer_type)
			return type_of(&type, &type) && type.addr == class->addr;
	return false;
}

static void classify(Dwarf_Die *type, size_t offset, enum passing words[2], unsigned depth)
{
	Dwarf_Die child;
	size_t size = size_of(type);
	enum passing own = is_float(type) ? (size > WORD && die_number(type, DW_AT_encoding) == DW_ATE_float
						     ? PASS_MEMORY
						     : PASS_VECTOR)
					  : PASS_INTEGER;
	Dwarf_Die inner;
	if (is_record(type) && depth < 4 * DEPTH_MAX) {
		uint64_t stated = die_number(type, DW_AT_calling_convention);
		/* Only a class with code of its own is left a mere declaration. */
		if (stated == DW_CC_pass_by_reference || dwarf_hasattr(type, DW_AT_declaration))
			words[0] = PASS_REFERENCE;
		DIE_EACH_CHILD(child, type)
			if (is_field(&child) && type_of(&child, &inner))
				classify(&inner,
					 offset + die_number(&child, DW_AT_data_member_location) +
						 die_number(&child, DW_AT_data_bit_offset) / 8,
					 words, depth + 1);
			else if (!stated && dwarf_tag(&child) == DW_TAG_subprogram &&
				 forbids_copying(&child, type))
				words[0] = PASS_REFERENCE;
		return;
	}
	if (dwarf_tag(type) == DW_TAG_array_type && type_of(type, &inner))
		own = is_vector(type) || is_float(&inner) ? PASS_VECTOR : PASS_INTEGER;
	if (offset + size > 2 * (size_t)WORD && !(is_vector(type) && !offset))
		own = PASS_MEMORY;
	if (own == PASS_MEMORY || is_vector(type))
		size = offset = 0;
	for (size_t word = offset / WORD; word < 2 && word * WORD < offset + MAX(size, 1); word++)
		words[word] = MAX(words[word], own);
}

static bool is_plain_word(const char *name)
{
	for (const char *at = name; at && *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			return false;
	return name && *name;
}

static void put_enum(struct buffer *out, Dwarf_Die *type)
{
	Dwarf_Die child;
	size_t start = out->size;
	DIE_EACH_CHILD(child, type) {
		Dwarf_Attribute found;
		Dwarf_Word value;
		if (out->size - start < ENUMERATORS_BYTES && is_plain_word(dwarf_diename(&child)) &&
		    dwarf_formudata(dwarf_attr(&child, DW_AT_const_value, &found), &value) == 0)
			buffer_printf(out, "%s%s=%d", out->size == start ? "enum{" : ",",
				      dwarf_diename(&child), (int)value);
	}
	buffer_printf(out, "%s", out->size == start ? "int" : "}");
}

static bool points_to_text(Dwarf_Die *pointer)
{
	Dwarf_Die pointee;
	const char *name = type_of(pointer, &pointee) ? dwarf_diename(&pointee) : NULL;
	return name && strcmp(name, "char") == 0;
}

static const char *float_name(size_t size, const char *name)
{
	if (size == sizeof(float) || size == sizeof(double))
		return size == sizeof(float) ? "float" : "double";
	return name && strcmp(name, "long double") == 0 ? "long_double" : NULL;
}

static const char *scalar_name(Dwarf_Die *type)
{
	static const char *const whole[2][WORD + 1] = {
		{ [1] = "uint8", [2] = "ushort", [4] = "uint", [8] = "size" },
		{ [1] = "int8", [2] = "short", [4] = "int", [8] = "long" }
	};
	int tag = dwarf_tag(type);
	size_t size = size_of(type);
	uint64_t encoding = die_number(type, DW_AT_encoding);
	const char *name = dwarf_diename(type);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		return tag == DW_TAG_pointer_type && points_to_text(type) ? "str" : "ptr";
	if (is_vector(type))
		return "vector";
	if ((tag != DW_TAG_base_type && tag != DW_TAG_enumeration_type) || encoding == DW_ATE_complex_float)
		return NULL;
	if (encoding == DW_ATE_float)
		return float_name(size, name);
	if (encoding == DW_ATE_boolean && size == 1)
		return "bool";
	if (name && strcmp(name, "char") == 0)
		return "char";
	return size <= WORD ? whole[encoding == DW_ATE_signed || encoding == DW_ATE_signed_char][size] : NULL;
}

static void put_name(struct buffer *out, Dwarf_Die *die)
{
	const char *name = die ? die_text(die, DW_AT_name) : NULL;
	if (is_plain_word(name))
		buffer_printf(out, " %s", name);
}

static void put_value(struct buffer *out, Dwarf_Die *named, Dwarf_Die *type, struct location at,
		      size_t offset, unsigned depth)
{
	Dwarf_Die child;
	if (is_record(type) && depth < DEPTH_MAX) {
		unsigned count = 0;
		Dwarf_Die inner;
		buffer_printf(out, "{");
		DIE_EACH_CHILD(child, type) {
			if (!is_field(&child) || dwarf_hasattr(&child, DW_AT_bit_size) ||
			    !type_of(&child, &inner) || count > MEMBERS_SHOWN)
				continue;
			buffer_printf(out, "%s%s", count ? "," : "", count == MEMBERS_SHOWN ? "..." : "");
			if (count++ < MEMBERS_SHOWN)
				put_value(out, &child, &inner, at,
					  offset + die_number(&child, DW_AT_data_member_location), depth + 1);
		}
		buffer_printf(out, "}");
		return put_name(out, named);
	}
	const char *scalar = scalar_name(type);
	if (dwarf_tag(type) == DW_TAG_enumeration_type && size_of(type) == sizeof(int))
		put_enum(out, type);
	else
		buffer_printf(out, "%s", scalar ? scalar : "opaque");
	put_name(out, named);
	size_t place =
		offset < WORD ? at.first * (size_t)WORD + offset : at.second * (size_t)WORD + offset - WORD;
	buffer_printf(out, "@%zu", MIN(place, (size_t)NOWHERE * WORD));
}

static bool is_widely_aligned(Dwarf_Die *type, unsigned depth)
{
	Dwarf_Die child, inner;
	if (is_record(type) && depth < DEPTH_MAX)
		DIE_EACH_CHILD(child, type)
			if (is_field(&child) && type_of(&child, &inner) &&
			    is_widely_aligned(&inner, depth + 1))
				return true;
	return size_of(type) > WORD && (dwarf_tag(type) == DW_TAG_base_type || is_vector(type));
}

static struct location allot(struct format_scan *next, Dwarf_Die *type, const enum passing words[2])
{
	unsigned integers = (words[0] == PASS_INTEGER) + (words[1] == PASS_INTEGER);
	unsigned vectors = (words[0] == PASS_VECTOR) + (words[1] == PASS_VECTOR);
	if (words[0] != PASS_MEMORY && next->integer + integers <= WORD_FLOATS &&
	    next->floating + vectors <= WORD_STACK) {
		unsigned found[2];
		for (size_t i = 0; i < 2; i++)
			found[i] = words[i] == PASS_INTEGER  ? next->integer++
				   : words[i] == PASS_VECTOR ? next->floating++
							     : NOWHERE;
		return (struct location){ found[0], found[1] };
	}
	unsigned first = next->stack + (is_widely_aligned(type, 0) && next->stack % 2);
	next->stack = MIN(first + (size_of(type) + WORD - 1) / WORD, NOWHERE);
	return (struct location){ first, first + 1 };
}

/* A large result is written through a hidden first argument, which is also returned. */
static void put_result(struct buffer *out, Dwarf_Die *function, struct format_scan *next)
{
	Dwarf_Die type;
	enum passing words[2] = { 0 };
	if (!type_of(function, &type))
		return buffer_printf(out, "void");
	classify(&type, 0, words, 0);
	if (words[0] >= PASS_MEMORY) {
		next->integer += is_record(&type);
		return buffer_printf(out, "%s", is_record(&type) ? "ptr" : "opaque");
	}
	unsigned first = words[0] == PASS_VECTOR ? RESULT_FLOAT : RESULT_INTEGER;
	unsigned second = (words[1] == PASS_VECTOR ? RESULT_FLOAT : RESULT_INTEGER) + (words[0] == words[1]);
	put_value(out, NULL, &type, (struct location){ first, second }, 0, 0);
}

static bool is_format(Dwarf_Die *parameter, Dwarf_Die *type)
{
	Dwarf_Die after;
	const char *name = die_text(parameter, DW_AT_name);
	return name && (strstr(name, "fmt") || strstr(name, "format")) && points_to_text(type) &&
	       dwarf_siblingof(parameter, &after) == 0 && dwarf_tag(&after) == DW_TAG_unspecified_parameters;
}

/* False if no more are to follow. */
static bool put_parameter(struct buffer *out, Dwarf_Die *parameter, struct format_scan *next)
{
	Dwarf_Die type;
	enum passing words[2] = { 0 };
	if (!type_of(parameter, &type)) {
		buffer_printf(out, "...");
		return false;
	}
	classify(&type, 0, words, 0);
	bool formats = is_format(parameter, &type) && next->floating == WORD_FLOATS &&
		       next->stack == WORD_STACK && next->integer < WORD_FLOATS;
	if (words[0] == PASS_REFERENCE || formats) {
		format_place(next, false);
		buffer_printf(out, "%s", formats ? "format" : "ptr");
		put_name(out, parameter);
		buffer_printf(out, "@%d", next->word * WORD);
	} else {
		put_value(out, parameter, &type, allot(next, &type, words), 0, 0);
	}
	return !formats;
}

static bool follows_the_convention(Dwarf_Die *function)
{
	Dwarf_Die child, unit;
	uint64_t convention = die_number(function, DW_AT_calling_convention);
	int language = dwarf_diecu(function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	/* What -g1 writes has no types at all, and so cannot be told from void f() but by this. */
	bool typed = dwarf_hasattr_integrate(function, DW_AT_prototyped) ||
		     dwarf_hasattr_integrate(function, DW_AT_type) ||
		     dwarf_hasattr_integrate(function, DW_AT_object_pointer);
	DIE_EACH_CHILD(child, &unit) {
		typed |= dwarf_tag(&child) == DW_TAG_base_type;
		if (typed)
			break;
	}
	return typed && (!convention || convention == DW_CC_normal) && language != DW_LANG_Mips_Assembler &&
	       language != DW_LANG_Rust && language != DW_LANG_Go;
}

bool prototype_describe(Dwarf_Die *function, struct buffer *into)
{
	Dwarf_Die child;
	/* An out-of-line copy may list its parameters in another order than the original. */
	Dwarf_Attribute found;
	Dwarf_Die original = *function;
	dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &found), &original);
	if (!follows_the_convention(&original))
		return false;
	struct format_scan next = { .floating = WORD_FLOATS, .stack = WORD_STACK };
	put_result(into, &original, &next);
	buffer_printf(into, "(");
	size_t start = into->size;
	DIE_EACH_CHILD(child, &original) {
		const char *name = dwarf_diename(&child);
		bool listed = dwarf_tag(&child) == DW_TAG_formal_parameter ||
			      dwarf_tag(&child) == DW_TAG_unspecified_parameters;
		/* gcc lists these for constructors and destructors, and passes them to none that can be
		 * called. */
		if (!listed || (name && strcmp(name, "__in_chrg") == 0))
			continue;
		buffer_printf(into, "%s", into->size > start ? "," : "");
		if (!put_parameter(into, &child, &next))
			break;
	}
	buffer_printf(into, ")");
	return into->size <= TEXT_BYTES;
}
