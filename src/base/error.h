/* An error is a value, and NULL means success. Only `cmd` prints one. */
#pragma once

#include <stdbool.h>

#include "base/scope.h"

struct error {
	char *message; /* What failed, and on what. */
	char *hint;    /* The remedy, or NULL. */
	char *excerpt; /* Lines of the input that show the place, safe for a terminal; or NULL. */
	int code;      /* The errno behind it, or 0. */
	bool usage;    /* The command line is at fault. */
};

#define MUST_USE __attribute__((warn_unused_result, returns_nonnull))

struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2) MUST_USE;
/* Appends the text of `code` to the message. */
struct error *error_errno(int code, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;
struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2) MUST_USE;
/* Sets the remedy and returns `err`. */
struct error *error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;
/* Puts "context: " before the message and returns `err`. */
struct error *error_context(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3) MUST_USE;
/* Accepts NULL. */
void error_free(struct error *err);

static inline void error_drop(struct error **err)
{
	error_free(*err);
}

/* For a failure that needs no report: frees it, and tells whether there was one. */
static inline bool error_ignore(struct error *err)
{
	bool failed = err != NULL;
	error_free(err);
	return failed;
}

#define TRY(call)                                \
	do {                                     \
		struct error *failure_ = (call); \
		if (failure_)                    \
			return failure_;         \
	} while (0)
