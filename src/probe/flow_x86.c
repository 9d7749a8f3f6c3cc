#include "probe/flow.h"

#include <fnmatch.h>

#include "out/text.h"
#include "probe/functions.h"
#include "sym/name.h"
#include "sym/symtab.h"
#include "x86/disassemble.h"

static struct disassembly instruction_at(const struct subject *subject, uint64_t address)
{
	return x86_disassemble(subject_code_at(subject, address), address, 0);
}

bool flow_reaches(const struct subject *subject, uint64_t start, uint64_t address)
{
	for (struct disassembly at; start <= address; start += at.length) {
		at = instruction_at(subject, start);
		if (at.kind == DISASSEMBLED_BAD || start == address)
			return at.kind != DISASSEMBLED_BAD;
	}
	return false;
}

static bool imports(const struct subject *subject, const char *name)
{
	struct symbol_table table = symbol_table_of(subject->image, SHT_DYNSYM);
	for (size_t i = 0; i < table.count; i++)
		if (strcmp(symbol_table_name(&table, i), name) == 0)
			return !symbol_table_at(&table, i).defined;
	return false;
}

/* These return twice or on another stack, or look at who called them. */
static bool uses_its_return_address(const struct subject_symbol *symbol, const struct place *entry)
{
	static const char *const names[] = { "*setjmp",    "*vfork",   "*[gs]etcontext", "*swapcontext",
					     "*clone",     "*clone3",  "dl*open",        "dl*sym",
					     "*backtrace", "_Unwind_*" };
	for (size_t i = 0; symbol->start == entry->address && i < COUNT_OF(names); i++)
		if (fnmatch(names[i], symbol->name, 0) == 0)
			return true;
	return false;
}

/* The kernel's return probe replaces the return address. That ends a program whose stack is then walked or
 * moved: by an exception, a panic, a coroutine or Go's collector. */
static bool needs_return_address(const struct subject *subject, const struct place *entry)
{
	if (file_moves_stacks(subject->image) || entry->address == image_entry(subject->image).value ||
	    imports(subject, "__gxx_personality_v0") || imports(subject, "_Unwind_RaiseException") ||
	    imports(subject, "swapcontext"))
		return true;
	VEC_EACH(symbol, &subject->symbols)
		if (name_is_mangled(symbol->name) || uses_its_return_address(symbol, entry))
			return true;
	return false;
}

static bool is_cold_part(const struct subject_symbol *part, const struct subject_symbol *function)
{
	return part && text_starts(part->name, function->name) &&
	       text_starts(part->name + strlen(function->name), ".cold");
}

static bool stays_within(const struct subject *subject, const struct subject_symbol *function,
			 uint64_t target)
{
	return target - function->start < function->size ||
	       is_cold_part(subject_function_at(subject, target), function);
}

/* A jump through a register may belong to a switch, and one through a table of addresses does. */
static void note_doubt(struct subject *subject, const struct place *entry, const struct disassembly *jump)
{
	if (!strstr(jump->text, "notrack") && !strstr(jump->text, ",8)"))
		warnings_add(&subject->warnings,
			     "if %s ends by '%s' in another function, that return is not seen",
			     place_function_name(subject, entry), jump->text);
}

static struct error *add_exits(struct subject *subject, const struct place *entry,
			       const struct subject_symbol *part, place_list *into)
{
	struct place place = *entry;
	struct disassembly at;
	for (place.address = part->start; place.address < part->start + part->size;
	     place.address += at.length) {
		at = instruction_at(subject, place.address);
		if (at.kind == DISASSEMBLED_BAD)
			return error_new("cannot find the returns of %s: it has an unknown instruction",
					 part->name);
		bool jumps = at.kind == DISASSEMBLED_JUMP || at.kind == DISASSEMBLED_BRANCH;
		bool leaves =
			jumps && (at.direct ? !stays_within(subject, entry->symbol, at.target) : at.refers);
		place.kind = leaves ? PLACE_TAIL_CALL : PLACE_EXIT;
		if (at.kind == DISASSEMBLED_RETURN || (leaves && at.kind == DISASSEMBLED_JUMP))
			VEC_PUSH(into, place);
		else if (jumps && (leaves || !at.direct))
			note_doubt(subject, entry, &at);
	}
	return NULL;
}

struct error *flow_add_returns(struct subject *subject, const struct place *entry, place_list *into)
{
	if (subject_is_kernel(subject) || !needs_return_address(subject, entry)) {
		VEC_PUSH(into, *entry);
		VEC_LAST(into)->kind = PLACE_RETURN;
		return NULL;
	}
	if (!entry->symbol || !entry->symbol->size)
		return error_new("a return probe in %s is safe only where a symbol tells the function's size",
				 subject->title);
	TRY(add_exits(subject, entry, entry->symbol, into));
	VEC_EACH(symbol, &subject->symbols)
		if (is_cold_part(symbol, entry->symbol))
			return add_exits(subject, entry, symbol, into);
	return NULL;
}

/* The check's branches lead to the function's end, from where a jump leads back to its start. */
void flow_skip_stack_check(const struct subject *subject, struct place *place)
{
	if (place->kind != PLACE_ENTRY || !place->symbol || subject_is_kernel(subject) ||
	    !file_moves_stacks(subject->image))
		return;
	uint64_t start = place->address, grower = 0, body = start;
	struct disassembly at;
	for (uint64_t address = start; address < start + place->symbol->size; address += at.length) {
		at = instruction_at(subject, address);
		if (at.kind == DISASSEMBLED_BRANCH && (!grower || at.target == grower)) {
			grower = at.target;
			body = address + at.length;
		}
		if (at.kind == DISASSEMBLED_JUMP && at.target == start && address >= grower)
			place->address = body;
	}
}

/* The row that the compiler marks so, or else the function's second. */
static uint64_t end_of_prologue(const struct place *place)
{
	Dwarf_Lines *rows;
	size_t count = 0;
	dwarf_getsrclines(&place->unit->root, &rows, &count);
	uint64_t second = 0;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr address = 0;
		bool marked = false;
		dwarf_lineaddr(dwarf_onesrcline(rows, i), &address);
		dwarf_lineprologueend(dwarf_onesrcline(rows, i), &marked);
		if (address <= place->address || address - place->address >= place->symbol->size)
			continue;
		if (marked)
			return address;
		second = second ? second : address;
	}
	return second;
}

void flow_skip_prologue(const struct subject *subject, struct place *place)
{
	if (place->kind != PLACE_ENTRY || !place->unit || !place->unit->unoptimised || !place->symbol)
		return;
	uint64_t body = end_of_prologue(place), end = place->address + place->symbol->size;
	struct disassembly at;
	for (uint64_t address = place->address; body && address < end; address += at.length) {
		at = instruction_at(subject, address);
		if (at.direct && at.target == body) /* A loop begins there, and would hit at each turn. */
			return;
	}
	if (body) {
		place->address = body;
		place->kind = PLACE_INSIDE;
	}
}
