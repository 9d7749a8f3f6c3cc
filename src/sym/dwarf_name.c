#include "sym/dwarf_name.h"

#include <dwarf.h>

#include "base/buffer.h"
#include "sym/dwarf_unit.h"
#include "sym/name.h"

enum {
	REFERENCES_MAX = 16 /* Damaged entries may refer to each other. */
};

Dwarf_Die die_declaration(Dwarf_Die die)
{
	for (int i = 0; i < REFERENCES_MAX; i++) {
		Dwarf_Attribute link;
		Dwarf_Die earlier;
		if (!dwarf_attr(&die, DW_AT_abstract_origin, &link) &&
		    !dwarf_attr(&die, DW_AT_specification, &link))
			break;
		if (!dwarf_formref_die(&link, &earlier))
			break;
		die = earlier;
	}
	return die;
}

/* In C a linkage name is an assembler label, such as glibc's __GI_read. */
static char *demangled_name(Dwarf_Die *die)
{
	const char *symbol = die_text(die, DW_AT_linkage_name);
	if (!symbol)
		symbol = die_text(die, DW_AT_MIPS_linkage_name);
	return symbol && name_is_mangled(symbol) ? name_readable(symbol) : NULL;
}

/* Entries do not know their parents, but they lie in the file in the order of a walk through the tree. */
static bool child_towards(Dwarf_Die *parent, Dwarf_Die *goal, Dwarf_Die *child)
{
	if (dwarf_child(parent, child) != 0)
		return false;
	for (Dwarf_Die next;
	     dwarf_siblingof(child, &next) == 0 && dwarf_dieoffset(&next) <= dwarf_dieoffset(goal);)
		*child = next;
	return dwarf_dieoffset(child) < dwarf_dieoffset(goal);
}

static void add_qualifier(struct buffer *name, Dwarf_Die *outer)
{
	int tag = dwarf_tag(outer);
	if (tag == DW_TAG_lexical_block)
		return;
	SCOPED(memory_drop) char *whole = tag == DW_TAG_subprogram ? demangled_name(outer) : NULL;
	const char *own = whole ? whole : dwarf_diename(outer);
	const char *nameless = tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}";
	if (whole)
		name->size = 0;
	buffer_printf(name, "%s::", own ? own : nameless);
}

/* gcc gives no linkage name to what is local to a file. */
static char *qualified_name(Dwarf_Die *die, const char *own)
{
	SCOPED(buffer_free) struct buffer name = { 0 };
	Dwarf_Die declaration = die_declaration(*die), outer, inner;
	if (dwarf_diecu(&declaration, &outer, NULL, NULL))
		for (; child_towards(&outer, &declaration, &inner); outer = inner)
			add_qualifier(&name, &inner);
	return xasprintf("%s%s", buffer_text(&name), own);
}

bool language_is_c(int language)
{
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

static bool has_namespaces(int language)
{
	return !language_is_c(language) && language != DW_LANG_Go;
}

char *die_function_name(Dwarf_Die *die, int language)
{
	char *demangled = demangled_name(die);
	const char *own = dwarf_diename(die);
	if (demangled || !own)
		return demangled;
	return has_namespaces(language) ? qualified_name(die, own) : xstrdup(own);
}
