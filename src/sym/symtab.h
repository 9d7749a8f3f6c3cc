/* ELF symbol tables. */
#pragma once

#include "sym/elf.h"
#include "sym/spans.h"

struct symbol_table {
	const struct image *image;
	struct bytes entries, names;
	size_t count;
};

struct symbol {
	const char *name; /* As stored. */
	uint64_t start, size;
	uint8_t binding, type;
	bool defined;
	const struct section *section; /* Or NULL. */
};

/* The functions of one module, from several tables. All zeros is the empty index. */
struct symbol_index {
	VEC(struct symbol_table) tables;
	span_list spans; /* A value counts through all the tables. */
	bool complete;   /* Local functions are listed too. */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. The table is empty if there is none. */
struct symbol_table symbol_table_of(const struct image *image, uint32_t type);
/* `number` is below the table's count. */
struct symbol symbol_table_at(const struct symbol_table *table, size_t number);
/* The name is "" if there is no such entry. */
const char *symbol_table_name(const struct symbol_table *table, size_t number);

/* Tells whether the image has such a table. */
bool symbol_index_add(struct symbol_index *index, const struct image *image, uint32_t type);
/* The best known name of the function that covers the address. Call spans_index first. */
bool symbol_index_find(const struct symbol_index *index, struct link_addr addr, struct symbol *out);
/* A symbol without a size, as assembly has them, that is the last before the address in its section. */
bool symbol_index_label(const struct symbol_index *index, struct link_addr addr, struct symbol *out);
void symbol_index_free(struct symbol_index *index);
