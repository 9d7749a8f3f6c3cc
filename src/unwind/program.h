/* Runs the call frame instructions of one function. */
#pragma once

#include "unwind/entries.h"
#include "unwind/rows.h"

/* Sets the rows from the function's start. From a damaged instruction on, the rule is RULE_FRAME_POINTER. */
void frame_program_run(const struct image *image, const struct cie *cie, const struct fde *fde,
		       struct rows *rows);
