/* The files that a trace has met, and the functions that it has chosen in them. One thread uses it, but
 * roster_function may be called from another. */
#pragma once

#include "library/code.h"
#include "library/linkage.h"
#include "library/selection.h"
#include "sym/elf_names.h"

struct library_file {
	uint32_t number; /* Counts from 1. */
	struct binary binary;
	struct linkage linkage;
	struct file_code code;
	struct elf_names *names; /* Made on first use. */
	const char *name;
};

typedef VEC(struct library_file *) library_file_list;

/* As in `struct event`. */
struct traced_function {
	const char *symbol, *callee, *caller, *prototype;
	uint64_t flags;
};

/* With NO_FUNCTION, it leads to a chosen entry, and only the places to which it returns matter. */
struct chosen_import {
	struct import import;
	struct hook_purpose purpose;
};

struct chosen_entry {
	uint64_t address, size;
	const char *symbol;
	struct hook_purpose purpose;
};

/* What is traced in one file. */
struct choice {
	bool is_caller;
	VEC(struct chosen_import) imports;
	code_site_list sites; /* A value is the number of an import. */
	VEC(struct chosen_entry) entries;
};

struct roster {
	struct selection *selection;
	struct library_plan *plans; /* By function, for the roster to fill; NULL if calls are only counted. */
	bool changes_returns;       /* The engine replaces return addresses. */
	library_file_list files;
	struct map file_numbers, function_numbers;
	struct traced_function *functions;
	uint32_t function_count;
	struct strpool texts;
	struct debuginfod servers;
	struct warnings warnings;
};

void roster_init(struct roster *roster, struct selection *selection, struct library_plan *plans);
void roster_free(struct roster *roster);

/* NULL, with a warning, if it cannot be read. */
struct library_file *roster_open(struct roster *roster, const struct image_query *query);
/* Each gives NULL for a number that was not given out. */
struct library_file *roster_file(const struct roster *roster, uint32_t number);
const struct traced_function *roster_function(const struct roster *roster, uint32_t number);

/* `loaded` are the files of the process, in the order in which the loader searches them. */
struct choice roster_choose(struct roster *roster, struct library_file *file, enum object_origin origin,
			    const library_file_list *loaded);
void choice_free(struct choice *choice);
/* For a function whose address `holder` has obtained. Its function is NO_FUNCTION if it is not traced. */
struct chosen_entry roster_choose_pointer(struct roster *roster, const struct library_name *holder,
					  struct library_file *callee, uint64_t address, const char *symbol);
struct library_name library_name_of(const struct library_file *file, enum object_origin origin);

/* Adds "BEFORE a, b and 3 more AFTER" to the warnings, unless there are no names. */
void roster_warn_of(struct roster *roster, const struct strpool *symbols, const char *before,
		    const char *after);
