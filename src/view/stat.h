/* The views of a tally. */
#pragma once

#include "model/tally.h"
#include "out/output.h"
#include "out/text.h"

enum stat_form {
	STAT_TEXT,
	STAT_JSON,
	STAT_PERF_TEXT,
	STAT_PERF_CSV,
	STAT_PERF_JSON,
};

enum stat_subject {
	SUBJECT_COMMAND,
	SUBJECT_PROCESSES,
	SUBJECT_THREADS,
	SUBJECT_MACHINE,
	SUBJECT_CPUS,
};

struct stat_view {
	enum stat_form form;
	struct output out;
	const char *separator; /* For STAT_PERF_CSV. */
	bool plain_numbers;    /* STAT_PERF_TEXT ignores the locale. */
	bool simulated;
	bool delayed; /* The wall time leaves out a command's beginning. */
	enum stat_subject subject;
	const char *names;   /* The command line, or the list of ids or CPUs. */
	struct buffer notes; /* A line each. The forms that programs read leave them to stderr. */
	unsigned intervals;  /* Written so far. */
};

/* One line of any view. */
struct stat_row {
	const struct tally_place *place;
	const struct counter *counter;
	const struct count *count;
	struct metric metric;
};

typedef VEC(struct stat_row) stat_rows;

/* Writes an interval, or the whole run. */
void stat_write(struct stat_view *view, const struct tally *tally);
/* Shows the notes that `stat_write` has not. */
void stat_finish(struct stat_view *view);

void stat_write_text(const struct stat_view *view, const struct tally *tally, const stat_rows *rows);
void stat_write_json(struct stat_view *view, const struct tally *tally, const stat_rows *rows);
void stat_write_perf(const struct stat_view *view, const struct tally *tally, const stat_rows *rows);

/* "thread", "cpu", "core" and so on; NULL for SPLIT_NONE. */
const char *split_name(enum split split);
/* "not supported" or "not counted"; NULL if it has a value. */
const char *count_absence(const struct count *count);
/* How many decimals a counter's value deserves. */
int counter_decimals(const struct counter *counter);
/* Eight columns, and two more for METRIC_FINE_PERCENT. */
struct figure figure_metric(struct metric metric);
