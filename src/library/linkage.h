/* What a file takes from others, and what it offers them. */
#pragma once

#include "base/map.h"
#include "sym/symtab.h"

/* A word that the loader fills with the address of a named function. */
struct import {
	struct link_addr slot;
	uint32_t symbol; /* In the dynamic table. */
	bool in_data;    /* It is a variable, and not part of the global offset table. */
	bool shared;     /* The file's stub is the function's address for all, as in a program that is not
			    position-independent. */
};

typedef VEC(struct import) import_list;

struct linkage {
	const struct image *image;
	struct symbol_table dynamic;
	const char *soname; /* Or NULL. */
	struct map exports; /* Symbol numbers by the hash of their names; filled on first use. */
};

struct linkage linkage_of(const struct image *image);
import_list linkage_imports(const struct linkage *linkage);
/* Finds the function that the file exports under this name. */
bool linkage_export(struct linkage *linkage, const char *name, struct symbol *out);
/* Whether it names this library as one that it needs, and whether it imports this function. */
bool linkage_needs(const struct linkage *linkage, const char *soname);
bool linkage_takes(const struct linkage *linkage, const char *name);
void linkage_free(struct linkage *linkage);
