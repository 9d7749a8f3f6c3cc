/* cmocka with the headers that it needs, and what most tests want besides. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_ok(struct error *err)
{
	assert_string_equal(err ? err->message : "", "");
}

static inline void assert_contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("'%s' lacks '%s'", text, part);
}

/* Frees the error. */
static inline void assert_error(struct error *err, const char *part)
{
	assert_contains(err ? err->message : "(no error)", part);
	error_free(err);
}

/* The same sequence in every run. */
static inline uint64_t random_below(uint64_t limit)
{
	static uint64_t seed = 0x5eed;
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (seed >> 24) % limit;
}
