/* Builds the steps that fetch a value at one place. */
#pragma once

#include "abi/fetch.h"
#include "probe/places.h"
#include "probe/types.h"

typedef VEC(struct fetch_step) step_list;

struct fetching {
	struct subject *subject;
	const struct place *place;
	step_list *steps;
	bool in_user; /* Whose memory is read next. */
};

/* What the steps so far leave on top of the stack. */
enum yield {
	YIELD_NOTHING, /* The value cannot be had here, and the steps are to be dropped. */
	YIELD_VALUE,
	YIELD_ADDRESS, /* Of the value. */
};

static inline void steps_add(struct fetching *f, enum fetch_op op, uint64_t operand)
{
	VEC_PUSH(f->steps, { .op = op, .operand = operand, .in_user = f->in_user });
}

static inline void steps_load(struct fetching *f, size_t size)
{
	steps_add(f, FETCH_LOAD, 0);
	VEC_LAST(f->steps)->size = size;
}

/* Combines the top with a constant. */
static inline void steps_apply(struct fetching *f, enum fetch_op op, uint64_t constant)
{
	steps_add(f, FETCH_CONSTANT, constant);
	steps_add(f, op, 0);
}

static inline void steps_offset(struct fetching *f, uint64_t offset)
{
	if (offset)
		steps_apply(f, FETCH_ADD, offset);
}

/* location.c */
/* Pushes where the subject's `address` is in the running program. */
void steps_address(struct fetching *f, uint64_t address);
/* The part of a variable that begins `offset` bytes into it, from its DWARF location or constant. */
enum yield steps_variable(struct fetching *f, Dwarf_Die *variable, uint64_t offset, uint64_t size);
/* Whether its location counts from the frame, which at a function's entry does not exist yet. */
bool variable_is_in_frame(const struct fetching *f, Dwarf_Die *variable);

/* steps_x86.c */
/* By DWARF's number. False for one that the kernel does not save, such as a vector register. */
bool steps_register(struct fetching *f, uint64_t number);
/* "ax", "rdi", "r8", "ip". */
bool steps_named_register(struct fetching *f, const char *name);
void steps_stack_pointer(struct fetching *f);
/* The canonical frame address: the stack pointer before the call. */
bool steps_frame_address(struct fetching *f);
/* At an entry, the last of `count` parameters, by the calling convention. `result` is what the function
 * returns. */
enum yield steps_parameter(struct fetching *f, struct type result, const struct type *parameters,
			   size_t count);
/* At an entry, the word that the calling convention passes in place `index`. */
enum yield steps_parameter_word(struct fetching *f, size_t index);
enum yield steps_result(struct fetching *f, struct type result);
/* At a return instruction, where it goes. */
void steps_return_address(struct fetching *f);
