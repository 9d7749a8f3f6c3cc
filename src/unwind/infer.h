/* Rules for x86-64 code that has no unwind data, found by following what it does to the stack pointer. */
#pragma once

#include "base/cursor.h"
#include "unwind/rows.h"

/* Sets the rows of `code`, which lies at file offset `start`. A function whose paths contradict each other
 * gets RULE_FRAME_POINTER. */
void infer_functions(struct bytes code, uint32_t start, struct rows *rows);
/* The size of the start-up stub with which `code` begins, or 0 if that is a function that returns. */
size_t infer_stub_size(struct bytes code);
