/* Runtimes that generate code, and how to make each name it. */
#pragma once

struct runtime {
	const char *module, *program;
	const char *for_names, *for_stacks; /* What the user should do. The second may be NULL. */
};

/* For one that is not known. */
extern const struct runtime any_runtime;

/* By the path of a module in its stacks, or by the name of its program. */
const struct runtime *runtime_of(const char *name);
