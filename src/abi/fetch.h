/* How a probe's arguments are fetched: a few steps of a stack machine, which the kernel side runs at each
 * hit. */
#pragma once

#include <linux/types.h>

enum {
	FETCH_ARGUMENTS_MAX = 32,
	VALUE_STATE_BITS = 2,
	VALUE_STATE_MASK = 3,
};

enum value_state {
	VALUE_READ,
	VALUE_FAULT,  /* Its memory could not be read. */
	VALUE_ABSENT, /* The compiler keeps it nowhere at this place. */
};
