/* The functions that cannot be hooked as others are, or that the agent needs for itself. */
#pragma once

#include "abi/hooks.h"

/* Beside enum hook_flag. */
enum {
	NEVER = 0x100,       /* It is part of starting or unwinding, or not called as functions are. */
	NEVER_ENTRY = 0x200, /* The agent has replaced it. */
};

struct peculiarity {
	const char *name; /* It may end in "*". NULL ends the table. */
	enum hook_role role;
	unsigned flags;
};

/* Those with a role come first. */
extern const struct peculiarity peculiarities[];

struct peculiarity peculiarity_of(const char *symbol);
