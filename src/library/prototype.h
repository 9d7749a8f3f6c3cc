/* What a function takes and gives. A prototype is a text, so that a recording can hold it:
 *
 *     int!(str path, open_flags flags, ...)       "!" means that -1 or NULL comes with an errno
 *     long(int fd, data_out buf, size count)
 *     long(int fd, data[2] buf, size count)       argument 2 is its length
 *     void(enum{OFF=0,ON=1} mode@0, {int x@8, float y@12} point)
 *
 * "@" gives a value's offset in bytes among the call's words. Without it, it takes the next free register. */
#pragma once

#include "abi/library.h"
#include "base/arena.h"
#include "syscall/names.h"

enum value_class {
	VALUE_VOID,
	VALUE_SIGNED,
	VALUE_UNSIGNED,
	VALUE_HEX,
	VALUE_GUESS, /* Of a function that nothing describes. */
	VALUE_BOOL,
	VALUE_CHAR,
	VALUE_FLOAT,
	VALUE_POINTER,
	VALUE_STRING,
	VALUE_DATA,
	VALUE_FORMAT,
	VALUE_STRING_OUT,
	VALUE_DATA_OUT, /* The result is its length. */
	VALUE_INT_OUT,
	VALUE_POINTER_OUT,
	VALUE_SYSTEM,      /* Shown as an argument of a system call is. */
	VALUE_CREATE_MODE, /* Follows open's flags, and counts only if they create. */
	VALUE_DLOPEN_FLAGS,
	VALUE_ENUM,
	VALUE_STRUCT,
	VALUE_OPAQUE, /* Only its type's name is shown. */
	VALUE_MORE,   /* "..." */
};

struct value_type {
	const char *name;
	enum value_class class;
	uint8_t size;
	int16_t call; /* For VALUE_SYSTEM, the call and its argument. */
	uint8_t argument;
};

struct value {
	const struct value_type *type;
	const char *name;
	uint16_t offset;
	uint8_t length_argument;
	const struct value *length; /* Of data. */
	struct names enumerators;
	struct value *members, *next;
};

struct prototype {
	struct value result;
	bool sets_errno;
	struct value *arguments;
	const struct value *late; /* The first argument that is known only at the return, or NULL. */
};

#define UNKNOWN_PROTOTYPE "guess(guess, guess, guess, guess)"

/* A text that is no prototype gives UNKNOWN_PROTOTYPE's. */
const struct prototype *prototype_parse(const char *text, struct arena *arena);
struct library_plan prototype_plan(const struct prototype *prototype);

/* The text for a well-known function, or NULL. */
const char *prototype_known(const char *symbol);
