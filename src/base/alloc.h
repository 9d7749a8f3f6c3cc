/* Allocation that does not fail. Sizes taken from input are bounded before they come here, so running
 * out of memory ends the process. */
#pragma once

#include <stdarg.h>

#include "base/scope.h"

#define NEW(type) ((type *)xcalloc(1, sizeof(type)))

_Noreturn void out_of_memory(void);
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0) __attribute__((returns_nonnull));

/* In a function whose last named parameter is `format`: the text, which the caller frees. */
#define FORMATTED(format)                               \
	({                                              \
		va_list args;                           \
		va_start(args, format);                 \
		char *text_ = xvasprintf(format, args); \
		va_end(args);                           \
		text_;                                  \
	})
