/* Does what the kernel's exec does, inside sonde's process. */
#pragma once

#include <elf.h>

#include "base/lists.h"
#include "dbt/core/core.h"

/* What an exec asks for. The lists end with NULL. */
struct exec_request {
	const char *path;
	char *const *argv, *const *environment;
};

/* What it leads to, after any #! lines. */
struct executable {
	const char *path;
	text_list argv;
	bool foreign;    /* Not a program for x86-64, but the kernel may know it. */
	bool privileged; /* Set-user-id or set-group-id, to someone else. */
};

/* Returns 0, or the errno that exec would give. */
int executable_find(const struct exec_request *request, struct arena *arena, struct executable *out);

struct loaded {
	uint64_t start, end, bias, entry;
	uint64_t headers, header_count;
	uint64_t interpreter_bias, first_pc;
	bool executable_stack;
};

/* The program first, as it may need particular addresses. `interpreter` is left NULL if it has none. */
struct error *load_program(const char *path, struct loaded *loaded, char **interpreter);
struct error *load_interpreter(const char *path, struct loaded *loaded);
struct error *stack_build(const struct exec_request *request, const struct loaded *loaded, uint64_t *sp);

/* handover.c: what sonde passes to itself across an exec that it follows. */
struct error *handover_remember_start(void);
/* Prepares the exec of sonde. Returns the descriptor that it must inherit, or a negative errno.
 * `program` is -1, or a descriptor that stands for the next program's path. */
int handover_write(const struct exec_request *next, int program, struct arena *arena,
		   struct exec_request *of_sonde);
struct error *handover_read(struct exec_request *request, int kept[KEPT_COUNT], int *program);
