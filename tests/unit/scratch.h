/* A temporary folder for a test, and shell lines that prepare it. */
#pragma once

#include <stdlib.h>

#include "base/alloc.h"
#include "unit.h"

static char scratch[32];

/* The line finds the folder in $SCRATCH. */
static inline void shell(const char *line)
{
	if (system(line) != 0) // NOLINT(cert-env33-c): the lines are constants of the tests
		fail_msg("failed: %s", line);
}

/* Valid until the next call. */
static inline const char *scratch_path(const char *name)
{
	static char path[128];
	snprintf(path, sizeof path, "%s/%s", scratch, name);
	return path;
}

static inline int scratch_setup(void **state __attribute__((unused)))
{
	snprintf(scratch, sizeof scratch, "/tmp/sonde-test-XXXXXX");
	return !mkdtemp(scratch) || setenv("SCRATCH", scratch, 1) || setenv("XDG_CACHE_HOME", scratch, 1);
}

static inline int scratch_teardown(void **state __attribute__((unused)))
{
	shell("rm -r \"$SCRATCH\"");
	return 0;
}
