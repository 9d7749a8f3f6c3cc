/* What works on this machine for this user, and what that means for each command. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/vec.h"

struct check_result {
	const char *id, *title;
	bool works;
	const char *detail; /* What was found, or why it does not work. */
	const char *remedy; /* Or NULL. */
};

enum support {
	SUPPORT_FULL,
	SUPPORT_PARTIAL,
	SUPPORT_NONE
};

struct command_support {
	const char *command;
	enum support support;
	VEC(const char *) limits;
};

struct checkup {
	VEC(struct check_result) checks;
	VEC(struct command_support) commands;
	struct arena arena;
};

struct checkup checkup_run(void);
void checkup_free(struct checkup *checkup);
