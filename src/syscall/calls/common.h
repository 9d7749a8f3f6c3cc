/* Kinds of argument and of result that several families have. */
#pragma once

#include <linux/filter.h>

#include "constants.h"
#include "syscall/row.h"

/* clang-format off */
/* A pointer to 32 bits, printed by their name or names: [TIOCM_DTR|TIOCM_RTS]. */
#define BOXED_SYMBOL(name, moments, names_) BOXED_AT(name, moments, uint32_t, item_symbol, .names = &names_)
#define BOXED_FLAGS(name, moments, names_) BOXED_AT(name, moments, uint32_t, item_flags, .names = &names_)
/* A struct that has grown over time, whose size is argument `size_at`. */
#define SIZED_IN(name, print, size_at, ...) \
	ARG(name, print, .copy = COPY(COPY_BLOCK, AT_ENTRY, LEN_ARG(size_at), .unit = 1), __VA_ARGS__)
/* A time limit that the call replaces with what is left of it. */
#define TIMEOUT(name, type, item) STRUCT_IN(name, type, item, .also = COPY(COPY_BLOCK, AT_SUCCESS, .unit = sizeof(type)))
#define SIGMASK_IN(name, size_at) SIZED_IN(name, print_sigmask, size_at)
/* A pointer to a mask's address and size. */
#define SIGMASK_PAIR_IN(name) \
	STRUCT_IN(name, uint64_t[2], item_sigmask_pair, .also = COPY(COPY_INDIRECT, AT_ENTRY, .unit = 8))
/* For .also: the instructions of a struct sock_fprog. */
#define FILTER_CODE COPY(COPY_INDIRECT, AT_ENTRY, .length_at = offsetof(struct sock_fprog, filter), \
			 .unit = BPF_MAXINSNS * sizeof(struct sock_filter))
#define SECCOMP_FILTER_IN(name, ...) \
	STRUCT_IN(name, struct sock_fprog, item_seccomp_filter, .also = FILTER_CODE, __VA_ARGS__)
/* clang-format on */

item_printer item_symbol, item_flags, item_sigmask_pair;
value_printer print_sigmask;
/* Fills `into` from a SIZED_IN argument, with zeros after its end. Prints the address if that is too short.
 */
bool fetch_sized(struct printer *p, uint64_t address, void *into, size_t size, size_t least);

/* For a row's `explain`. The flags are left out if there are none. */
void explain_flags(struct printer *p, const char *label, const struct names *names);

/* From filter.c: a struct sock_fprog. */
item_printer item_socket_filter, item_seccomp_filter;
