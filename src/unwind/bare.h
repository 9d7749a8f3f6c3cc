/* Rules for bare code: what lies between the functions that have unwind data. */
#pragma once

#include "unwind/entries.h"
#include "unwind/go.h"

struct file_range {
	uint64_t start, end;
};

struct bare_code {
	struct bytes file;
	VEC(struct file_range) code; /* What is executable, in order. */
	size_t next;                 /* The first of them that is not done yet. */
	uint64_t entry;              /* Where a process starts, or 0 in a library. */
	struct go_table go;
	bool is_program, has_libc, is_go;
};

struct bare_code bare_code_new(const struct image *image, const struct frame_entries *entries);
void bare_code_free(struct bare_code *bare);
/* Sets the rows from `gap.start`. Gaps come in order. */
void bare_code_fill(struct bare_code *bare, struct file_range gap, struct rows *rows);
/* Where a function has no caller although its unwind data names one, sets its rows and returns true. */
bool bare_code_overrule(const struct bare_code *bare, const struct fde *fde, struct rows *rows);
