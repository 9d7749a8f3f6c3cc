/* Where a report goes: a file, or a standard stream that may be a terminal. */
#pragma once

#include "base/error.h"

struct output {
	FILE *file;
	const char *name;
	bool owned;
	bool fancy;     /* A terminal, and NO_COLOR is not set: colour and full-screen views are allowed. */
	size_t columns; /* The terminal's width, or 100. */
};

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_BAD,
	STYLE_WARNING,
	STYLE_GOOD,
	STYLE_CODE
};

/* A NULL `path` means `standard`, and "-" means stdout. */
struct error *output_open(struct output *out, const char *path, FILE *standard);
struct error *output_append(struct output *out, const char *path, FILE *standard);
/* For text that is gathered in `file`, and will go to `fd`. */
struct output output_like(FILE *file, int fd);
/* Finds out before a long job that `path` can be written, and leaves its contents alone. Keep `fd` open until
 * output_open, or a FIFO's reader would leave. */
struct error *output_reserve(const char *path, int *fd);
/* Whether a full-screen view is allowed, and would get its keys. */
bool output_is_screen(void);
/* Reports any write that failed. A reader that left early is no error. */
struct error *output_close(struct output *out);
void output_drop(struct output *out);
/* Whether writing to one path would overwrite the other. Either may be NULL. */
bool same_file(const char *a, const char *b);
const char *style_code(enum style style);
/* Does nothing unless the output is fancy. */
void output_style(const struct output *out, enum style style);

/* One line on stderr, after the program's name. Names in it are escaped. */
void notice_as(const char *program, const char *format, ...) PRINTF_LIKE(2, 3);
#define notice(...) notice_as("sonde", __VA_ARGS__)
