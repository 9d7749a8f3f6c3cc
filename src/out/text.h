/* Text for people: names made harmless, and numbers made readable. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"

/* A short text returned by value. `.text` lives to the end of the calling statement. */
struct figure {
	char text[32];
};

struct figure figure_count(uint64_t count);          /* 2,000,000 */
struct figure figure_bytes(uint64_t bytes);          /* 1 byte, 512 bytes, 1.5 MiB */
struct figure figure_duration(uint64_t nanoseconds); /* 1.42 s, 140 ms, 3.1 us */

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The length of the printable UTF-8 character at `text`, or 0 for a control or an invalid byte. */
size_t text_printable(const char *text);
/* Copies a name with each control or invalid byte spelled \xNN, so it stays text in any terminal. */
void text_escape(struct buffer *into, const char *name);
void text_put(FILE *out, const char *name);
/* The terminal columns that text_put fills. */
size_t text_width(const char *name);
/* Writes at most `columns` columns, ending in "..." where the name is cut. Returns the columns filled. */
size_t text_put_within(FILE *out, const char *name, size_t columns);
/* Writes words from column `indent`, where the caller has left the cursor, and ends the line.
 * Lines that would pass `columns` continue at `indent`. */
void text_wrap(FILE *out, const char *words, size_t indent, size_t columns);
/* Appends one word so that a shell reads it back unchanged. */
void text_shell_word(struct buffer *into, const char *word);
/* What follows the last slash. */
const char *text_basename(const char *path);
bool text_starts(const char *text, const char *prefix);
/* Cuts the white space off both ends, in place. */
char *text_trim(char *text);
/* The length of the byte order mark that some editors put before UTF-8, or 0. */
size_t text_mark_length(const char *text);
