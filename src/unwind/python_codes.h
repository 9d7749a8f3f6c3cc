/* The Python functions that have been seen, by the id of their code, and the lines within them. */
#pragma once

#include "abi/python_walk.h"
#include "base/cursor.h"
#include "base/strpool.h"
#include "sym/symbolizer.h"

struct python_function {
	struct script_function script; /* Its file is the module's path. */
	struct bytes lines;
	uint32_t minor;
};

enum {
	PYTHON_MEMOS = 512
};

struct python_codes {
	struct map by_id;
	struct strpool strings;
	struct arena arena;
	struct python_memo memos[PYTHON_MEMOS];
	size_t memory;
	bool overflowed; /* There were too many, and the later ones have no names. */
};

void python_codes_init(struct python_codes *codes);
void python_codes_free(struct python_codes *codes);
/* Takes the bytes of the code's three spans, or their beginnings. */
void python_codes_add(struct python_codes *codes, const struct python_code *code, struct bytes name,
		      struct bytes file, struct bytes lines);
/* Or NULL. A function never moves or changes. */
const struct python_function *python_codes_find(const struct python_codes *codes, uint64_t id);
/* Where a frame is, for a trail: the module is a MODULE_SCRIPT, and the address a line or 0. */
struct site python_codes_site(const struct python_codes *codes, struct python_frame frame);

/* The line at a position in the bytecode, or 0. */
uint32_t python_function_line(const struct python_function *function, int32_t position);
