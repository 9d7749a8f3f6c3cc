/* A stack as a Python programmer reads it: without the interpreter's own functions, so that their time is
 * that of the Python function that they work for. Extensions, libraries and the kernel stay. */
#pragma once

#include "rec/stack.h"

/* The name that sonde gives to the cycle collector of a stripped interpreter. */
#define PYTHON_COLLECTOR "garbage_collector"

struct names;

/* Whether a file is named as the interpreter is: python3.11, libpython3.12.so.1.0. */
bool path_is_python(const char *path);
/* The value of `folded` for a stack that has just been interned. */
const struct stack *fold_new_stack(struct names *names, const struct stack *stack);
/* The stack itself if it has no Python frame. Accepts NULL. */
const struct stack *stack_folded(const struct stack *stack);
