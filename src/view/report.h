/* The table of `sonde report`, in its several forms. */
#pragma once

#include "model/profile_gaps.h"
#include "model/profile_graph.h"
#include "out/output.h"
#include "view/annotate.h"
#include "view/browser_feed.h"

enum {
	REPORT_KEYS_MAX = 8
};

enum graph_form {
	GRAPH_NONE,
	GRAPH_TREE,
	GRAPH_FRACTAL, /* Each share is of the parent. */
	GRAPH_FLAT,    /* Whole chains, a function a line. */
	GRAPH_FOLDED,  /* Whole chains, one a line. */
};

enum graph_value {
	VALUE_PERCENT,
	VALUE_PERIOD,
	VALUE_COUNT
};

/* What is shown under each row. */
struct graph_request {
	enum graph_form form;
	enum graph_value value;
	bool callers, callees;
	double min_percent;
	size_t max_depth, max_count; /* 0 for no limit. */
};

static inline bool graph_lists_chains(const struct graph_request *request)
{
	return request->form == GRAPH_FLAT || request->form == GRAPH_FOLDED;
}

struct report {
	const struct profile *profile;
	section_list sections;
	enum sort_key keys[REPORT_KEYS_MAX + 1]; /* The columns; 0 ends them. */
	struct tree_shape shape;
	struct graph_request graph;
	double min_percent;
	size_t max_rows;  /* 0 for no limit. */
	bool by_total;    /* Orders and limits the rows by total cost, not self. */
	bool self_only;   /* Totals are not shown. */
	bool overview;    /* Nothing particular was asked for: one screen of rows, and the call tree. */
	bool show_counts; /* Of samples. */
	bool show_period;
	bool quiet;            /* No headings. */
	const char *separator; /* Between columns, in place of padding; or NULL. */

	/* For the browser. */
	struct annotating annotating;
	const struct function *annotated; /* Its page is the first one shown; or NULL. */
	struct browser_feed *feed;        /* Or NULL. */
};

/* One section of a report, ready to be written. */
struct report_table {
	const struct report *report;
	struct tree tree;
	row_list rows;
	size_t shown;   /* The rest are under the limit. */
	uint64_t whole; /* The weight that is 100%. */
};

/* Fails, with the names that are like it, unless a stack holds a function of this name. */
struct error *report_check_function(const struct report *report, const char *name);

/* With `of_all_threads`, the threads that were filtered out are still part of the whole. */
struct report_table report_table_of(const struct report *report, struct section section, bool of_all_threads);
void report_table_free(struct report_table *table);
/* The start that tells a person most. */
enum graph_start report_graph_start(const struct report_table *table, enum direction direction);
/* The start with which no stack is in two branches, as in perf. */
enum graph_start report_stacks_start(const struct report_table *table);
branch_list report_graph(const struct report_table *table, const struct row *row, enum graph_start start,
			 enum direction direction);
/* Writes the graph under a row in the flat or the folded form. */
void report_put_chains(FILE *out, const struct report_table *table, const struct row *row,
		       enum direction direction);
/* A branch's cost, as the graph request wants it. */
struct figure report_graph_value(const struct report_table *table, struct cost cost, uint64_t whole);

void report_write_text(const struct output *out, const struct report *report);
/* In the layout of perf report --stdio. */
void report_write_perf(FILE *out, const struct report *report);
void report_write_json(FILE *out, const struct report *report);
/* On the full screen, until the user quits. Returns false at once if there is no row, or no such screen. */
bool report_browse(const struct report *report);
