/* The table of functions that Go's runtime keeps for its own tracebacks, even in a stripped program. */
#pragma once

#include "sym/image.h"

struct go_form;

/* All zeros if there is none. */
struct go_table {
	const struct go_form *form;
	const struct image *image;
	size_t word_size;
	uint32_t count;
	struct bytes index, functions, names, units, files, programs;
	uint64_t text;         /* What the starts in `index` count from. */
	struct bytes pointers; /* The rest of the runtime's description of the module, from its `text` on. */
};

struct go_function {
	struct link_addr start, end;
	const char *name;
	uint32_t frame_sizes, files, lines; /* Programs, or 0. */
	uint32_t unit;
	bool may_switch_stacks;
	uint32_t inline_indexes; /* A program, or 0. */
	uint64_t inline_tree;    /* An address or, since Go 1.18, an offset. Valid if there are indexes. */
};

/* A program gives a value to each stretch of a function's code. */
struct go_program {
	struct cursor c;
	int32_t value;
	uint64_t start, end; /* Of the stretch, from the function's start. */
};

/* `image` must outlive the table. */
struct go_table go_table_read(const struct image *image);
/* The number of the first function that ends above the address, or `count`. */
uint32_t go_table_search(const struct go_table *table, struct link_addr addr);
struct go_function go_table_function(const struct go_table *table, uint32_t number);
/* NULL if there is no such file. */
const char *go_table_file(const struct go_table *table, const struct go_function *function, int32_t number);
/* The minor number of the first Go that wrote a table of this form. */
unsigned go_table_version(const struct go_table *table);

struct go_program go_program_start(const struct go_table *table, uint32_t program);
/* Moves to the next stretch. */
bool go_program_next(struct go_program *program);
