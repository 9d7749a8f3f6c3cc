/* Names of constants. The values come from the system's headers wherever those have them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/scope.h"
#include "out/text.h"

struct name {
	uint64_t value;
	const char *text;
	uint64_t mask; /* Among flags: the field of several bits that has this value. */
};

/* Flags are printed in the order of the list, so a name for several bits goes before its parts. */
struct names {
	const struct name *list;
	size_t count;
	const char *unknown; /* "O_???" */
};

/* clang-format off */
#define N(constant) { constant, #constant, 0 }
#define N_IS(constant, value) { value, #constant, 0 } /* For what the oldest supported headers lack. */
#define N_IN(constant, mask) { constant, #constant, mask }
/* static const struct names whences = NAMES("SEEK_???", N(SEEK_SET), N(SEEK_CUR)); */
#define NAMES(unknown, ...) { (const struct name[]){ __VA_ARGS__ }, \
	sizeof (const struct name[]){ __VA_ARGS__ } / sizeof(struct name), unknown }
/* clang-format on */

/* NULL if the value has none. */
const char *name_of(const struct names *names, uint64_t value);

enum {
	ERRNO_MAX = 4095,
	SIGNAL_MAX = 64,
	/* The kernel's own codes for an interrupted call, which only a tracer sees. */
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

/* The errno in a call's result, or 0. */
static inline int result_errno(int64_t result)
{
	return result < 0 && result >= -ERRNO_MAX ? (int)-result : 0;
}

/* "ENOENT", or NULL. */
const char *errno_name(int code);
/* "No such file or directory", or NULL. */
const char *errno_meaning(int code);
bool errno_restarts(int code);
/* From a name in either case, or a number; 0 if it is neither. */
int errno_parse(const char *text);

/* "SIGCHLD", "SIGRT_2", or the number. */
struct figure signal_name(int signal);
/* From a name in either case, with or without SIG, or a number; 0 if it is neither. */
int signal_parse(const char *text);
