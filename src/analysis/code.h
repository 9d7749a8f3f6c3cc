/* Reads a stack as its owner would: which frames are the user's own, and what is it inside of? */
#pragma once

#include "base/arena.h"
#include "rec/fold.h"

/* Each of these gives a level of the stack, or NULL; and accepts NULL. */
const struct stack *stack_user_part(const struct stack *stack);
/* The innermost frame that the user can do something about: not the kernel, libc or a language's library.
 * In a stack with Python frames it is one of those, and a level of the folded stack. */
const struct stack *stack_own_part(const struct stack *stack);
/* The outermost user frame whose function matches one of `names`: the list ends with NULL. "abc*" is a name
 * that begins so, and "*abc" one that contains it. */
const struct stack *stack_user_find(const struct stack *stack, const char *const *names);
/* The same among the runtime's frames on top of the stack, so that a callback does not count. */
const struct stack *stack_runtime_find(const struct stack *stack, const char *const *names);
const struct stack *stack_kernel_find(const struct stack *stack, const char *const *names);
/* The kernel function that is waiting, above the scheduler's own. */
const char *stack_kernel_waiter(const struct stack *stack);

bool stack_in_page_fault(const struct stack *stack);
bool stack_in_probe(const struct stack *stack);
/* In the kernel, libc or a language's own library. */
bool frame_in_runtime(const struct frame *frame);
/* Generated code that no perf map names. */
bool frame_is_nameless_jit(const struct frame *frame);
/* _start, start_thread and their kin, which every stack has. */
bool frame_starts_thread(const struct frame *frame);

/* "copy_file (bytecopy.c:21)" */
const char *frame_label(struct arena *arena, const struct frame *frame);
