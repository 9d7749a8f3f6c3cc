/* The system calls by number, gathered from the rows in calls/. */
#pragma once

#include <stdint.h>

#include "abi/calls.h"
#include "out/text.h"

struct syscall_desc {
	const char *name; /* NULL for a number that is not in use. */
	uint32_t traits;
	const struct call_row *row;
};

/* Filled in before main, and never changed. */
extern struct syscall_desc syscall_table[CALL_NUMBERS];

/* `call` is as in `struct event`. A call that the table lacks has no traits and is named by its number.
 * A 32-bit call has no traits either, but has its own name. */
uint32_t syscall_traits(int32_t call);
struct figure syscall_name(int32_t call);

/* The name is NULL for a number that is not in use. */
const char *syscall_known_name(int32_t call);
uint32_t syscall_classes(int32_t call);
