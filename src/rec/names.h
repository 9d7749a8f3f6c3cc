/* Interns modules, functions, frames and stacks. */
#pragma once

#include "base/strpool.h"
#include "rec/stack.h"

enum {
	STACK_DEPTH_MAX = 1 << 16 /* Of a stack in any file, with its inlined frames. */
};

struct names {
	struct strpool strings;
	struct map modules, functions, frames, stacks;
	struct arena arena;
};

/* Copies stacks into other names. All of them must come from one source. */
struct names_move {
	struct names *to;
	VEC(const struct stack *) copies; /* By the id of the original. */
	VEC(const struct stack *) pending;
};

void names_init(struct names *names);
void names_free(struct names *names);

/* Each takes a description whose `id` is ignored and whose strings are from `names->strings`. */
const struct module *names_module(struct names *names, struct module module);
/* A NULL name is made from the module and `start`, the function's address. */
const struct function *names_function(struct names *names, struct function function, uint64_t start);
const struct frame *names_frame(struct names *names, struct frame frame);
const struct stack *names_stack(struct names *names, const struct stack *caller, const struct frame *frame);
const struct stack *names_cut_mark(struct names *names);

/* NULL stays NULL. */
const struct stack *names_move_stack(struct names_move *move, const struct stack *stack);
void names_move_free(struct names_move *move);
