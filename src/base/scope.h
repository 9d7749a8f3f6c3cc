/* Ownership by scope, and the small macros that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls `drop(&variable)` when the variable leaves its scope. */
#define SCOPED(drop) __attribute__((cleanup(drop)))

/* Hands a pointer on and leaves NULL behind. */
#define TAKE(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

#define TAKE_FD(fd)                \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For any pointer from malloc. */
static inline void memory_drop(void *variable)
{
	free(*(void **)variable);
}

static inline void fd_drop(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* For streams that are only read: a failed write would go unnoticed. */
static inline void stream_drop(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}
