/* From a function, a line or an address to the instructions at which a probe goes. */
#pragma once

#include "probe/spec.h"
#include "probe/subject.h"

enum place_kind {
	PLACE_INSIDE,
	PLACE_ENTRY,     /* The first instruction of a function that is really called. */
	PLACE_RETURN,    /* At such an entry, but the hit comes after the return. */
	PLACE_EXIT,      /* A return instruction. */
	PLACE_TAIL_CALL, /* A jump that leaves the function before its result exists. */
};

struct place {
	uint64_t address;
	enum place_kind kind;
	/* Several statements can begin at one address. This counts them from 1, or is 0 for after the last.
	 */
	uint64_t view;
	const struct subject_symbol *symbol; /* Of the function that holds the code, or NULL. */
	/* The function or the inlined copy that was asked for. Both are NULL without DWARF. */
	struct unit *unit;
	struct scope *scope;
};

typedef VEC(struct place) place_list;

/* In the order of their addresses. It is an error if there are none. */
struct error *places_find(struct subject *subject, const struct probe_spec *spec, bool with_inlined,
			  place_list *into);
/* Appends the names of the functions that match a pattern with wildcards, sorted, each once. */
void places_list_functions(struct subject *subject, const char *pattern, bool readable, text_list *into);
/* "main", which lives as long as the subject; or NULL. */
const char *place_function_name(struct subject *subject, const struct place *place);

/* For the files of this folder. */
void places_add(struct subject *subject, place_list *into, struct place place);
/* 0 if it has no code. */
uint64_t scope_entry(struct scope *scope);
/* The outermost function around an inlined copy. */
struct scope *scope_host(const struct unit *unit, struct scope *scope);
/* Whether `typed` is the whole of `path`, or its last components. */
bool path_ends_with(const char *path, const char *typed);
