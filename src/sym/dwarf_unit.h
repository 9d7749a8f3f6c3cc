/* One compilation unit: which function, and which inlined call in it, covers an address. */
#pragma once

#include <elfutils/libdw.h>

#include "sym/file.h"
#include "sym/spans.h"

/* A function, or a call that was inlined. */
struct scope {
	Dwarf_Die die;
	uint32_t host; /* Of an inlined call: the number of the scope that makes it, plus one. Otherwise 0. */
};

struct unit {
	Dwarf_Die root; /* Leads to the lines. For split DWARF it is the skeleton. */
	Dwarf_Die top;  /* Has the entries. */
	VEC(struct scope) scopes;
	span_list spans;           /* A value is the number of a scope. */
	struct guard *split_guard; /* Over the .dwo file, which libdw maps. */
	int language;
	bool unoptimised;
	size_t memory;
};

/* `root` is set, and the rest is zeros. After a failure the unit holds what could be read. */
struct error *unit_read(struct unit *unit);
/* The same, but leaves the lines until they are asked for. */
struct error *unit_read_scopes(struct unit *unit);
/* The innermost scope, or NULL. */
struct scope *unit_scope_at(const struct unit *unit, uint64_t address);
void unit_free(struct unit *unit);

/* `die` is a variable, which takes each child in turn. */
#define DIE_EACH_CHILD(die, parent) \
	for (int end_ = dwarf_child(parent, &(die)); !end_; end_ = dwarf_siblingof(&(die), &(die)))

/* Adds the code that an entry covers. Returns the number of ranges, or -1 if they are damaged. */
int die_add_ranges(Dwarf_Die *die, span_list *spans, uint32_t value);
/* An attribute of the entry, or of the one that it stems from; NULL or 0 if there is none. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);
