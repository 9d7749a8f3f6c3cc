/* The output of the ready-made tools: bcc's text, or JSON Lines. */
#pragma once

#include <regex.h>

#include "out/text.h"
#include "view/bpf.h"

/* The columns that only some options show. JSON has them all. */
enum snoop_extra {
	EXTRA_NONE,
	EXTRA_CLOCK,
	EXTRA_SECONDS,
	EXTRA_UID,
	EXTRA_PID,
	EXTRA_TID,
	EXTRA_FLAGS,
	EXTRA_PORT,
	EXTRAS
};

struct snoop_style {
	bool json, quote, folded, delimited, largest_first;
	bool shows[EXTRAS];
	uint64_t words_max; /* Of a command, or 0. */
};

enum column_kind {
	COLUMN_PLAIN,
	COLUMN_NAME, /* The process's, which --name tests. */
	COLUMN_OCTAL,
	COLUMN_COMMAND, /* A path, for which the text has the whole command. */
	/* These are nanoseconds, and JSON has them so. */
	COLUMN_CLOCK,
	COLUMN_MILLISECONDS, /* Seconds, to that precision. */
	COLUMN_NANOSECONDS,
	COLUMN_IN_UNITS,
};

struct column {
	const char *key;     /* In JSON, or NULL. */
	const char *heading; /* NULL ends a table. */
	int width;           /* As in printf. */
	unsigned part;       /* Of the event. In a table, the parts of the key and then the value. */
	enum column_kind kind;
	enum snoop_extra extra;
};

/* The parts of execsnoop's event. */
enum {
	EXEC_TIME,
	EXEC_UID,
	EXEC_COMM,
	EXEC_PID,
	EXEC_PARENT,
	EXEC_RESULT,
	EXEC_PATH,
	EXEC_THREAD,
	EXEC_PIECES,
	EXEC_CUT,
	EXEC_INTERPRETED,
	ROW_PARTS_MAX
};

struct snoop_unit {
	const char *name;
	uint64_t nanoseconds;
};

struct pattern {
	bool given;
	regex_t compiled;
};

struct snoop_view {
	struct presenter presenter;
	struct snoop_style style;
	const char *banner; /* The first line of the text, or NULL. */
	const struct column *columns;
	const char *label; /* The type of an event, or what a histogram's key is. */
	struct snoop_unit unit;
	const char *name_part; /* A name must hold this, unless it is NULL. */
	struct pattern name, line;

	FILE *out;
	uint64_t start, start_date; /* In nanoseconds. */
	struct buffer cell;
	struct map arguments;  /* By thread, those of an exec that has not been shown yet. */
	struct buffer command; /* The text of the exec that is being shown. */
};

/* One of these says what the script produces. */
void snoop_view_events(struct snoop_view *view, const char *type, const struct column *columns);
void snoop_view_execs(struct snoop_view *view, const struct column *columns);
void snoop_view_table(struct snoop_view *view, const struct column *columns);
void snoop_view_histograms(struct snoop_view *view, const char *label);
void snoop_view_stacks(struct snoop_view *view);

struct presenter *snoop_view_start(struct snoop_view *view, const struct output *out);
void snoop_view_free(struct snoop_view *view);
/* An extended regular expression. With NULL, everything matches. */
struct error *pattern_compile(struct pattern *pattern, const char *text);

/* For the views' own files. */

struct arguments {
	struct buffer bytes; /* Each ends with a NUL. */
	uint64_t pieces;
};

static inline struct snoop_view *snoop_view_of(struct presenter *presenter)
{
	return CONTAINER_OF(presenter, struct snoop_view, presenter);
}

bool pattern_matches(const struct pattern *pattern, const char *text);
/* The datum's text, valid until the next call. */
const char *snoop_spell(struct snoop_view *view, struct datum datum);
/* HH:MM:SS, at so many nanoseconds after the start. */
struct figure snoop_clock(const struct snoop_view *view, uint64_t elapsed);
/* Splits a tuple, or takes anything else as one part. Returns how many there are. */
size_t snoop_parts(struct datum whole, struct datum *parts);
bool snoop_row_wanted(struct snoop_view *view, const struct datum *parts);
void snoop_put_headings(const struct snoop_view *view);
void snoop_put_row(struct snoop_view *view, const struct datum *parts);
void snoop_put_members(const struct snoop_view *view, struct json *json, const struct datum *parts);
