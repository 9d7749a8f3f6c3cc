/* Prepares an exec so that the next program loads the agent. sonde does this for the command, and the agent
 * for each later exec, so this code is part of both. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/agent.h"

enum {
	INJECTED_VARIABLES = 2
};

struct injection {
	const void *image;
	size_t image_size;
	int area_id;
	bool foreign;
};

/* Whether the loader would preload anything into the program, or into the interpreter of a script. */
enum agent_obstacle inject_obstacle(int folder, const char *path);
/* Whether the loader is only to list libraries, as for ldd. */
bool inject_is_idle(char *const *environment);
/* How many bytes inject_environment needs. */
size_t inject_room(char *const *environment);
/* Makes `room` a copy of the environment with two variables at its end. Returns the descriptor that they
 * name, which must survive the exec, or a negative number. */
int inject_environment(const struct injection *injection, char *const *environment, char **room);
/* Writes the digits of a number, and returns their end. */
char *decimal_put(char *at, unsigned value);
